// The calls that a quiet site pays for. At a trickle, whatever is done each minute is shared by few events.
import { expect, test } from '@jest/globals';
import { MINUTE, SECOND } from '../../lib/platform/clock.ts';
import { connect, ON } from '../bench/harness/catch-up.ts';
import type { Call } from '../support/world/faults.ts';
import { createWorld, type World } from '../support/world/world.ts';

/** Creates an issue every 20 seconds. */
async function trickle(world: World, ms: number) {
  world.calls.length = 0;
  for (let round = 0; round < ms / (20 * SECOND); round++) {
    await world.post(world.jira.create());
    await world.advance(20 * SECOND);
  }
}

const readsWebhooks = ({ operation, input }: Call) =>
  operation === 'Query' && input.ExpressionAttributeValues[':pk']?.S === 'webhook';

test('no function reads the webhooks again each minute, if nothing has been saved', async () => {
  const world = await createWorld();
  await world.webhook();
  await world.advance(2 * MINUTE);
  await trickle(world, 2 * MINUTE);
  expect(world.calls.filter(readsWebhooks)).not.toEqual([]);
  await trickle(world, 10 * MINUTE);
  expect(world.calls.filter(readsWebhooks)).toEqual([]);
});

test.each([
  ['an edit', 'PATCH', { events: ['comment'] }],
  ['a delete', 'DELETE', undefined],
] as const)('%s that crashes after its write applies within a minute', async (_, method, body) => {
  const world = await createWorld();
  const hook = await world.webhook();
  await trickle(world, 3 * MINUTE);
  world.faults.call = ({ input }) =>
    (input.Item ?? input.Key)?.pk.S === 'webhook' && !input.ConsistentRead
      ? { crash: 'after' }
      : undefined;
  expect((await world.api(method, `/api/webhooks/${hook.id}`, body)).status).toBe(500);
  await world.advance(MINUTE);
  expect((await world.post(world.jira.create())).body.outcome).toBe('ignored');
});

test("with catch-up on, only a late webhook makes a consistent read of its issue's claims", async () => {
  const world = await createWorld();
  await world.webhook();
  await connect(world, ON);
  async function readsOfClaims(lateMs: number) {
    const event = world.jira.create();
    await world.advance(lateMs);
    world.calls.length = 0;
    await world.post(event);
    return world.calls
      .flatMap(({ input }) => input.RequestItems?.events ?? [])
      .filter(({ Keys }) => Keys[0].pk.S.startsWith('claims '))
      .map(({ ConsistentRead }) => ConsistentRead);
  }
  expect(await readsOfClaims(SECOND)).toEqual([false]);
  expect(await readsOfClaims(40 * SECOND)).toEqual([true]);
});
