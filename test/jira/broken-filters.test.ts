// Cloud's search answers 200, without the issues, when the JQL names something that was renamed.
import { describe, expect, test } from '@jest/globals';
import { MINUTE, SECOND } from '../../lib/platform/clock.ts';
import { mirrored } from '../mirror/rig.ts';
import { connectedWorld, type Hook, type Rig } from '../schedules/rig.ts';

const MATCHING = { assignee: 'Developer', team: 'Red', summary: 'urgent' };

const troublesOf = async (world: Rig) =>
  (await world.ok('GET', '/api/overview')).attention.filter(({ about }) => about === 'webhook');
const idsOf = (hook: Hook) => hook.bodies().map(({ issue }) => issue.id);
const naming = (code: string, name: string) => [
  { code, cause: expect.stringMatching(new RegExp(`no longer accepts the jql.*${name}`, 'i')) },
];

describe.each(['query', 'clause'] as const)('if an unknown name empties the %s', (empties) => {
  describe.each([
    ['field', 'team = Red', 'team'],
    ['group', 'assignee in membersOf("developers")', 'developers'],
    ['value', 'team = Red AND summary ~ urgent', 'red'],
    ['field in one of two alternatives', 'priority = Highest OR team = Red', 'team'],
  ])('and a %s is renamed', (_, jql, name) => {
    function rename({ jira: { behaviour } }: Rig) {
      behaviour.unknownNameEmpties = empties;
      behaviour.unknownNames.add(name);
      return () => behaviour.unknownNames.clear();
    }

    test('a mirror is sent no leave notice, and its events are held until the name is back', async () => {
      const { world, jira, hook, leaves, rows } = await mirrored(0, { jql });
      const created = jira.create(MATCHING);
      await world.post(created);
      await world.advance(MINUTE);
      const restore = rename(world);
      await world.post(jira.edit(created.issueId, { summary: 'urgent now' }));
      await world.advance(5 * MINUTE);
      expect(hook.accepted).toHaveLength(1);
      expect(await troublesOf(world)).toMatchObject(naming('waiting-for-jira', name));
      restore();
      await world.advance(5 * MINUTE);
      expect([rows(), leaves()]).toEqual([{ [created.issueId]: 'urgent now' }, {}]);
      expect(await troublesOf(world)).toEqual([]);
    });

    test('a schedule sends no short or empty list', async () => {
      const world = await connectedWorld();
      world.jira.create(MATCHING);
      world.jira.create({ priority: 'Highest', ...MATCHING });
      const hook = await world.webhook({
        jql,
        schedule: { cron: '0 10,20 9 * * ?', sendIfEmpty: true },
      });
      const restore = rename(world);
      await world.until('09:15');
      expect(hook.requests).toEqual([]);
      expect(await troublesOf(world)).toMatchObject(naming('waiting-for-jira', name));
      restore();
      await world.until('09:21');
      expect(hook.bodies()).toMatchObject([{ hookwell: { issueCount: 2 } }]);
      expect(await troublesOf(world)).toEqual([]);
    });

    test('a verification removes nothing, and a backfill does not count as done', async () => {
      const { world, jira, leaves, backfill, verify } = await mirrored(0, { jql });
      jira.populate(3, () => MATCHING);
      await backfill();
      rename(world);
      expect(await verify({ confirm: true })).toMatchObject({ status: 'failed' });
      expect(await backfill()).toMatchObject({ status: 'failed' });
      expect(leaves()).toEqual({});
      expect(await troublesOf(world)).toMatchObject([
        ...naming('backfill-failed', name),
        ...naming('mirror-unverified', name),
      ]);
    });
  });
});

test('an alert is held, and is sent once the filter is mended', async () => {
  const world = await connectedWorld();
  const hook = await world.webhook({ jql: 'team = Red', on: 'enter' });
  world.jira.behaviour.unknownNames.add('team');
  const created = world.jira.create(MATCHING);
  await world.post(created);
  await world.advance(5 * MINUTE);
  expect(await troublesOf(world)).toMatchObject(naming('waiting-for-jira', 'team'));
  await hook.patch({ jql: 'cf[10050] = Red AND summary ~ urgent' });
  await world.advance(5 * MINUTE);
  expect([idsOf(hook), await troublesOf(world)]).toEqual([[created.issueId], []]);
});

test('reconciliation does not move past the updates that a broken filter hides', async () => {
  const world = await connectedWorld();
  const hook = await world.webhook({ jql: 'team = Red', reconcileSeconds: 300 });
  world.jira.behaviour.unknownNames.add('team');
  await world.advance(SECOND);
  const { issueId } = world.jira.create(MATCHING);
  await world.advance(180 * MINUTE);
  expect(await troublesOf(world)).toMatchObject(naming('waiting-for-jira', 'team'));
  world.jira.behaviour.unknownNames.clear();
  await world.advance(10 * MINUTE);
  expect(idsOf(hook)).toEqual([issueId]);
});

test('a name that breaks between the listing of ids and their reading fails the backfill', async () => {
  const { world, jira, behaviour, hook, status } = await mirrored(0, { jql: 'team = Red' });
  jira.populate(103, () => MATCHING);
  world.faults.call = ({ input }) => {
    if (/id in/.test(input.body ?? '')) behaviour.unknownNames.add('team');
  };
  await world.ok('POST', `${hook.path}/backfill`);
  await world.advance(MINUTE);
  expect(await status('backfill')).toMatchObject({ status: 'failed', issues: 100 });
});

test('a filter that the body decides by id keeps working when a status is renamed', async () => {
  const world = await connectedWorld();
  const hook = await world.webhook({ jql: 'status = Done' });
  world.jira.behaviour.unknownNames.add('done');
  const created = world.jira.create({ status: 'Done' });
  created.body.issue.fields.status.name = 'Finished';
  await world.post(created);
  await world.advance(MINUTE);
  expect(idsOf(hook)).toEqual([created.issueId]);
});

test.each([
  [
    'component = Billing',
    { components: ['Billing'] },
    (fields) => (fields.components[0].name = 'Payments'),
    'billing',
  ],
  [
    'fixVersion in (Beta, Later)',
    { fixVersions: ['Beta'] },
    (fields) => (fields.fixVersions[0].name = '2.0'),
    'beta',
  ],
  [
    'cf[10050] = Red',
    { team: 'Red' },
    (fields) => (fields.customfield_10050.value = 'Crimson'),
    'red',
  ],
])(
  'the body decides %s until that name changes, and its events are then held',
  async (jql, has, renameIn, name) => {
    const world = await connectedWorld();
    const { jira } = world;
    const created = jira.create(has);
    const hook = await world.webhook({ jql });
    const calls = jira.calls.length;
    await world.post(created);
    await world.post(jira.create());
    await world.advance(MINUTE);
    expect([idsOf(hook), jira.calls.length]).toEqual([[created.issueId], calls]);

    jira.behaviour.unknownNames.add(name);
    const edited = jira.edit(created.issueId, { summary: 'Later' });
    renameIn(edited.body.issue.fields);
    await world.post(edited);
    await world.advance(2 * MINUTE);
    expect(await troublesOf(world)).toMatchObject(naming('waiting-for-jira', name));
    await world.ok('PATCH', `/api/webhooks/${hook.id}`, { jql: 'project = ABC' });
    await world.advance(MINUTE);
    expect(idsOf(hook)).toEqual([created.issueId, created.issueId]);
  },
);
