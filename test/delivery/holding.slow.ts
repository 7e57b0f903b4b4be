import { expect, test } from '@jest/globals';
import { DAY, HOUR, MINUTE, SECOND } from '../../lib/platform/clock.ts';
import { rename } from '../support/bodies.ts';
import { edit, gapsOf, issues, start } from './editing.ts';
import { inTurn, logOf, summaries, viewOf } from './reading.ts';

test.each([5, 0.1])('a backlog drains at %p a second and no faster', async (ratePerSecond) => {
  const world = await start();
  const hook = await world.webhook({ ratePerSecond });
  await edit(world, issues(25), (26 / ratePerSecond + 3) * SECOND);
  expect(hook.accepted).toHaveLength(25);
  expect(Math.min(...gapsOf(hook.requests))).toBeGreaterThanOrEqual(1 / ratePerSecond);
});

test('a disabled webhook holds and merges, and loses nothing', async () => {
  const world = await start();
  const hook = await world.webhook({ enabled: false });
  await edit(world, issues(3, 1));
  await edit(world, issues(3, 2), 2 * HOUR);
  expect([hook.requests, (await viewOf(world, hook)).backlog]).toEqual([[], 3]);
  await world.ok('PATCH', `/api/webhooks/${hook.id}`, { enabled: true });
  await world.advance(2 * SECOND);
  expect(hook.accepted.map(({ body }) => body.hookwell.eventCount)).toEqual([2, 2, 2]);
});

test('an issue edited thousands of times while held arrives whole, 500 edits at a time', async () => {
  const world = await start({ debounceSeconds: 3600 });
  const hook = await world.webhook({ enabled: false });
  await edit(
    world,
    Array.from({ length: 1200 }, (_, n) => rename(n + 1)),
    70 * MINUTE,
  );
  expect((await world.items('lanes'))[0].state.length).toBeLessThan(5000);
  await world.ok('PATCH', `/api/webhooks/${hook.id}`, { enabled: true });
  await world.advance(10 * SECOND);
  expect(hook.accepted.flatMap(({ body }) => body.hookwell.history)).toHaveLength(1200);
  expect(summaries(hook.accepted).at(-1)).toBe('v1200');
  expect(hook.accepted).toHaveLength(3);
});

test('auto-disable needs both the count and the span, says why, and keeps the events', async () => {
  const world = await start({ autoDisable: { failures: 3, afterSeconds: 300 } });
  const hook = await world.webhook({}, () => ({ status: 503 }));
  await edit(world, issues(2), 4 * MINUTE);
  expect((await viewOf(world, hook)).enabled).toBe(true);
  await world.advance(3 * MINUTE);
  expect(await viewOf(world, hook)).toMatchObject({
    enabled: false,
    backlog: 2,
    disabledReason: expect.stringContaining('503'),
  });
  expect(JSON.stringify(world.logs)).toContain('hookwell:webhook.disabled');
  hook.script = () => ({});
  await world.ok('PATCH', `/api/webhooks/${hook.id}`, { timeoutSeconds: 5 });
  await world.advance(MINUTE);
  expect(hook.accepted).toEqual([]);
  expect(await world.ok('PATCH', `/api/webhooks/${hook.id}`, { enabled: true })).toMatchObject({
    enabled: true,
    disabledReason: null,
  });
  await world.advance(2 * SECOND);
  expect(hook.accepted).toHaveLength(2);
});

test('410 disables at once', async () => {
  const world = await start();
  const hook = await world.webhook({}, inTurn({ status: 410 }));
  await edit(world, rename(1), 5 * MINUTE);
  expect(await viewOf(world, hook)).toMatchObject({
    enabled: false,
    backlog: 1,
    disabledReason: expect.stringContaining('410'),
  });
  expect(hook.requests).toHaveLength(1);
});

test('what is held past retention is logged as such', async () => {
  const world = await start({ retentionDays: 1 });
  const hook = await world.webhook({ enabled: false });
  await edit(world, rename(1), DAY + 2 * HOUR);
  expect(await logOf(world)).toMatchObject([
    { status: 'skipped', error: expect.stringContaining('retention') },
  ]);
  expect((await viewOf(world, hook)).backlog).toBe(0);
});

test('dropping a backlog sends and logs nothing', async () => {
  const world = await start();
  const hook = await world.webhook({ enabled: false });
  await edit(world, issues(3));
  expect(await world.ok('DELETE', `/api/webhooks/${hook.id}/backlog`)).toEqual({
    deleted: 3,
    more: false,
  });
  await world.ok('PATCH', `/api/webhooks/${hook.id}`, { enabled: true });
  await world.advance(MINUTE);
  expect([hook.requests, await logOf(world), await world.items('due')]).toEqual([[], [], []]);
});

test('a hanging receiver keeps no other webhook waiting', async () => {
  const world = await start({ debounceSeconds: 5 });
  const [, healthy] = [
    await world.webhook({}, () => ({ afterMs: Infinity })),
    await world.webhook(),
  ];
  const sentAt: number[] = [];
  for (const event of issues(200)) {
    sentAt[event.issue.id] = world.clock.now();
    await edit(world, event, 100);
  }
  await world.advance(7 * SECOND);
  expect(healthy.requests.filter(({ at, body }) => at - sentAt[body.issue.id] < 6200)).toHaveLength(
    200,
  );
});
