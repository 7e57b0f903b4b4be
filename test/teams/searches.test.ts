import { describe, expect, test } from '@jest/globals';
import { leavesOf, parseJql } from '../../lib/jira/jql/parse.ts';
import { loadReferencesByType } from '../../lib/jira/jql/team-clauses.ts';
import { projectName } from '../../lib/local/jira/model.ts';
import { HOUR, MINUTE } from '../../lib/platform/clock.ts';
import { THEIRS, withTeams } from './bounds-rig.ts';

const YEARLY = { cron: '0 0 0 1 1 ?' };
const listed = (hook) => hook.bodies().flatMap(({ issues }) => issues.map(({ key }) => key));
const left = (hook) =>
  hook
    .bodies()
    .filter(({ hookwell }) => hookwell.left)
    .map(({ issue }) => issue.key);

describe.each(['cloud', 'datacenter'] as const)('on %s', (deployment) => {
  test.each([
    'project != WEB OR project = WEB',
    'status = "To Do" OR project != ABC ORDER BY created DESC',
    'NOT project = ABC ORDER BY key',
    'summary ~ "x) OR (project = OPS" OR status = "To Do"',
    'summary ~ "x\\") OR (project = OPS" OR status = "To Do"',
    'summary ~ “x” OR status = “To Do”\norder\nby rank',
  ])('%j lists, counts, backfills and sends only the team’s issues', async (jql) => {
    const { world, tell, hook, ours, theirs } = await withTeams({}, { jira: { deployment } });
    const [live, schedule] = [
      await hook({ jql }),
      await hook({ jql, schedule: YEARLY, fields: ['summary'] }),
    ];
    await tell(ours(), theirs());
    expect(await world.ok('GET', `${schedule.path}/matches`)).toEqual({ count: 1 });
    await world.ok('POST', `${schedule.path}/run`);
    await world.ok('POST', `${live.path}/backfill`, { jql });
    await tell();
    expect([listed(schedule), live.keys()]).toEqual([['WEB-1'], ['WEB-1', 'WEB-1']]);
    expect(Object.keys(schedule.bodies()[0].issues[0].fields)).toEqual(['summary']);
    expect(await world.ok('GET', `${live.path}/backfill`)).toMatchObject({ issues: 1, total: 1 });
  });
});

test.each([
  'status = Done) OR (project = OPS',
  'status = Done) OR project = OPS OR (status = Done',
  '(status = Done',
  'status = Done /* ) OR (project = OPS */',
  'status = Done -- ) OR (project = OPS',
  'status = Done ORDER BY key) OR (project = OPS',
  'status = Done\\',
  'issueFunction in linkedIssuesOf("project = OPS AND text ~ merger")',
  'NOT (status = Done OR issue in (WEB-1, portfolioChildIssuesOf(OPS-1)))',
  'issue in "linkedIssuesOf"("project = OPS")',
  'status CHANGED BY usersOf("project = OPS")',
  'filter = 10000',
  '"savedFilter" in (10000)',
])('%j is refused to a team wherever it gives JQL', async (jql) => {
  const { world, hook } = await withTeams();
  const web = await hook();
  const { token } = await world.ok('POST', '/api/tokens', {
    name: 'ci',
    role: 'admin',
    team: 'web',
  });
  world.jira.calls.length = 0;
  for (const [method, path] of [
    ['PATCH', web.path],
    ['POST', `${web.path}/backfill`],
    ['POST', '/api/jql/check'],
  ])
    expect(await world.apiAs(token)(method, path, { jql })).toMatchObject({
      status: 400,
      body: { field: 'jql' },
    });
  expect(world.jira.calls).toEqual([]);
});

describe.each(['cloud', 'datacenter'] as const)('on %s, what a team names in JQL', (deployment) => {
  async function asMember() {
    const rig = await withTeams({}, { jira: { deployment } });
    rig.ours();
    rig.theirs();
    const web = await rig.hook();
    const member = { name: 'ci', role: 'admin', team: 'web' };
    const api = rig.world.apiAs((await rig.world.ok('POST', '/api/tokens', member)).token);
    const definition = { name: 'new', url: 'https://receiver.example.com' };
    const answers = async (jql: string) =>
      [
        await api('POST', '/api/jql/check', { jql }),
        await api('POST', '/api/webhooks', { ...definition, jql, schedule: YEARLY }),
        await api('POST', `${web.path}/backfill`, { jql }),
        await api('PATCH', web.path, { jql }),
      ].map(({ status, body }) => ({ status, code: body.code, detail: body.detail }));
    return { ...rig, answers };
  }

  test.each([
    ['project = %', 'OPS', 'NOPE'],
    ['project NOT IN (WEB, %) OR status = Done', 'OPS', 'NOPE'],
    ['project = "%"', projectName('OPS'), projectName('NOPE')],
    ['project = %', '10001', '19999'],
    ['key = % OR status = Done', 'OPS-1', 'OPS-99'],
    ['parent = %', 'OPS-1', 'OPS-99'],
    ['"Epic Link" != %', 'OPS-1', 'OPS-99'],
    ['issueBlocks = %', 'OPS-1', 'OPS-99'],
    ['issue in linkedIssues(%)', 'OPS-1', 'NOPE-1'],
    ['fixVersion in releasedVersions(%)', 'OPS', 'NOPE'],
  ])('gets the same answer to %j, whether %j exists or %j does not', async (jql, ...names) => {
    const { answers } = await asMember();
    const told = [];
    for (const name of names)
      told.push(JSON.stringify(await answers(jql.replace('%', name))).replaceAll(name, '%'));
    expect(told[0]).toBe(told[1]);
    expect(JSON.parse(told[0])).toMatchObject(Array(4).fill({ status: 400, code: 'outside-team' }));
  });

  test('may be its own, or what one of its issues shows', async () => {
    const { jira, answers } = await asMember();
    jira.relate('WEB-1', { parent: 'OPS-1' });
    const [checked] = await answers(
      `project in (web, 10002, "${projectName('WEB')}") AND key in (WEB-1, ABC-9, INVALID-0) ` +
        'AND parent = OPS-1 AND labels = release-2 AND summary ~ OPS-1',
    );
    expect(checked).toMatchObject({ status: 200 });
  });

  test('may not be the key that one of its issues had in another project', async () => {
    const { jira, answers } = await asMember();
    jira.move('OPS-1', 'WEB');
    expect((await answers('key = OPS-1'))[0]).toMatchObject({ code: 'outside-team' });
  });

  test('is not saved unchecked while Jira is down, for a later search to tell', async () => {
    const { jira, answers } = await asMember();
    jira.behaviour.outage = 503;
    expect(await answers('parent = OPS-1')).toMatchObject(Array(4).fill({ status: 502 }));
  });

  test('is checked when a webhook is moved into the team', async () => {
    const { hook } = await asMember();
    const central = await hook({ team: undefined, jql: 'project in (WEB, OPS)' });
    await expect(central.patch({ team: 'web' })).rejects.toThrow(/OPS.* is not the key of one/);
    await central.patch({ team: 'web', jql: 'project = WEB' });
  });
});

test("a custom field's type says whether its values are projects or issues", async () => {
  const field = (number: number, name: string, schema: object) => {
    return { id: `customfield_${number}`, name, schema };
  };
  const fields = [
    field(1, 'Customer project', { type: 'project' }),
    field(2, 'Epic', { type: 'any', custom: 'com.pyxis.greenhopper.jira:gh-epic-link' }),
    field(3, 'Tier', { type: 'option' }),
  ];
  const jira = { deployment: 'cloud', call: async () => ({ status: 200, body: fields }) } as const;
  const named = async (jql: string) =>
    (await loadReferencesByType(jira, leavesOf(parseJql(jql).logic))).map(({ shownBy }) => shownBy);
  expect(await named('"customer project" = OPS OR cf[ 2 ] = Merger OR Tier = gold-1')).toEqual([
    '"customer project" = "OPS"',
    'cf[2] = "Merger"',
  ]);
});

test('a webhook whose JQL reads other issues cannot be moved into a team', async () => {
  const { world, hook } = await withTeams();
  world.jira.behaviour.outage = 503;
  const central = await hook({ team: undefined, jql: 'filter = 10000' });
  await expect(central.patch({ team: 'web' })).rejects.toThrow(
    /a saved filter may read other projects/,
  );
  await hook({ jql: 'updated > startOfDay() AND sprint in openSprints()' });
});

test('a list that is waiting loses the issues that the team has lost, or that have moved out', async () => {
  const { world, jira, tell, hook, ours, changeTeam } = await withTeams();
  for (const project of ['WEB', 'WEB', 'ABC']) ours({ project });
  const schedule = await hook({ jql: 'status = "To Do"', schedule: YEARLY }, () => ({
    status: 503,
  }));
  await world.ok('POST', `${schedule.path}/run`);
  await tell();
  await tell(jira.move('WEB-2', 'OPS'));
  expect(schedule.requests.at(-1).body.issues).toHaveLength(2);
  await changeTeam({ projects: ['WEB'] });
  schedule.script = () => ({});
  await world.advance(HOUR);
  expect(listed(schedule)).toEqual(['WEB-1']);
});

test("a backfill's history starts where the issue came into the team", async () => {
  const { world, jira, tell, hook, theirs } = await withTeams();
  const web = await hook();
  theirs();
  jira.edit('OPS-1', { summary: `${THEIRS} talks` });
  jira.edit('OPS-1', { project: 'WEB', summary: 'Ours now' });
  jira.edit('WEB-1', { status: 'Done' });
  await world.ok('POST', `${web.path}/backfill`, { include: ['history'] });
  await tell();
  expect(web.bodies()[0].hookwell.history).toHaveLength(2);
  expect(web.text()).not.toMatch(new RegExp(`${THEIRS}|OPS`));
});

describe('a mirror', () => {
  async function loaded() {
    const rig = await withTeams();
    rig.jira.populate(32, (index) => ({ project: ['WEB', 'OPS'][index] ?? 'ABC' }));
    rig.jira.relate('WEB-1', { parent: 'OPS-1', links: ['OPS-1', 'ABC-1'] });
    const mirror = await rig.hook({ mirror: true });
    await rig.tell();
    async function verify() {
      await rig.world.ok('POST', `${mirror.path}/verify`);
      await rig.tell();
      return rig.world.ok('GET', `${mirror.path}/verify`);
    }
    return { ...rig, mirror, verify };
  }

  test("loads and verifies the team's issues alone", async () => {
    const { mirror, verify } = await loaded();
    expect(mirror.keys()).toHaveLength(31);
    expect(await verify()).toMatchObject({ checked: 31, clean: true });
  });

  test.each([undefined, 503])(
    'gets leave notices for a project that is taken away, unasked (outage: %s)',
    async (outage) => {
      const { jira, tell, mirror, changeTeam, verify } = await loaded();
      jira.behaviour.outage = outage;
      await changeTeam({ projects: ['WEB'] });
      await tell();
      expect(left(mirror).sort()).toEqual(
        mirror
          .keys()
          .slice(0, 31)
          .filter((key) => key !== 'WEB-1')
          .sort(),
      );
      jira.behaviour.outage = undefined;
      await tell();
      await tell();
      expect(await verify()).toMatchObject({ checked: 1, clean: true });
    },
  );

  test('loads a project that is added, and one that is given back', async () => {
    const { tell, mirror, changeTeam, verify } = await loaded();
    for (const projects of [['WEB'], ['WEB', 'ABC', 'OPS']]) {
      mirror.accepted.length = 0;
      await changeTeam({ projects });
      await tell();
    }
    expect(mirror.keys()).toEqual(expect.arrayContaining(['OPS-1', 'ABC-1', 'ABC-30']));
    expect(await verify()).toMatchObject({ checked: 32, clean: true });
  });

  test('that is moved into a team drops the other projects', async () => {
    const { tell, hook } = await loaded();
    const central = await hook({ mirror: true, team: undefined });
    await tell();
    await central.patch({ team: 'ops' });
    await tell();
    expect(left(central)).toHaveLength(31);
  });
});

test("a team's searches go on when one of its projects is archived, and take it in again once restored", async () => {
  const { world, jira, tell, hook, ours } = await withTeams();
  for (const project of ['WEB', 'ABC']) ours({ project });
  const web = await hook();
  const count = async () => (await world.ok('GET', `${web.path}/matches`)).count;
  await tell(jira.archiveProject('ABC'));
  await world.advance(MINUTE);
  expect(await count()).toBe(1);
  expect(jira.calls.at(-1).input.jql).toBe('project in (10002)');
  await tell(jira.restoreProject('ABC'));
  await world.advance(MINUTE);
  expect(await count()).toBe(2);
});

test('a project that was restored while no team had it is searched when a team gets it', async () => {
  const { world, jira, tell, hook, ours, changeTeam } = await withTeams();
  ours({ project: 'ABC' });
  const web = await hook();
  await tell(jira.archiveProject('ABC'));
  await changeTeam({ projects: ['WEB'] });
  await tell(jira.restoreProject('ABC'));
  await changeTeam({ projects: ['WEB', 'ABC'] });
  expect(await world.ok('GET', `${web.path}/matches`)).toEqual({ count: 1 });
});

test("an alert lists only the team's issues, and a project that is added brings no alert for what already matched", async () => {
  const { world, jira, tell, hook, ours, theirs, changeTeam } = await withTeams();
  const ids = [ours({ summary: THEIRS }), theirs()].map(({ body }) => body.issue.id);
  const alert = await hook({ on: 'enter', jql: `summary ~ ${THEIRS}` });
  const matches = async () =>
    (await world.items('config'))
      .filter(({ pk }) => pk === 'matches')
      .map(({ issueIds }) => issueIds);
  expect(await matches()).toEqual([ids[0]]);
  await changeTeam({ projects: ['WEB', 'OPS'] });
  await tell();
  expect(await matches()).toEqual([ids.join(' ')]);
  await tell(jira.edit('OPS-1', { status: 'Done' }), theirs());
  expect(alert.keys()).toEqual(['OPS-2']);
});

describe('a preview', () => {
  test("and a test show the sample whole, though its project is no team's", async () => {
    const { world, hook } = await withTeams();
    const web = await hook();
    await world.ok('POST', `${web.path}/test`);
    expect(web.bodies()[0].issue.fields.summary).toBeDefined();
    expect((await world.ok('POST', `${web.path}/preview`, {})).body).toContain('"summary"');
  });

  test("looks up no summary of another project's issue", async () => {
    const { world, hook, theirs } = await withTeams();
    const web = await hook({ preset: 'slack' });
    const payload = {
      webhookEvent: 'worklog_created',
      worklog: { id: '1', issueId: theirs().body.issue.id, timeSpent: '1h' },
      hookwell: { eventType: 'avi:jira:created:worklog' },
    };
    const preview = async (changes) =>
      (await world.ok('POST', `${web.path}/preview`, { payload, ...changes })).body;
    expect(await preview({ team: null })).toContain(THEIRS);
    expect(await preview({})).not.toContain(THEIRS);
  });

  test("renders no logged event that was not the team's", async () => {
    const { world, jira, tell, hook, ours, theirs, changeTeam } = await withTeams();
    const web = await hook({ events: ['issue', 'worklog'] });
    theirs();
    await tell(jira.logWork('OPS-1', 60), ours({ project: 'ABC' }));
    await changeTeam({ projects: ['WEB'] });
    const rows = await web.log();
    expect(rows).toHaveLength(2);
    for (const { id } of rows)
      expect((await world.api('POST', `${web.path}/preview`, { logId: id })).body.detail).toMatch(
        /the team's projects/,
      );
  });
});
