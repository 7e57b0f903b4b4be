import { setImmediate as tick } from 'node:timers/promises';
import { expect, test } from '@jest/globals';
import { takeTurns } from '../../lib/features/scripts/runner.ts';

test('a script has four runs at once; more wait their turn or give up, and other scripts go on', async () => {
  const timeUp = Promise.withResolvers<void>();
  const turns = takeTurns({
    now: () => 0,
    sleep: (_ms, signal) =>
      Promise.race([
        timeUp.promise,
        new Promise<void>((end) => signal?.addEventListener('abort', () => end())),
      ]),
  });
  const running: ((result: string) => void)[] = [];
  const runs = Array.from({ length: 6 }, () =>
    turns('slow', () => new Promise((end) => running.push(end))),
  );
  expect(await turns('other', async () => 'ran')).toBe('ran');
  expect(running).toHaveLength(4);

  running[1]('ran');
  await tick();
  expect(running).toHaveLength(5);
  timeUp.resolve();
  await tick();
  for (const end of running) end('ran');
  expect(await Promise.all(runs)).toEqual(['ran', 'ran', 'ran', 'ran', 'ran', undefined]);
});
