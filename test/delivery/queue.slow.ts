import { expect, test } from '@jest/globals';
import { inSteps } from '../../lib/admin/client.ts';
import { MINUTE, SECOND } from '../../lib/platform/clock.ts';
import { issues, start } from './editing.ts';

const ROWS = 700;

/** The admin function's writes are so slow that one request has no time for all of the rows. */
async function longQueue() {
  const world = await start({ debounceSeconds: 3600, maxWaitSeconds: 3600 });
  const hook = await world.webhook();
  await Promise.all(issues(ROWS).map((event) => world.postEvent(event)));
  world.faults.call = ({ function: name, operation }) =>
    name === 'admin' && /Update|Delete/.test(operation) ? { delayMs: 1.4 * SECOND } : undefined;
  return { world, hook };
}

// A flush leaves most rows to a job, so it needs no second request.
test.each([
  ['flushed', 'POST', '/api/delivery-queue/flush', ROWS, 0],
  ['deleted', 'DELETE', '/api/delivery-queue', 0, 1],
])(
  'a long queue is %s in steps that each answer in time',
  async (count, method, path, sent, extraRequests) => {
    const { world, hook } = await longQueue();
    const totals: number[] = [];
    const request = () => world.ok(method, path);
    expect(await inSteps(count, request, (total) => totals.push(total))).toBe(ROWS);
    expect(totals).toHaveLength(extraRequests);
    await world.advance(MINUTE);
    expect(hook.requests).toHaveLength(sent);
    expect((await world.ok('GET', '/api/status')).deliveryQueue.rows).toBe(0);
  },
);
