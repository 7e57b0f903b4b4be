import { describe, expect, test } from '@jest/globals';
import { accountIdOf } from '../../lib/local/jira/entities.ts';
import type { JiraEvent } from '../../lib/local/jira/jira.ts';
import { DAY, MINUTE, SECOND } from '../../lib/platform/clock.ts';
import { DEPLOYMENTS } from '../schedules/rig.ts';
import { createRandom } from '../support/world/random.ts';
import { createWorld } from '../support/world/world.ts';
import { prepared } from './rig.ts';

const URGENT = { priority: 'Highest', summary: 'An outage' };
const CALM = { priority: 'Low', summary: 'A question' };

describe.each([
  ['the changelog', 'priority = Highest'],
  ['only Jira', 'summary ~ outage'],
])('where %s decides', (_, jql) => {
  test('an issue is sent once when it enters, and again only after it has left', async () => {
    const { jira, hook, tell, skips, id } = await prepared({ on: 'enter', jql }, {}, CALM);
    await tell(jira.edit(id, URGENT), jira.edit(id, { status: 'In Progress' }));
    await tell(jira.edit(id, { status: 'Done' }));
    expect(hook.bodies()).toMatchObject([{ hookwell: { entered: true, eventCount: 2 } }]);
    await tell(jira.edit(id, CALM), jira.edit(id, URGENT));
    await tell(jira.edit(id, CALM));
    await tell(jira.edit(id, URGENT), jira.edit(id, CALM));
    expect(hook.accepted).toHaveLength(1);
    await tell(jira.edit(id, URGENT));
    await tell(jira.create(URGENT), jira.edit('ABC-2', { status: 'Done' }));
    expect(hook.bodies().map(({ webhookEvent }) => webhookEvent)).toEqual([
      'jira:issue_updated',
      'jira:issue_updated',
      'jira:issue_created',
    ]);
    expect((await skips())[0]).toBe('not-entered');
    expect((await hook.view()).backlog).toBe(0);
  });

  test('an issue that matched before the save, or before an edit to jql, has not entered', async () => {
    const { world, jira, hook, tell, id } = await prepared({ on: 'enter', jql }, {}, URGENT);
    await tell(jira.edit(id, { status: 'Done' }));
    const [other] = jira.populate(1, () => ({ labels: ['vip'] }));
    await hook.patch({ jql: `${jql} OR labels = vip` });
    await tell(jira.edit(other, { status: 'Done' }));
    expect(hook.requests).toEqual([]);
    await tell(jira.edit(id, CALM));
    await tell(jira.edit(id, URGENT));
    expect(hook.accepted).toHaveLength(1);
    await world.ok('DELETE', hook.path);
    expect((await world.items('config')).filter(({ pk }) => pk === 'matches')).toEqual([]);
  });

  test('afterSeconds sends the newest state once the issue has matched for that long', async () => {
    const definition = { on: 'enter', jql, afterSeconds: 300 };
    const { world, jira, hook, tell, id } = await prepared(definition, {}, CALM);
    const startAt = world.clock.now();
    await tell(jira.edit(id, URGENT));
    await tell(jira.edit(id, { status: 'In Progress' }));
    await world.advance(5 * MINUTE);
    await tell(jira.edit(id, { labels: ['seen'] }));
    await world.advance(6 * MINUTE);
    expect(hook.bodies()).toMatchObject([
      { issue: { fields: { status: { name: 'In Progress' } } } },
    ]);
    expect(Math.floor((hook.accepted[0].at - startAt) / (5 * SECOND))).toBe(60);
  });

  test('an ignored actor can take an issue out, but is never sent', async () => {
    const definition = { on: 'enter', jql, ignoreActors: [accountIdOf('Release bot')] };
    const { jira, hook, tell, id } = await prepared(definition, {}, CALM);
    await tell(jira.edit(id, URGENT));
    await tell(jira.edit(id, CALM, 'Release bot'));
    await tell(jira.edit(id, URGENT));
    expect(hook.accepted).toHaveLength(2);
    await tell(jira.edit(id, CALM));
    await tell(jira.edit(id, URGENT, 'Release bot'));
    expect(hook.accepted).toHaveLength(2);
    expect((await hook.view()).backlog).toBe(0);
  });

  test('an escalation that is waiting is no trouble, and explain says what it waits for', async () => {
    const definition = { on: 'enter', jql, afterSeconds: 7200 };
    const { world, jira, hook, tell, id } = await prepared(definition, {}, CALM);
    const dueAt = world.clock.now() + 7200 * SECOND;
    await tell(jira.edit(id, URGENT));
    await world.ok('POST', '/api/delivery-queue/flush');
    await world.advance(70 * MINUTE);
    const [item] = (await world.ok('GET', '/api/explain?issueKey=ABC-1')).items;
    expect(item).toMatchObject({
      outcome: 'waiting',
      reason: expect.stringMatching('afterSeconds'),
    });
    expect(Math.abs(Date.parse(item.nextAttemptAt) - dueAt)).toBeLessThan(5 * SECOND);
    expect((await world.ok('GET', '/api/attention')).items).toEqual([]);
    expect((await hook.view()).health.state).toBe('healthy');
    expect(JSON.stringify(world.logs)).not.toMatch(/NeedsAttention|NewTrouble/);
    expect(hook.requests).toEqual([]);
  });

  test('with notifyOnLeave, an issue that entered and is then secured has left', async () => {
    const definition = { on: 'enter', jql, notifyOnLeave: true, includeRestricted: false };
    const { jira, hook, tell, id } = await prepared(definition, {}, CALM);
    await tell(jira.edit(id, URGENT));
    await tell(jira.edit(id, { security: 'Staff' }));
    expect(hook.bodies().map(({ hookwell }) => hookwell.leftReason)).toEqual([
      undefined,
      'restricted',
    ]);
  });

  test.each([60, 295])('leaving after %i s cancels it, as does a delete', async (seconds) => {
    const definition = { on: 'enter', jql, afterSeconds: 300 };
    const { world, jira, hook, tell, id } = await prepared(definition, {}, CALM);
    await world.post(jira.edit(id, URGENT));
    await world.post(jira.create(URGENT));
    await world.advance(seconds * SECOND);
    await tell(jira.edit(id, CALM), jira.delete('ABC-2'));
    await world.advance(6 * MINUTE);
    expect(hook.requests).toEqual([]);
    expect((await hook.view()).backlog).toBe(0);
  });
});

test('an old edit that arrives after a later entry is no entry, though Jira says that it matches', async () => {
  const definition = { on: 'enter', jql: 'summary ~ outage' };
  const { world, jira, hook, tell, id } = await prepared(definition, {}, CALM);
  const late = jira.edit(id, { summary: 'Another question' });
  await world.advance(MINUTE);
  await tell(jira.edit(id, URGENT));
  await tell(late);
  expect(hook.requests).toHaveLength(1);
});

test('a delete undoes an entry whose window the later edits have kept open', async () => {
  const { world, jira, hook, id } = await prepared(
    { on: 'enter', jql: 'priority = Highest' },
    {},
    CALM,
  );
  await world.ok('PATCH', '/api/settings', { debounceSeconds: 25 });
  for (const edit of [URGENT, { summary: 'Edited' }]) {
    await world.post(jira.edit(id, edit));
    await world.advance(20 * SECOND);
  }
  await world.post(jira.delete(id));
  await world.advance(5 * MINUTE);
  expect(hook.requests).toEqual([]);
});

test('a delete is not logged as a failure to match', async () => {
  const definition = { on: 'enter', jql: 'priority = Highest' };
  const { jira, tell, skips, id } = await prepared(definition, {}, URGENT);
  await tell(jira.delete(id));
  expect(await skips()).toEqual(['deleted-since']);
});

test('a break, however short, starts afterSeconds again', async () => {
  const definition = { on: 'enter', jql: 'priority = Highest', afterSeconds: 300 };
  const { world, jira, hook, tell, id } = await prepared(definition, {}, CALM);
  await tell(jira.edit(id, URGENT));
  await tell(jira.edit(id, CALM), jira.edit(id, URGENT));
  await world.advance(230 * SECOND);
  expect(hook.requests).toEqual([]);
  await world.advance(20 * SECOND);
  expect(hook.accepted).toHaveLength(1);
});

test.each(DEPLOYMENTS)(
  'on %s, changelogs show entries with no Jira connection',
  async (deployment) => {
    const world = await createWorld({ jira: { deployment }, settings: { debounceSeconds: 1 } });
    const cases: [jql: string, outside: object, enters: object, stays: object][] = [
      ['labels = vip', {}, { labels: ['vip'] }, { labels: ['vip', 'new'] }],
      ['component = API', {}, { components: ['API'] }, { components: ['API', 'Web'] }],
      ['assignee is not EMPTY', {}, { assignee: 'Developer' }, { assignee: 'Release bot' }],
      [
        'statusCategory != Done',
        { status: 'Done' },
        { status: 'To Do' },
        { status: 'In Progress' },
      ],
      ['project = XYZ', {}, { project: 'XYZ' }, { status: 'Done' }],
    ];
    for (const [jql, outside, enters, stays] of cases) {
      const [entering, staying] = world.jira.populate(2, (index) => (index ? enters : outside));
      const hook = await world.webhook({ on: 'enter', jql });
      await world.post(world.jira.edit(entering, enters));
      await world.post(world.jira.edit(staying, stays));
      await world.advance(5 * SECOND);
      expect([jql, ...hook.accepted.map(({ body }) => body.issue.id)]).toEqual([jql, entering]);
      await world.ok('DELETE', `/api/webhooks/${hook.id}`);
    }
  },
);

test('a definition that cannot work is refused, with the cause', async () => {
  const { world, hook } = await prepared({});
  const entering = { on: 'enter', jql: 'project = ABC' };
  for (const [changes, field] of [
    [{ on: 'enter' }, 'jql'],
    [{ afterSeconds: 60 }, 'on'],
    [{ ...entering, events: ['comment'] }, 'events'],
    [{ ...entering, afterSeconds: (30 * DAY) / SECOND }, 'afterSeconds'],
    [{ immediate: true, debounceSeconds: 0 }, 'debounceSeconds'],
  ] as const) {
    const { status, body } = await world.api('PATCH', hook.path, changes);
    expect([status, body.detail]).toEqual([400, expect.stringMatching(`^${field}`)]);
  }
});

test.each([1, 2, 3])(
  'seed %i: each entry that outlasts its window has one delivery id, under reordering and crashes',
  async (seed) => {
    const random = createRandom(`entries ${seed}`);
    const chance = (percent: number) => random.between(0, 100) < percent;
    const world = await createWorld({ seed });
    const hook = await world.webhook({ on: 'enter', jql: 'priority = Highest' }, () => ({
      status: chance(10) ? 504 : 200,
    }));
    const ids = world.jira.populate(4);
    const inside = new Set<string>();
    const expected: string[] = [];
    const late: JiraEvent[] = [];
    world.faults.call = (call) =>
      call.function === 'deliver' && chance(2)
        ? { crash: chance(50) ? 'before' : 'after' }
        : undefined;

    for (let round = 0; round < 7; round++) {
      const events = ids.flatMap((id) => {
        const toggles = Math.floor(random.between(0, 3.99));
        const wasInside = inside.has(id);
        if (!wasInside && toggles % 2 === 1) expected.push(id);
        const edits = Array.from({ length: toggles }, () => {
          const leaves = inside.delete(id);
          if (!leaves) inside.add(id);
          return world.jira.edit(id, { priority: leaves ? 'Low' : 'Highest' });
        });
        return [...edits, world.jira.edit(id, { summary: `Round ${round}` })];
      });
      // A burst's events come in any order, and one issue's whole burst may come a round late.
      const delayedId = ids[round % ids.length];
      const due = [...late.splice(0), ...events.filter(({ body }) => body.issue?.id !== delayedId)];
      late.push(...events.filter(({ body }) => body.issue?.id === delayedId));
      const shuffled = due.map((event) => [random.between(0, 1000), event] as const);
      for (const [, event] of shuffled.sort(([a], [b]) => a - b)) await world.post(event);
      await world.advance(MINUTE);
    }
    for (const event of late) await world.post(event);
    world.faults.call = undefined;
    hook.script = () => ({});
    await world.advance(10 * MINUTE);

    const issueByDelivery = new Map(
      hook.requests.map(({ body }) => [body.hookwell.deliveryId, body.issue.id]),
    );
    expect(expected.length).toBeGreaterThan(3);
    expect([...issueByDelivery.values()].sort()).toEqual(expected.sort());
    expect(hook.requests.every(({ body }) => body.issue.fields.priority.name === 'Highest')).toBe(
      true,
    );
  },
);

test.each([{ on: 'enter' }, { watchFields: ['priority'] }])(
  'with %j, an exit and a return that were held together end with no leave notice',
  async (given) => {
    const definition = { ...given, jql: 'priority = Highest', notifyOnLeave: true };
    const { jira, hook, tell, id } = await prepared(definition, {}, CALM);
    await tell(jira.edit(id, URGENT));
    await hook.patch({ enabled: false });
    await tell(jira.edit(id, CALM));
    await tell(jira.edit(id, URGENT));
    await hook.patch({ enabled: true });
    await tell();
    expect(hook.bodies().map(({ hookwell }) => hookwell.left)).toEqual([undefined, undefined]);
  },
);

test('an entry that is held for a receiver is copied to a listener', async () => {
  const definition = { on: 'enter', jql: 'priority = Highest' };
  const { world, jira, hook, tell, id } = await prepared(definition, {}, CALM);
  hook.script = () => ({ status: 429, headers: { 'retry-after': '600' } });
  await tell(jira.create(URGENT));
  await tell(jira.edit(id, URGENT));
  const { items } = await world.ok('GET', `${hook.path}/copies?entity=issue:${id}`);
  expect(items).toMatchObject([{ request: { body: expect.stringMatching('"entered":true') } }]);
});
