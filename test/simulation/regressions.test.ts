// Bugs that the simulation found. Each has its own test, because a seed runs differently as the
// code changes.
import { expect, test } from '@jest/globals';
import { MINUTE, SECOND } from '../../lib/platform/clock.ts';
import { createWorld } from '../support/world/world.ts';

test('a delete with only an id and a key does not lift a known security level', async () => {
  const world = await createWorld();
  const { jira } = world;
  const [delivered, unknown] = jira.populate(2);
  const hook = await world.webhook({ includeRestricted: false });
  await world.post(jira.edit(delivered, { summary: 'Open' }));
  await world.advance(MINUTE);
  jira.behaviour.bareDeletes = true;
  for (const id of [delivered, unknown]) await world.post(jira.edit(id, { security: 'Staff' }));
  await world.advance(MINUTE);
  for (const id of [delivered, unknown]) await world.post(jira.delete(id));
  await world.advance(MINUTE);
  const [, ...deletes] = hook.requests.map(({ body }) => body);
  expect(deletes).toMatchObject([{ issue: { id: delivered }, hookwell: { history: [] } }]);
  expect(deletes[0].user).toBeUndefined();
});

test('the wait for an OAuth token does not bring two requests closer than the rate allows', async () => {
  const world = await createWorld();
  const issuer = world.receiver(() => ({ body: '{"access_token":"token"}', afterMs: 800 }));
  const oauth = { tokenUrl: issuer.url, clientId: 'id', clientSecret: 'client-secret' };
  const hook = await world.webhook({ ratePerSecond: 1, oauth });
  for (const id of world.jira.populate(3))
    await world.post(world.jira.edit(id, { summary: 'New' }));
  await world.advance(2 * MINUTE);
  const gaps = hook.requests.slice(1).map(({ at }, index) => at - hook.requests[index].at);
  expect(gaps.map((gap) => gap >= SECOND)).toEqual([true, true]);
});

test.each([
  ['filtered', { priority: 'Low' }, { priority: 'High' }],
  ['skipped', { security: 'Staff' }, { security: null }],
])(
  'explain says %s of an event whose leave notice failed and was overtaken',
  async (outcome, leaves, returns) => {
    const world = await createWorld({ settings: { debounceSeconds: 1, retrySeconds: [300] } });
    const { jira } = world;
    const [id] = jira.populate(1, () => ({ priority: 'High' }));
    const definition = { jql: 'priority = High', notifyOnLeave: true, includeRestricted: false };
    await world.webhook(definition, ({ body }) => ({ status: body.hookwell.left ? 400 : 200 }));
    for (const fields of [{ summary: 'New' }, leaves, returns]) {
      await world.post(jira.edit(id, fields));
      await world.advance(10 * SECOND);
    }
    await world.advance(10 * MINUTE);
    const { items } = await world.ok('GET', '/api/explain?issueKey=ABC-1');
    expect(items).toMatchObject([{ outcome: 'delivered' }, { outcome }, { outcome: 'delivered' }]);
  },
);

test('a question to Jira does not start the wait for a batch again', async () => {
  const world = await createWorld({ jira: { deployment: 'datacenter', serviceDesks: ['ABC'] } });
  await world.connectJira();
  const [id] = world.jira.populate(1);
  const batch = { size: 10, waitSeconds: 30 };
  const definition = { events: ['comment'], includeRestricted: false, immediate: true, batch };
  const hook = await world.webhook(definition);
  const comment = world.jira.comment(id, 'Hello', { markedIn: 'neither' });
  await Promise.all([world.post(comment), world.post(comment.twin)]);
  await world.advance(40 * SECOND);
  expect(world.jira.calls.some(({ path }) => path.includes('/comment/'))).toBe(true);
  expect(hook.accepted).toHaveLength(1);
});

test('a late event from before a move does not make a hidden issue look deleted', async () => {
  const world = await createWorld();
  const { jira } = world;
  await world.connectJira();
  const [id] = jira.populate(1);
  const hook = await world.webhook({ notifyOnLeave: true });
  const late = jira.edit(id, { summary: 'Before the move' });
  await world.advance(SECOND);
  for (const event of [jira.move(id, 'OPS'), late]) {
    await world.post(event);
    await world.advance(MINUTE);
  }
  jira.behaviour.hiddenProjects.add('OPS');
  const path = `/api/webhooks/${hook.id}/verify`;
  await world.ok('POST', path);
  await world.advance(MINUTE);
  expect(await world.ok('GET', path)).toMatchObject({ status: 'done', hidden: 1, extra: 0 });
});

test('explain gives the first arrival of an event that Jira had to send again', async () => {
  const world = await createWorld();
  await world.webhook({ jql: 'project = OPS', notifyOnLeave: true });
  const event = world.jira.edit(world.jira.populate(1)[0], { summary: 'New' });
  const firstAt = world.clock.now();
  world.faults.call = ({ function: name, input }) =>
    name === 'ingest' && input.TableName === 'due' ? { throttle: true } : undefined;
  expect((await world.post(event)).status).toBe(503);
  world.faults.call = undefined;
  await world.advance(5 * MINUTE);
  await world.post(event);
  await world.advance(MINUTE);
  const { items } = await world.ok('GET', `/api/explain?issueKey=${event.issueKey}`);
  expect(items).toMatchObject([{ outcome: 'filtered' }]);
  expect(Date.parse(items[0].at) - firstAt).toBeLessThan(MINUTE);
});

test('a comment that Jira said was internal stays out when its issue leaves the service desk', async () => {
  const world = await createWorld({ jira: { deployment: 'datacenter', serviceDesks: ['ABC'] } });
  const { jira } = world;
  await world.connectJira();
  const [id] = jira.populate(1);
  const hook = await world.webhook();
  const comment = jira.comment(id, 'For agents', { internal: true, markedIn: 'neither' });
  await Promise.all([world.post(comment), world.post(comment.twin)]);
  await world.advance(MINUTE);
  await world.post(jira.move(id, 'WEB'));
  await world.advance(MINUTE);
  expect(hook.requests.map(({ text }) => text.includes('For agents'))).toEqual([false]);
});

test('a comment that is waiting is not sent to a webhook that has become an alert', async () => {
  const world = await createWorld();
  await world.connectJira();
  const [id] = world.jira.populate(1);
  const hook = await world.webhook({ events: ['issue', 'comment'], jql: 'project = ABC' });
  await world.post(world.jira.comment(id, 'Hello'));
  await world.ok('PATCH', `/api/webhooks/${hook.id}`, { on: 'enter' });
  await world.advance(2 * MINUTE);
  expect(hook.requests).toEqual([]);
  expect((await world.ok('GET', '/api/logs')).items).toMatchObject([{ code: 'not-subscribed' }]);
});

test("an alert's leave notice for a deleted issue says that it was not found", async () => {
  const world = await createWorld();
  await world.connectJira();
  const hook = await world.webhook({ on: 'enter', jql: 'project = ABC', notifyOnLeave: true });
  const created = world.jira.create();
  await world.post(created);
  await world.advance(MINUTE);
  await world.post(world.jira.delete(created.issueId));
  await world.advance(MINUTE);
  const reasons = hook.requests.map(({ body }) => body.hookwell.leftReason);
  expect(reasons).toEqual([undefined, 'not-found']);
});
