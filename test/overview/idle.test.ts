import { expect, test } from '@jest/globals';
import { MINUTE } from '../../lib/platform/clock.ts';
import { createWorld } from '../support/world/world.ts';

test('the log is tallied every few minutes only while there is much work', async () => {
  const world = await createWorld({ settings: { debounceSeconds: 7200, maxWaitSeconds: 7200 } });
  await world.webhook();
  async function talliesIn(minutes: number, newBursts: number) {
    for (let count = 0; count < newBursts; count++) await world.post(world.jira.create());
    world.calls.length = 0;
    await world.advance(minutes * MINUTE);
    return world.calls.filter(({ input }) => input.Key?.pk.S === 'overview').length;
  }
  expect(await talliesIn(41, 0)).toBe(0);
  expect(await talliesIn(60, 1)).toBe(2);
  expect(await talliesIn(20, 9)).toBe(4);
});
