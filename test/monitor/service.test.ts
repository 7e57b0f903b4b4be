import { expect, test } from '@jest/globals';
import { HOUR, MINUTE, SECOND } from '../../lib/platform/clock.ts';
import { MB } from '../../lib/platform/sizes.ts';
import { edit } from '../delivery/editing.ts';
import { rename } from '../support/bodies.ts';
import { startWatched } from './telling.ts';

test.each([
  ['throws', { throttle: true }],
  ['dies', { crash: 'before' }],
] as const)('a backlog job that %s on every run is told once', async (_, fate) => {
  const { world, pager, attention, metric } = await startWatched();
  const hook = await world.webhook({ name: 'CRM', batch: { size: 10 } });
  world.faults.call = ({ function: name, operation, input }) =>
    name === 'deliver' && operation === 'BatchGetItem' && isAboutLane(input) ? fate : undefined;
  // The burst's own read of the lane comes first, and must succeed.
  let reads = 0;
  const isAboutLane = ({ RequestItems }) =>
    RequestItems.lanes?.Keys[0].pk.S === hook.id && reads++ > 0;
  await edit(world, rename(1), 25 * MINUTE);
  expect(await attention()).toMatchObject([{ code: 'failing-job', id: hook.id }]);
  expect(pager.accepted.map(({ body }) => [body.eventType, body.data.webhookId])).toEqual([
    ['hookwell:job.failing', hook.id],
  ]);
  expect(metric('NeedsAttention')).toBeGreaterThan(10);

  world.faults.call = undefined;
  await world.advance(10 * MINUTE);
  expect([hook.accepted.length, await attention()]).toEqual([1, []]);
});

test('the alarm is raised even if no job can run at all', async () => {
  const { world, attention, metric } = await startWatched();
  await world.webhook();
  world.faults.call = (call) => (call.function === 'deliver' ? { crash: 'before' } : undefined);
  await edit(world, rename(1), 6 * MINUTE);
  expect(await attention()).toMatchObject([{ code: 'overdue' }]);
  expect(metric('NeedsAttention')).toBeGreaterThan(0);
});

test('a sweep that fails shows by itself, and is told when the next event arrives', async () => {
  const { world, told, attention } = await startWatched();
  await world.advance(2 * MINUTE);
  world.faults.call = (call) =>
    call.function === 'timer' && call.operation === 'Scan' ? { throttle: true } : undefined;
  await world.advance(12 * MINUTE);
  expect(await attention()).toMatchObject([{ code: 'sweep-stopped', severity: 'error' }]);
  await edit(world, rename(1), MINUTE);
  expect(told()).toEqual(['job.failing']);
  world.faults.call = undefined;
  await world.advance(2 * MINUTE);
  expect(await attention()).toEqual([]);
});

test('a stray bad signature is no trouble, and a flood is one event and a few writes', async () => {
  const { world, pager, attention } = await startWatched();
  const stranger = world.clientWith({ jiraSecret: 'wrong' });
  const post = () => world.clock.until(stranger.postEvent(rename(1)));
  await post();
  expect(await attention()).toEqual([]);
  for (let count = 0; count < 100; count++) expect((await post()).status).toBe(401);
  const writes = world.calls.filter(
    (call) => call.function === 'ingest' && call.operation === 'UpdateItem',
  );
  expect(writes.length).toBeLessThan(6);
  await world.advance(2 * MINUTE);
  expect(await attention()).toMatchObject([{ code: 'bad-signature', id: 'default' }]);
  await world.advance(HOUR + 5 * MINUTE);
  expect(pager.accepted.map(({ body }) => [body.eventType, body.data.site])).toEqual([
    ['hookwell:request.refused', 'default'],
  ]);
  expect([await attention(), await world.items('due')]).toEqual([[], []]);
});

test('a body that is refused as too large is told', async () => {
  const { world, told, attention } = await startWatched();
  expect((await world.postEvent({ text: 'x'.repeat(7 * MB) })).status).toBe(413);
  await world.advance(10 * SECOND);
  expect([told(), await attention()]).toMatchObject([['request.refused'], [{ code: 'too-large' }]]);
});

test('a token that Jira refuses once is checked again, told, and forgotten when it is replaced', async () => {
  const { world, told, attention } = await startWatched();
  await world.connectJira();
  world.jira.behaviour.tokenRevoked = true;
  await world.api('POST', '/api/jql/check', { jql: 'created >= -1d' });
  await world.advance(10 * MINUTE);
  expect([told(), await attention()]).toMatchObject([['jira.refused'], [{ code: 'jira-refused' }]]);
  world.jira.behaviour.tokenRevoked = false;
  await world.connectJira();
  expect(await attention()).toEqual([]);
  await world.advance(10 * MINUTE);
  expect(told()).toEqual(['jira.refused', 'jira.recovered']);
});

test("a site's trouble names it, and reaches the subscribers of every site", async () => {
  const { world, pager } = await startWatched();
  await world.ok('POST', '/api/sites', { name: 'eu' });
  const second = await world.webhook({ site: 'eu', events: ['hookwell:request.refused'] });
  for (let count = 0; count < 3; count++) await world.api('POST', '/jira/events/eu', rename(1));
  await world.advance(MINUTE);
  for (const { accepted } of [pager, second])
    expect(accepted).toMatchObject([{ body: { elementId: 'eu', data: { site: 'eu', count: 3 } } }]);
});

test("Jira cannot send one of Hookwell's own events", async () => {
  const { world } = await startWatched();
  const forged = { eventType: 'hookwell:webhook.recovered', elementId: 'a', data: {} };
  expect((await world.postEvent(forged)).body.outcome).toBe('ignored');
});

test('the time of the last event is exact on a quiet site, with few writes on a busy one', async () => {
  const { world } = await startWatched();
  const ageOfLast = async () =>
    world.clock.now() - Date.parse((await world.ok('GET', '/api/status')).lastEventAt);
  for (let count = 0; count < 3; count++) {
    await world.advance(20 * SECOND);
    await world.postEvent(rename(count));
    expect(await ageOfLast()).toBeLessThan(SECOND);
  }
  for (let count = 0; count < 200; count++) await edit(world, rename(count), SECOND);
  expect(await ageOfLast()).toBeLessThan(MINUTE + 2 * SECOND);
  const writes = world.calls.filter(({ input }) => input.Item?.pk.S === 'last-event');
  expect(writes.length).toBeLessThan(12);
});
