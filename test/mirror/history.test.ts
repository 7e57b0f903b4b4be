import { gunzipSync } from 'node:zlib';
import { describe, expect, test } from '@jest/globals';
import { DAY, HOUR, isoTime, MINUTE, SECOND } from '../../lib/platform/clock.ts';
import { DEPLOYMENTS } from '../schedules/rig.ts';
import { mirrored } from './rig.ts';

const include = ['history'];

/** Renames an issue to v1, v2 and so on, and gives the ids of those changes. */
const renamed = (jira, id: string, times: number) =>
  Array.from(
    { length: times },
    (_, n) => jira.edit(id, { summary: `v${n + 1}` }).body.changelog.id,
  );

const changesIn = (bodies: any[]) => bodies.flatMap(({ hookwell }) => hookwell.history);
const idsIn = (bodies: any[]) => changesIn(bodies).map(({ id }) => id);
const summariesIn = (bodies: any[]) =>
  changesIn(bodies).flatMap(({ items }) =>
    items.flatMap((item) => (item.field === 'summary' ? item.toString : [])),
  );

describe.each(DEPLOYMENTS)('on %s', (deployment) => {
  const options = { jira: { deployment } };

  test('a past change is sent as the live one was, beside the present state', async () => {
    const { world, jira, hook, backfill } = await mirrored(0, {}, options);
    const [edited, untouched] = jira.populate(2);
    await world.post(jira.edit(edited, { summary: 'First' }, 'Tester'));
    await world.post(jira.edit(edited, { summary: 'Second' }));
    await world.advance(MINUTE);
    const { id, ...status } = await backfill({ include });
    expect(status).toMatchObject({ status: 'done', include, issues: 2, delivered: 2 });

    const [live, ...loaded] = hook.bodies();
    const bodyOf = (issueId: string) => loaded.find(({ issue }) => issue.id === issueId);
    expect(bodyOf(edited)).toMatchObject({
      issue: { fields: { summary: 'Second' } },
      changelog: { items: [] },
      hookwell: {
        backfill: id,
        eventCount: 2,
        history: live.hookwell.history.map((change) => ({
          id: change.id,
          user: { displayName: change.user.displayName },
          items: change.items,
        })),
      },
    });
    expect(bodyOf(untouched).hookwell.history).toEqual([]);
    expect(JSON.stringify(loaded)).not.toMatch(/pastChanges|histories|projectId/);
  });

  test('a live change and a recovered one have the ids that a backfill gives them', async () => {
    const { world, jira, hook, backfill } = await mirrored(1, { reconcileSeconds: 60 }, options);
    const [id] = jira.matching('project = ABC');
    await world.advance(MINUTE);
    await world.post(jira.edit(id, { summary: 'Live' }));
    await world.advance(MINUTE);
    jira.edit(id, { summary: 'Lost' });
    await world.advance(5 * MINUTE);
    const sent = hook.bodies().slice(1);
    expect(sent.map(({ hookwell }) => hookwell.recovered)).toEqual([undefined, true]);
    await backfill({ include });
    expect(idsIn(hook.bodies().slice(-1))).toEqual(idsIn(sent));
  });

  test.each([
    [500, [500]],
    [1101, [500, 500, 101]],
    [2001, [500, 500, 500, 500, 1]],
  ])('%d changes come oldest first, in deliveries of %j', async (count, sizes) => {
    const { jira, hook, backfill } = await mirrored(0, { batch: { size: 2 } }, options);
    const [, id] = jira.populate(3);
    const ids = renamed(jira, id, count);
    expect(await backfill({ include })).toMatchObject({ delivered: 3, waiting: 0 });
    const bodies = hook
      .bodies()
      .flatMap(({ deliveries }) => deliveries)
      .filter(({ issue }) => issue.id === id);
    expect(bodies.map(({ hookwell }) => hookwell.history.length)).toEqual(sizes);
    expect(idsIn(bodies)).toEqual(ids);
  });

  test('`fields` limits the items of past changes', async () => {
    const { jira, hook, backfill } = await mirrored(0, {}, options);
    const [id] = jira.populate(1);
    jira.edit(id, { summary: 'Shown', description: 'SECRET' });
    await backfill({ include });
    expect(summariesIn(hook.bodies())).toEqual(['Shown']);
    expect(JSON.stringify(hook.bodies())).not.toMatch(/SECRET|"project"/);
  });

  test.each([
    [false, ['Open', 'Cleaned', 'Born clean']],
    [true, ['Open', 'SECRET', 'SECRET 2', 'Cleaned', 'SECRET 3', 'Born clean', 'SECRET 4']],
  ])('with includeRestricted %s, the changes are %j', async (includeRestricted, summaries) => {
    const { jira, hook, backfill } = await mirrored(0, { includeRestricted }, options);
    const [once] = jira.populate(1);
    const [born, still] = jira.populate(2, () => ({ security: 'Staff' }));
    jira.edit(once, { summary: 'Open' });
    jira.edit(once, { summary: 'SECRET', security: 'Staff' });
    jira.edit(once, { summary: 'SECRET 2' });
    jira.edit(once, { summary: 'Cleaned', security: null });
    jira.edit(born, { summary: 'SECRET 3' });
    jira.edit(born, { summary: 'Born clean', security: null });
    jira.edit(still, { summary: 'SECRET 4' });
    await backfill({ include });
    const bodies = hook.bodies().toSorted((a, b) => a.issue.id - b.issue.id);
    expect(summariesIn(bodies)).toEqual(summaries);
  });

  test("a team is sent no change that was made in another's project", async () => {
    const { world, jira, hook, backfill } = await mirrored(0, {}, options);
    const [id] = jira.populate(1, () => ({ project: 'OPS' }));
    for (const [summary, next] of [
      ['In OPS', 'ABC'],
      ['In ABC', 'OPS'],
      ['In OPS again', 'ABC'],
    ]) {
      jira.edit(id, { summary });
      jira.move(id, next);
    }
    await world.ok('POST', '/api/teams', { name: 'abc', projects: ['ABC'] });
    await hook.patch({ team: 'abc' });
    await backfill({ include });
    expect(summariesIn(hook.bodies())).toEqual(['In ABC']);
  });

  test('`since` keeps to the issues, changes and comments from then on', async () => {
    const events = ['issue', 'comment'];
    const { world, jira, hook, backfill } = await mirrored(0, { events }, options);
    const [recent, old] = jira.populate(2);
    for (const id of [recent, old]) jira.edit(id, { summary: 'Old' });
    jira.comment(recent, 'Old');
    await world.advance(HOUR);
    const since = isoTime(world.clock.now());
    jira.edit(recent, { summary: 'New' });
    jira.comment(recent, 'New');
    const status = await backfill({ include: ['history', 'comments'], since });
    expect(status).toMatchObject({ since, issues: 1, delivered: 2 });
    expect(summariesIn(hook.bodies())).toEqual(['New']);
    expect(hook.bodies().flatMap(({ comment }) => comment?.body ?? [])).toEqual(['New']);
  });
});

test('changes made while secured are withheld if includeRestricted is turned off while they wait', async () => {
  const { world, jira, hook } = await mirrored(0, { includeRestricted: true });
  const [id] = jira.populate(1, () => ({ security: 'Staff' }));
  for (const summary of ['SECRET', 'Harmless']) jira.edit(id, { summary });
  jira.edit(id, { security: null });
  hook.script = () => ({ status: 504 });
  await world.ok('POST', `${hook.path}/backfill`, { include });
  await world.advance(5 * SECOND);
  expect(hook.requests[0].text).toContain('SECRET');
  await hook.patch({ includeRestricted: false });
  hook.script = () => ({});
  await world.advance(HOUR);
  expect(hook.bodies()).toMatchObject([{ hookwell: { eventCount: 1 } }]);
  expect(hook.accepted[0].text).not.toContain('SECRET');
});

test('history arrives although a newer state went first, and does not bring back the older one', async () => {
  const { world, jira, behaviour, hook, backfill } = await mirrored(0);
  const [id] = jira.populate(1);
  renamed(jira, id, 2);
  behaviour.indexLagMs = HOUR;
  await world.post(jira.edit(id, { summary: 'Live' }));
  await world.advance(MINUTE);
  await backfill({ include });
  const [, loaded] = hook.bodies();
  expect([loaded.issue.fields.summary, summariesIn([loaded])]).toEqual(['Live', ['v1', 'v2']]);
});

test('an issue counts as failed if one part of its history is given up', async () => {
  const { world, jira, hook, backfill, status } = await mirrored(0);
  renamed(jira, jira.populate(2)[0], 501);
  hook.script = ({ body }) => ({ status: body.hookwell.history.length === 500 ? 400 : 200 });
  await world.ok('PATCH', '/api/settings', { retrySeconds: [] });
  await backfill({ include });
  await world.advance(10 * MINUTE);
  expect(hook.accepted).toHaveLength(2);
  expect(await status('backfill')).toMatchObject({ delivered: 1, failed: 1, waiting: 0 });
});

test.each([
  ['a part is stored', 'events', 2],
  ['the lane is claimed', 'lanes', 1],
  ['the first part has been sent', 'logs', 1],
])(
  'after a crash once %s, each part still arrives in order, under one id',
  async (_when, table, nth) => {
    const { world, jira, hook, backfill } = await mirrored(
      0,
      {},
      { jira: { deployment: 'datacenter' } },
    );
    const ids = renamed(jira, jira.populate(1)[0], 1001);
    let writes = 0;
    world.faults.call = ({ operation, input }) =>
      operation === 'PutItem' && input.TableName === table && ++writes === nth
        ? { crash: 'after' }
        : undefined;
    await backfill({ include });
    await world.advance(5 * MINUTE);
    expect(world.invocations.filter(({ death }) => death)).toHaveLength(1);
    const byId = new Map(hook.bodies().map((body) => [body.hookwell.deliveryId, body]));
    expect(idsIn([...byId.values()])).toEqual(ids);
  },
);

test('long changes go in more deliveries than their number calls for', async () => {
  const { jira, hook, backfill } = await mirrored(0, { fields: ['description'] });
  const [id] = jira.populate(1);
  for (let n = 10; n < 50; n++) jira.edit(id, { description: String(n).repeat(15_000) });
  expect(await backfill({ include })).toMatchObject({ delivered: 1 });
  expect([hook.accepted.length, changesIn(hook.bodies()).length]).toEqual([2, 40]);
});

test('an issue whose history Jira leaves out is not sent as one that has none', async () => {
  const { world, jira, hook, status } = await mirrored(0);
  const [omitted, deleted] = jira.populate(2);
  for (const id of [omitted, deleted]) renamed(jira, id, 41);
  world.faults.call = ({ input }) => {
    if (!input.url?.includes('/rest/')) return;
    const isBulk = input.url.endsWith('/changelog/bulkfetch');
    if (isBulk && jira.issue(deleted)) jira.delete(deleted);
    jira.behaviour.hidden = new Set(isBulk ? [omitted] : []);
  };
  await world.ok('POST', `${hook.path}/backfill`, { include });
  await world.advance(10 * SECOND);
  expect((await status('backfill')).error).toContain('left out the history of ABC-1');
  expect(hook.requests).toEqual([]);

  world.faults.call = undefined;
  jira.behaviour.hidden.clear();
  await world.advance(5 * MINUTE);
  expect(hook.bodies()).toMatchObject([{ issue: { id: omitted }, hookwell: { eventCount: 41 } }]);
});

test("a deleted comment's text is sent only with includeRestricted", async () => {
  for (const includeRestricted of [false, true]) {
    const { jira, hook, backfill } = await mirrored(0, { fields: undefined, includeRestricted });
    const [id] = jira.populate(1);
    jira.deleteComment(id, jira.comment(id, 'A password').commentId);
    await backfill({ include });
    expect(hook.accepted[0].text.includes('A password')).toBe(includeRestricted);
  }
});

test.each([
  [{}, { since: 'last week' }, 'since: must be an ISO 8601 time'],
  [{}, { since: isoTime(Date.UTC(2027, 2, 1) + 2 * DAY) }, 'since: must be in the past'],
  [{ events: ['comment'] }, { include: ['comments', 'history'] }, 'must include issue updates'],
  [{ preset: 'slack' }, { include }, "cannot show an issue's history"],
])('a webhook with %j refuses %j', async (definition, request, cause) => {
  const { world, hook } = await mirrored(0, definition);
  const { status, body } = await world.api('POST', `${hook.path}/backfill`, request);
  expect([status, body.detail]).toEqual([400, expect.stringContaining(cause)]);
});

describe('a mirror in a bucket', () => {
  const s3 = { bucket: 'warehouse' };
  const inBucket = {
    mirror: true,
    jql: 'status = Done',
    url: undefined,
    s3,
    batch: { size: 100, waitSeconds: 1 },
    fields: ['summary', 'status'],
  };

  async function withBucket(definition = {}) {
    const rig = await mirrored(0, { ...inBucket, ...definition });
    const { world, jira } = rig;
    const lines = () =>
      [...world.aws.blobs].flatMap(([path, bytes]) =>
        path.endsWith('.json.gz') ? gunzipSync(bytes).toString().trim().split('\n') : [],
      );
    async function tell(event) {
      await world.post(event);
      await world.advance(3 * MINUTE);
    }
    const summaries = () => summariesIn(lines().map((line) => JSON.parse(line)));
    return { ...rig, id: jira.populate(1, () => ({ status: 'To Do' }))[0], tell, lines, summaries };
  }

  test('is sent the history of an issue that an edit brings in, each time that it enters', async () => {
    const { jira, id, tell, lines, summaries, verify } = await withBucket();
    renamed(jira, id, 2);
    await tell(jira.edit(id, { status: 'Done' }));
    expect(summaries()).toEqual(['v1', 'v2']);
    await tell(jira.edit(id, { summary: 'Inside' }));
    expect([await verify(), lines().length]).toMatchObject([{ clean: true }, 3]);

    await tell(jira.edit(id, { status: 'To Do' }));
    await tell(jira.edit(id, { summary: 'Outside' }));
    await tell(jira.edit(id, { status: 'Done' }));
    expect(summaries().slice(3)).toEqual(['v1', 'v2', 'Inside', 'Outside']);
  });

  test('is sent an issue that is created inside it only once', async () => {
    const { jira, tell, lines, verify } = await withBucket();
    const created = jira.create({ status: 'Done' });
    await tell(created);
    await tell(jira.edit(created.issueId, { summary: 'Edited' }));
    expect([await verify(), lines().length]).toMatchObject([{ clean: true }, 2]);
  });

  test('is not clean while it lacks a history, even if no repair was requested', async () => {
    const { world, jira, id, summaries, verify } = await withBucket();
    renamed(jira, id, 1);
    await world.post(jira.edit(id, { status: 'Done' }));
    await world.advance(30 * SECOND);
    expect(summaries()).toEqual([]);
    expect(await verify()).toMatchObject({ missing: 1, unrepaired: 0, clean: false });
    await world.advance(5 * MINUTE);
    expect(summaries()).toEqual(['v1']);
  });
});
