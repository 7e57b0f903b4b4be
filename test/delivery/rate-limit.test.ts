import { expect, test } from '@jest/globals';
import { MINUTE, SECOND } from '../../lib/platform/clock.ts';
import { meteredWorld } from '../bench/billing/bill.ts';
import type { Call } from '../support/world/faults.ts';
import { createWorld } from '../support/world/world.ts';

const GAP_MS = 10 * SECOND;

async function limited() {
  const world = await createWorld({ settings: { debounceSeconds: 5 } });
  const hook = await world.webhook({ ratePerSecond: SECOND / GAP_MS });
  /** Gives a fate to the next booking, which is a first attempt's. */
  function disturbSlot(fate: Call['fate']) {
    world.faults.call = ({ input }) => {
      if (!input.UpdateExpression?.includes('#lastRequestAt')) return undefined;
      world.faults.call = undefined;
      return fate;
    };
  }
  /** For each request after the first, whether it kept the gap. */
  async function keptGaps() {
    await world.advance(3 * MINUTE);
    return hook.accepted.slice(1).map(({ at }, index) => at - hook.accepted[index].at >= GAP_MS);
  }
  return { ...world, hook, disturbSlot, keptGaps };
}

test('a lone delivery under a rate limit takes one more write, and never enters the backlog', async () => {
  const writes: number[] = [];
  for (const fields of [{}, { ratePerSecond: 1 }]) {
    const world = await meteredWorld();
    const hook = await world.webhook(fields);
    const { charges } = await world.billFor(async () => {
      await world.post(world.jira.create());
      await world.advance(MINUTE);
    });
    expect(hook.accepted).toHaveLength(1);
    const own = charges.filter(({ table }) => table !== 'config' && table !== 'events');
    writes.push(own.reduce((total, charge) => total + charge.writes, 0));
  }
  expect(writes).toEqual([8, 9]);
});

test('a delivery that comes inside the gap waits in the backlog, and later ones do not pass it', async () => {
  const world = await limited();
  for (let count = 0; count < 6; count++) {
    await world.post(world.jira.create());
    await world.advance(7 * SECOND);
  }
  expect(await world.keptGaps()).toEqual(Array(5).fill(true));
  const keys = world.hook.accepted.map(({ body }) => body.issue.key);
  expect(keys).toEqual(keys.toSorted());
});

test.each([
  ['is slow to arrive', { delayMs: 3 * SECOND }],
  ['is slow to be answered', { replyDelayMs: 9 * SECOND }],
  ['loses its reply', { loseReply: true }],
  ['is followed by a crash', { crash: 'after' }],
] as const)("the limit holds if a first attempt's booking %s", async (_, fate) => {
  const world = await limited();
  world.disturbSlot(fate);
  for (const waitMs of [SECOND, 10 * SECOND, 0]) {
    await world.post(world.jira.create());
    await world.advance(waitMs);
  }
  expect(await world.keptGaps()).toEqual([true, true]);
});

test('a round gives way to a first attempt that took a slot after the round had read the status', async () => {
  const world = await limited();
  await world.connectJira();
  world.jira.populate(1);
  // The first attempt finds the backlog empty. Its booking lands while the round's is on its way.
  let hasDelayedSlot = false;
  world.faults.call = ({ input }) => {
    const set = input.TableName === 'owed' ? (input.UpdateExpression ?? '') : '';
    if (set.includes('#isInRound = ')) return { delayMs: 4 * SECOND };
    const isClaim = input.TableName === 'lanes' && input.Item && !hasDelayedSlot;
    hasDelayedSlot ||= isClaim;
    return isClaim ? { delayMs: 3 * SECOND } : undefined;
  };
  await world.post(world.jira.create());
  await world.advance(5.5 * SECOND);
  await world.ok('POST', `/api/webhooks/${world.hook.id}/backfill`);
  expect(await world.keptGaps()).toEqual([true, true]);
  const refused = world.calls.filter(
    ({ input, status }) => status === 400 && input.UpdateExpression?.includes('#isInRound = '),
  );
  expect(refused).toHaveLength(1);
});
