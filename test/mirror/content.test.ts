// A verification is clean only if the present destination has accepted Jira's present content.
import { describe, expect, test } from '@jest/globals';
import { fingerprintOfIssue } from '../../lib/features/mirror/fingerprint.ts';
import { MINUTE, SECOND } from '../../lib/platform/clock.ts';
import { itemBytes } from '../bench/billing/item-size.ts';
import { DEPLOYMENTS } from '../schedules/rig.ts';
import { mirrored } from './rig.ts';

const allFields = { fields: undefined };

describe.each(DEPLOYMENTS)('on %s', (deployment) => {
  const options = { jira: { deployment } };

  test.each([
    allFields,
    { ...allFields, includeRestricted: true },
    { fields: ['summary', 'status', 'Sprint', 'comment'] },
    { ...allFields, template: '{"key":"{{issue.key}}"}' },
  ])("issues that were sent from webhooks' bodies are clean, with %j", async (definition) => {
    const { world, jira, hook, verify } = await mirrored(0, definition, options);
    const created = [jira.create(), jira.create({ labels: ['b', 'a'] }), jira.create()];
    const [first, second, third] = created.map(({ issueId }) => issueId);
    for (const event of created) await world.post(event);
    await world.advance(MINUTE);
    jira.comment(first, 'For staff', { role: 'Administrators' });
    jira.logWork(first, 60);
    await world.post(jira.move(second, 'OPS'));
    jira.relate(first, { parent: second, links: [third] });
    await world.post(jira.edit(first, { status: 'Done', assignee: 'Tester' }));
    await world.advance(MINUTE);
    const sent = hook.accepted.length;
    expect(await verify()).toMatchObject({ clean: true, checked: 3 });
    expect([sent, hook.accepted.length]).toEqual([5, 5]);
  });

  test('content that changes while `updated` stands still is repaired, each time', async () => {
    const { world, jira, hook, ids, verify } = await mirrored(3, allFields, options);
    await world.post(jira.edit(ids[0], { summary: 'From a webhook' }));
    await world.advance(MINUTE);
    const { updated } = jira.issue(ids[0]).fields;
    for (const parent of ids.slice(1)) {
      jira.relate(ids[0], { parent });
      expect(await verify()).toMatchObject({ stale: 1, unrepaired: 0, clean: false });
      expect(hook.bodies().at(-1).issue.fields).toMatchObject({ updated, parent: { id: parent } });
      expect(await verify()).toMatchObject({ clean: true });
    }
  });

  test('edits that were skipped while the token could not see their project are stale', async () => {
    const jql = 'summary ~ "wanted"';
    const rig = await mirrored(0, { jql }, options);
    const { world, jira, behaviour, verify, rows, truth } = rig;
    const ids = jira.populate(3, () => ({ summary: 'Wanted' }));
    await rig.backfill();
    behaviour.hiddenProjects.add('ABC');
    for (const id of ids) await world.post(jira.edit(id, { summary: 'Still wanted' }));
    await world.advance(MINUTE);
    expect(await verify()).toMatchObject({ clean: false });
    behaviour.hiddenProjects.clear();
    expect(await verify()).toMatchObject({ stale: 3, unrepaired: 0 });
    expect(rows()).toEqual(truth(jql));
  });
});

test('a mirror recovers edits that were skipped as hidden without waiting for a verification', async () => {
  const jql = 'summary ~ "wanted"';
  const rig = await mirrored(0, { mirror: true, jql });
  const { world, jira, behaviour, rows, truth } = rig;
  const [id] = jira.populate(1, () => ({ summary: 'Wanted' }));
  await rig.backfill();
  behaviour.hiddenProjects.add('ABC');
  await world.post(jira.edit(id, { summary: 'Still wanted' }));
  await world.advance(MINUTE);
  behaviour.hiddenProjects.clear();
  await world.advance(6 * MINUTE);
  expect(rows()).toEqual(truth(jql));
});

test('at a new destination every issue is missing, and a new credential in the URL changes nothing', async () => {
  const { world, hook, verify } = await mirrored(3);
  await hook.patch({ url: `${hook.url}?token=new` });
  expect(await verify()).toMatchObject({ clean: true });
  const moved = world.receiver();
  await hook.patch({ url: moved.url });
  expect(await verify()).toMatchObject({ missing: 3, unrepaired: 0, clean: false });
  expect(moved.accepted).toHaveLength(3);
  expect(await verify()).toMatchObject({ clean: true });
});

test.each([
  [{ fields: ['summary', 'status'] }, 2],
  [{ template: '{"issue":{"id":"{{issue.id}}"}}' }, 2],
  [{ jql: 'project = ABC', includeRestricted: true, timeoutSeconds: 5 }, 0],
])('after the edit %j, %i issues are stale', async (edit, stale) => {
  const { hook, verify } = await mirrored(2);
  await hook.patch(edit);
  expect(await verify()).toMatchObject({ stale, missing: 0 });
  expect(await verify()).toMatchObject({ clean: true });
});

test('an issue whose delete is lost while a delivery waits is unchecked, and is then removed', async () => {
  const { world, jira, hook, ids, verify, rows, truth } = await mirrored(2);
  hook.script = () => ({ status: 503 });
  await world.post(jira.edit(ids[0], { summary: 'Waiting' }));
  await world.advance(MINUTE);
  jira.delete(ids[0]);
  expect(await verify()).toMatchObject({
    unchecked: 1,
    clean: false,
    note: expect.stringMatching(/again later/),
  });
  hook.script = () => ({ status: 200 });
  await world.advance(5 * MINUTE);
  expect(await verify()).toMatchObject({ extra: 1, unchecked: 0, unrepaired: 0 });
  expect(rows()).toEqual(truth());
});

test('repairs that the receiver refuses are unrepaired until it accepts them', async () => {
  const { world, jira, hook, ids, verify, status } = await mirrored(2);
  jira.edit(ids[0], { summary: 'Lost' });
  jira.delete(ids[1]);
  jira.populate(2);
  hook.script = () => ({ status: 503 });
  expect(await verify()).toMatchObject({ status: 'done', missing: 2, unrepaired: 4 });
  expect(await verify()).toMatchObject({ unchecked: 4, clean: false });
  hook.script = () => ({ status: 200 });
  await world.advance(5 * MINUTE);
  expect(await verify()).toMatchObject({ clean: true });

  jira.edit(ids[0], { summary: 'Lost again' });
  hook.script = () => ({ status: 503 });
  expect(await verify()).toMatchObject({ stale: 1, unrepaired: 1 });
  hook.script = () => ({ status: 200 });
  await world.advance(5 * MINUTE);
  expect(await status('verify')).toMatchObject({ stale: 1, unrepaired: 0, clean: false });
});

test('a run waits for the repairs that a rate limit holds back', async () => {
  const { jira, verify } = await mirrored(0, { ratePerSecond: 0.2 });
  jira.populate(6);
  expect(await verify()).toMatchObject({ status: 'done', missing: 6, unrepaired: 0 });
});

test("an index that is behind the receiver's state sends nothing older", async () => {
  const { world, jira, behaviour, ids, verify, rows, truth } = await mirrored(1);
  behaviour.indexLagMs = 10 * MINUTE;
  await world.post(jira.edit(ids[0], { summary: 'Newer than the index' }));
  await world.advance(MINUTE);
  expect(await verify()).toMatchObject({ stale: 0, unchecked: 1 });
  expect(rows()).toEqual(truth());
});

describe('a request from Automation that has only an id, a key and a summary', () => {
  async function withShortRequest() {
    const rig = await mirrored(1, { fields: ['summary', 'status'] });
    const { world, jira, ids } = rig;
    const rule = { name: 'rule', role: 'automation', site: 'default' };
    const asRule = world.apiAs((await world.ok('POST', '/api/tokens', rule)).token);
    const { id, key } = jira.issue(ids[0]);
    const send = () =>
      asRule('POST', '/jira/automation/default', { id, key, fields: { summary: 'Short' } });
    const { summary, status } = jira.issue(id).fields;
    return { ...rig, send, inJira: { summary, status } };
  }

  test.each(['backfill', 'verify'])(
    "is an update, and a later %s sends Jira's state",
    async (job) => {
      const rig = await withShortRequest();
      await rig.send();
      await rig.world.advance(MINUTE);
      expect(rig.hook.bodies().at(-1)).toMatchObject({
        webhookEvent: 'jira:issue_updated',
        issue: { fields: { summary: 'Short' } },
      });
      await rig[job]();
      expect(rig.hook.bodies().at(-1).issue.fields).toEqual(rig.inJira);
      expect(await rig.verify()).toMatchObject({ clean: true });
    },
  );

  test("gives way to Jira's state when a backfill merges with it", async () => {
    const { world, hook, send, inJira, verify } = await withShortRequest();
    hook.script = () => ({ status: 503 });
    await send();
    await world.advance(MINUTE);
    await world.ok('POST', `${hook.path}/backfill`);
    await world.advance(10 * SECOND);
    hook.script = () => ({ status: 200 });
    await world.advance(5 * MINUTE);
    expect(hook.bodies().at(-1).issue.fields).toEqual(inJira);
    expect(await verify()).toMatchObject({ clean: true });
  });
});

test("an ordinary webhook's lane takes one write unit, with its fingerprint and a delivery in flight", async () => {
  const { world, jira } = await mirrored(0, { ...allFields, notifyOnLeave: false });
  const [id] = jira.populate(1);
  world.calls.length = 0;
  for (let edit = 0; edit < 12; edit++) {
    await world.post(jira.edit(id, { summary: `Edit ${edit}` }));
    await world.advance(MINUTE);
  }
  const sizes = world.calls
    .filter(
      ({ operation, input }) => operation.startsWith('PutItem') && /lanes/i.test(input.TableName),
    )
    .map(({ input }) => itemBytes(input.Item));
  expect(sizes).toHaveLength(24);
  expect(Math.max(...sizes)).toBeLessThanOrEqual(1024);
});

describe('a fingerprint', () => {
  const user = { self: 'https://a.example.com/user', accountId: '7', displayName: 'Tester' };
  const sprint = (address: string, state: string) => [
    `com.atlassian.greenhopper.service.sprint.Sprint@${address}[id=1,state=${state}]`,
  ];
  const of = (fields: object) =>
    fingerprintOfIssue({ id: '1', key: 'ABC-1', fields }, { includeRestricted: false });

  test.each([
    [{ lastViewed: '2027-03-01T09:00:00.000+0000' }, { lastViewed: null }],
    [{ created: '2027-03-01T09:00:00.250+0000' }, { created: '2027-03-01T01:00:00.000-0800' }],
    [{ assignee: user }, { assignee: { ...user, self: 'https://b.example.com', timeZone: 'UTC' } }],
    [{ labels: ['a', 'b'], duedate: null, versions: [] }, { labels: ['b', 'a'] }],
    [
      { attachment: [{ self: 'a', id: 5 }] },
      { attachment: [{ self: 'b', id: '5', content: 'c' }] },
    ],
    [{ sprint: sprint('1f', 'ACTIVE') }, { sprint: sprint('2e', 'ACTIVE') }],
    [
      { sla: { id: '1', ongoingCycle: { elapsedTime: 1 } } },
      { sla: { id: '1', ongoingCycle: {} } },
    ],
  ])('is the same for %j and %j', (a, b) => expect(of(a)).toBe(of(b)));

  test.each([
    [{ assignee: user }, { assignee: { ...user, displayName: 'Renamed' } }],
    [{ sprint: sprint('1f', 'ACTIVE') }, { sprint: sprint('1f', 'CLOSED') }],
    [{ sprint: [{ id: 1, state: 'active' }] }, { sprint: [{ id: 1, state: 'closed' }] }],
    [{ project: { self: 'a', id: '1', key: 'A' } }, { project: { self: 'a', id: '1', key: 'B' } }],
    [{ url: 'https://a.example.com' }, { url: 'https://b.example.com' }],
    [{ points: 0 }, { points: null }],
    [{ summary: '{}' }, { summary: '' }],
    [{ serial: JSON.rawJSON('9007199254740993') }, { serial: 9007199254740992 }],
  ])('differs for %j and %j', (a, b) => expect(of(a)).not.toBe(of(b)));
});
