import { expect, test } from '@jest/globals';
import { MINUTE, SECOND } from '../../lib/platform/clock.ts';
import { createWorld, type World } from '../support/world/world.ts';

/** The world signs with its first secret. Posts steadily, and counts what that reads. */
async function postFor(world: World, minutes: number, everyMs = SECOND / 2) {
  world.calls.length = 0;
  const statuses = new Set<number>();
  for (const end = world.clock.now() + minutes * MINUTE; world.clock.now() < end;) {
    statuses.add((await world.postEvent({})).status);
    await world.advance(everyMs);
  }
  const reads = world.calls.filter(({ service }) => service === 'secretsmanager').length;
  return { statuses: [...statuses], reads };
}

test('signatures with the old secret cost one read of each version', async () => {
  const world = await createWorld();
  await world.ok('POST', '/api/secrets/jira/rotate');
  expect(await postFor(world, 2)).toEqual({ statuses: [200], reads: 2 });
});

test('bad signatures cost one read of each version a minute, and delay no rotation', async () => {
  const world = await createWorld();
  await world.ok('POST', '/api/secrets/jira/rotate', { overlap: false });
  const { statuses, reads } = await postFor(world, 1.5);
  expect(statuses).toEqual([401]);
  expect(reads).toBe(4);

  const { secret } = await world.ok('POST', '/api/secrets/jira/rotate');
  const reply = await world.clock.until(world.clientWith({ jiraSecret: secret }).postEvent({}));
  expect(reply.status).toBe(200);
});

test("Jira's secret is read once an hour while it keeps matching", async () => {
  const world = await createWorld();
  expect(await postFor(world, 110, MINUTE)).toEqual({ statuses: [200], reads: 2 });
});

test('an instance that has only seen the old secret refuses it five minutes after a rotation with no overlap', async () => {
  const world = await createWorld();
  await postFor(world, 1, MINUTE);
  await world.ok('POST', '/api/secrets/jira/rotate', { overlap: false });
  await world.advance(4 * MINUTE);
  expect((await world.postEvent({})).status).toBe(401);
});

test('the admin token is read again after five minutes, in case it was replaced by hand', async () => {
  const world = await createWorld();
  for (let count = 0; count < 3; count++) {
    await world.ok('GET', '/api/settings');
    await world.advance(3 * MINUTE);
  }
  expect(world.calls.filter(({ service }) => service === 'secretsmanager')).toHaveLength(2);
});
