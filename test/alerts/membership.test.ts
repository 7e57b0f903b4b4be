import { describe, expect, test } from '@jest/globals';
import { accountIdOf } from '../../lib/local/jira/entities.ts';
import type { JiraEvent } from '../../lib/local/jira/jira.ts';
import { MINUTE, SECOND } from '../../lib/platform/clock.ts';
import { connectedWorld } from '../schedules/rig.ts';
import { prepared } from './rig.ts';

const URGENT = { priority: 'Highest', summary: 'An outage' };
const CALM = { priority: 'Low', summary: 'A question' };
const ON_URGENT = { on: 'enter', jql: 'priority = Highest' };
const FILTERS = ['priority = Highest', 'summary ~ outage'];

const withoutChangelog = (event: JiraEvent, name = 'issue_updated'): JiraEvent => ({
  ...event,
  body: { ...event.body, issue_event_type_name: name, changelog: { items: [] } },
});

test('an issue that is secured and then deleted is not logged as having missed the filter', async () => {
  const { jira, hook, tell, skips } = await prepared(ON_URGENT, {}, CALM);
  await tell(jira.edit('ABC-1', { ...URGENT, security: 'Staff' }), jira.delete('ABC-1'));
  expect(hook.requests).toEqual([]);
  expect((await skips()).sort()).toEqual(['deleted-since', 'restricted']);
});

describe.each(FILTERS)('a secured issue and the filter %s', (jql) => {
  test('one that is created secured is announced once, when it is opened', async () => {
    const { jira, hook, tell, skips } = await prepared({ on: 'enter', jql }, {}, CALM);
    await tell(jira.create({ ...URGENT, security: 'Staff' }));
    expect([hook.requests, await skips()]).toEqual([[], ['restricted']]);
    await tell(jira.edit('ABC-2', { security: null }));
    await tell(jira.edit('ABC-2', { status: 'Done' }));
    expect(hook.bodies()).toMatchObject([{ issue: { key: 'ABC-2' }, hookwell: { entered: true } }]);
  });

  test('one that is secured within its window is logged as restricted', async () => {
    const { jira, hook, tell, skips } = await prepared({ on: 'enter', jql }, {}, CALM);
    await tell(jira.create(URGENT), jira.edit('ABC-2', { security: 'Staff' }));
    expect([hook.requests, await skips()]).toEqual([[], ['restricted', 'restricted']]);
  });

  test('with includeRestricted, to open one is no entry', async () => {
    const definition = { on: 'enter', jql, includeRestricted: true };
    const { jira, hook, tell } = await prepared(definition, {}, CALM);
    await tell(jira.create({ ...URGENT, security: 'Staff' }));
    await tell(jira.edit('ABC-2', { security: null }));
    expect(hook.bodies()).toMatchObject([{ webhookEvent: 'jira:issue_created' }]);
  });
});

describe('an event whose changelog does not show the change', () => {
  test.each([
    ['an unassigned issue enters', {}, 1],
    ['an assigned issue does not', { assignee: 'Release bot' }, 0],
  ])('on issue_assigned, %s', async (_name, fields, alerts) => {
    const definition = { on: 'enter', jql: 'assignee is not EMPTY' };
    const { jira, hook, tell, id } = await prepared(definition, {}, fields);
    await tell(withoutChangelog(jira.edit(id, { assignee: 'Developer' }), 'issue_assigned'));
    await tell(jira.edit(id, { status: 'Done' }));
    expect(hook.requests).toHaveLength(alerts);
  });

  test.each(['issue_updated', 'issue_assigned'])(
    'as %s, it cancels an escalation',
    async (name) => {
      const definition = { on: 'enter', jql: 'assignee is EMPTY', afterSeconds: 300 };
      const { world, jira, hook, tell, skips } = await prepared(definition);
      await tell(jira.create({}), jira.create({}));
      await tell(withoutChangelog(jira.edit('ABC-2', { assignee: 'Developer' }), name));
      await world.advance(10 * MINUTE);
      expect(hook.bodies()).toMatchObject([{ issue: { key: 'ABC-3' } }]);
      expect(await skips()).toContain('left-early');
    },
  );

  test('a delete cancels an escalation, though the exit before it was lost', async () => {
    const { world, jira, hook, tell, id } = await prepared(
      { ...ON_URGENT, afterSeconds: 300 },
      {},
      CALM,
    );
    await tell(jira.edit(id, URGENT));
    jira.edit(id, CALM);
    await tell(jira.delete(id));
    await world.advance(10 * MINUTE);
    expect(hook.requests).toEqual([]);
  });

  test('it takes an issue out, and brings it in again', async () => {
    const { jira, hook, tell, id } = await prepared(ON_URGENT, {}, CALM);
    await tell(jira.edit(id, URGENT));
    await tell(withoutChangelog(jira.edit(id, CALM)));
    await tell(withoutChangelog(jira.edit(id, URGENT)));
    expect(hook.requests).toHaveLength(2);
  });

  test('an edit that overtakes the entry is announced, and the entry then is not', async () => {
    const { world, jira, hook, tell } = await prepared(ON_URGENT);
    await tell(jira.create(CALM));
    const entry = jira.edit('ABC-2', URGENT);
    await world.advance(MINUTE);
    await tell(jira.edit('ABC-2', { status: 'Done' }));
    expect(hook.requests).toHaveLength(1);
    await tell(entry);
    expect(hook.requests).toHaveLength(1);
  });
});

test('reconciliation announces an entry whose webhook was lost, and no other edit', async () => {
  const world = await connectedWorld();
  const [inside, entering] = world.jira.populate(2, (index) => (index ? CALM : URGENT));
  const hook = await world.webhook({ ...ON_URGENT, reconcileSeconds: 60 });
  await world.advance(MINUTE);
  world.jira.edit(inside, { status: 'Done' });
  world.jira.edit(entering, URGENT);
  await world.advance(10 * MINUTE);
  expect(hook.bodies().map(({ issue }) => issue.id)).toEqual([entering]);
});

test("an ignored actor's entry is not announced by the next edit", async () => {
  const definition = { ...ON_URGENT, ignoreActors: [accountIdOf('Release bot')] };
  const { jira, hook, tell } = await prepared(definition);
  await tell(jira.create(CALM));
  await tell(jira.edit('ABC-2', URGENT, 'Release bot'));
  await tell(jira.edit('ABC-2', { status: 'Done' }));
  expect(hook.requests).toEqual([]);
});

test('an issue that entered under another filter is not announced when the first is restored', async () => {
  const { jira, hook, tell, id } = await prepared(ON_URGENT, {}, URGENT);
  await tell(jira.edit(id, CALM));
  await hook.patch({ jql: 'labels = vip' });
  await tell(jira.edit(id, URGENT));
  await hook.patch({ jql: ON_URGENT.jql });
  await tell(jira.edit(id, { status: 'Done' }));
  expect(hook.requests).toEqual([]);
});

test.each([8, 60])(
  'an issue that leaves and returns %i times in one burst is announced once',
  async (times) => {
    const definition = { ...ON_URGENT, debounceSeconds: 10, maxWaitSeconds: 20 };
    const { world, jira, hook, id } = await prepared(definition, {}, CALM);
    await world.post(jira.edit(id, URGENT));
    await world.ok('POST', '/api/delivery-queue/flush');
    for (let edit = 0; edit < 2 * times; edit++) {
      await world.advance(3 * SECOND);
      await world.post(jira.edit(id, edit % 2 ? URGENT : CALM));
    }
    await world.advance(MINUTE);
    expect(hook.requests).toHaveLength(1);
  },
);

describe('the issues that match when an alert is saved', () => {
  test('none of 10,001 is announced, and one that enters while they are listed is', async () => {
    const world = await connectedWorld();
    const { jira } = world;
    const ids = jira.populate(10_002, (index) => ({
      status: index === 9000 ? 'Done' : 'In Review',
    }));
    const hook = await world.webhook({ on: 'enter', jql: 'statusCategory != Done' });
    await world.post(jira.edit(ids[9000], { status: 'In Review' }));
    await world.advance(MINUTE);
    for (const index of [0, 4999, 5000, 10_001])
      await world.post(jira.edit(ids[index], { status: 'In Progress' }));
    await world.advance(MINUTE);
    expect(hook.bodies().map(({ issue }) => issue.id)).toEqual([ids[9000]]);
    await world.ok('DELETE', hook.path);
    expect((await world.items('config')).filter(({ pk }) => pk === 'matches')).toEqual([]);
  });

  test('the old status decides a category for an issue that is edited before it is listed', async () => {
    const { world, jira, hook, tell, id } = await prepared(
      { jql: 'statusCategory != Done' },
      {},
      { status: 'In Review' },
    );
    const [reopened] = jira.populate(1, () => ({ status: 'Closed' }));
    jira.behaviour.outage = 502;
    await hook.patch({ on: 'enter' });
    await tell(
      jira.edit(id, { status: 'In Progress' }),
      jira.edit(reopened, { status: 'In Review' }),
    );
    jira.behaviour.outage = undefined;
    await world.advance(15 * MINUTE);
    expect(hook.bodies().map(({ issue }) => issue.id)).toEqual([reopened]);
  });

  test('a save does not wait for a Jira that hangs', async () => {
    const { jira, hook } = await prepared({ jql: 'summary ~ outage' }, {}, URGENT);
    jira.behaviour.latencyMs = MINUTE;
    expect(await hook.patch({ on: 'enter' })).toMatchObject({ on: 'enter' });
  });

  test('if Jira is down at the save, edits wait for the list, and only the entry is announced', async () => {
    const { world, jira, hook, tell, id } = await prepared({ jql: 'summary ~ outage' }, {}, URGENT);
    const [other] = jira.populate(1, () => CALM);
    jira.behaviour.outage = 502;
    await hook.patch({ on: 'enter' });
    await tell(jira.edit(id, { status: 'Done' }), jira.edit(other, URGENT));
    expect(await hook.log('failed')).toContainEqual(
      expect.objectContaining({ code: 'search-failed' }),
    );
    jira.behaviour.outage = undefined;
    await world.advance(15 * MINUTE);
    expect(hook.bodies().map(({ issue }) => issue.id)).toEqual([other]);
    expect((await world.ok('GET', '/api/attention')).items).toEqual([]);
  });
});

test('an event costs one read for any number of alerts, and a write only if membership changes', async () => {
  const { world, jira, hook, tell, id } = await prepared({}, {}, CALM);
  async function callsFor(fields: object) {
    const calls: string[] = [];
    world.faults.call = (call) => {
      if (JSON.stringify(call).includes('alerts issue:')) calls.push(call.operation);
      return undefined;
    };
    await tell(jira.edit(id, fields));
    return calls;
  }
  expect(await callsFor({ labels: ['a'] })).toEqual([]);
  await hook.patch(ON_URGENT);
  await world.webhook({ on: 'enter', jql: 'priority in (High, Highest)' });
  expect(await callsFor({ labels: ['b'] })).toEqual(['BatchGetItem']);
  expect(await callsFor(URGENT)).toEqual(['BatchGetItem', 'PutItem']);
  expect(await callsFor({ labels: ['c'] })).toEqual(['BatchGetItem']);
  expect(await callsFor(CALM)).toEqual(['BatchGetItem', 'PutItem']);
});

test('an alert refuses a backfill, which could only send issues that have not entered', async () => {
  const world = await connectedWorld();
  const hook = await world.webhook(ON_URGENT);
  const { status, body } = await world.api('POST', `/api/webhooks/${hook.id}/backfill`);
  expect([status, body.field]).toEqual([400, 'on']);
});
