import { describe, expect, test } from '@jest/globals';
import { MINUTE, SECOND } from '../../lib/platform/clock.ts';
import { connectedWorld, DEPLOYMENTS, type Hook } from '../schedules/rig.ts';
import { createWorld, type WorldOptions } from '../support/world/world.ts';

const idsOf = (hook: Hook) =>
  hook
    .bodies()
    .map(({ issue }) => issue.id)
    .sort();

/** A webhook over issues that were made a second apart, which Jira lists five to a page. */
async function prepared(issues: number, definition: object = {}, options?: WorldOptions) {
  const world = await connectedWorld(options);
  const ids: string[] = [];
  for (let n = 0; n < issues; n++) {
    ids.push(world.jira.create().issueId);
    await world.advance(SECOND);
  }
  const { behaviour } = world.jira;
  behaviour.pageSizes = [5];
  const hook = await world.webhook(definition);
  const backfill = (method: string) => world.api(method, `${hook.path}/backfill`);
  const progress = async () => (await backfill('GET')).body;
  return { world, jira: world.jira, behaviour, hook, ids, backfill, progress };
}

describe.each(DEPLOYMENTS)('on %s', (deployment) => {
  const options = { jira: { deployment } };

  test('every match is sent as an update, with the fields of a webhook, and again on a second backfill', async () => {
    const { world, jira, hook, ids, backfill, progress } = await prepared(
      12,
      { jql: 'project = ABC ORDER BY updated' },
      options,
    );
    jira.create({ project: 'OPS' });
    expect(await backfill('POST')).toMatchObject({
      status: 202,
      body: { status: 'running', issues: 0 },
    });
    await world.advance(MINUTE);
    expect(idsOf(hook)).toEqual(ids);
    expect(hook.bodies().find(({ issue }) => issue.id === ids[0])).toMatchObject({
      webhookEvent: 'jira:issue_updated',
      issue: jira.issue(ids[0]),
      hookwell: { eventType: 'avi:jira:updated:issue', sequence: expect.any(Number) },
    });
    expect(await progress()).toEqual({
      id: hook.bodies()[0].hookwell.backfill,
      status: 'done',
      issues: 12,
      total: 12,
      delivered: 12,
      waiting: 0,
      failed: 0,
      skipped: 0,
      startedAt: expect.any(String),
      finishedAt: expect.any(String),
    });
    await backfill('POST');
    await world.advance(MINUTE);
    expect(idsOf(hook)).toEqual([...ids, ...ids].sort());
  });

  test('with no jql it covers all issues, shows an outage and goes on after it', async () => {
    const { world, behaviour, hook, ids, backfill, progress } = await prepared(22, {}, options);
    behaviour.latencyMs = 2 * SECOND;
    await backfill('POST');
    await world.advance(7 * SECOND);
    behaviour.outage = 503;
    await world.advance(5 * MINUTE);
    expect(await progress()).toMatchObject({
      status: 'running',
      issues: hook.accepted.length,
      total: 22,
      error: expect.stringMatching(/503/),
    });
    behaviour.outage = undefined;
    await world.advance(2 * MINUTE);
    expect(idsOf(hook)).toEqual(ids);
    expect(await progress()).not.toHaveProperty('error');
  });

  test('issues that leave the list meanwhile make it skip no other', async () => {
    const { world, jira, behaviour, hook, ids, backfill } = await prepared(30, {}, options);
    behaviour.latencyMs = 20 * SECOND;
    await backfill('POST');
    while (hook.accepted.length < 8) await world.advance(10 * SECOND);
    for (const id of ids.slice(0, 8)) jira.delete(id);
    await world.advance(10 * MINUTE);
    expect(idsOf(hook)).toEqual(ids);
  });
});

test('crashes lose no issue, and repeat none under a new id', async () => {
  const { world, hook, ids, backfill, progress } = await prepared(20);
  let calls = 0;
  world.faults.call = (call) =>
    call.function === 'batch' && ++calls % 47 === 0 ? { crash: 'after' } : undefined;
  await backfill('POST');
  await world.advance(30 * MINUTE);
  expect(world.invocations.filter(({ death }) => death).length).toBeGreaterThan(1);
  const deliveries = new Map(
    hook.bodies().map(({ hookwell }) => [hookwell.deliveryId, hookwell.elementId]),
  );
  expect([...deliveries.values()].sort()).toEqual(ids);
  expect(await progress()).toMatchObject({ status: 'done', issues: 20, delivered: 20 });
});

test('page tokens that repeat do not stop it', async () => {
  const { world, behaviour, hook, ids, backfill, progress } = await prepared(22);
  behaviour.repeatsToken = true;
  await backfill('POST');
  await world.advance(2 * MINUTE);
  expect(idsOf(hook)).toEqual(ids);
  expect(await progress()).toMatchObject({ status: 'done', issues: 22, delivered: 22 });
});

const troublesOf = async (world) =>
  (await world.ok('GET', '/api/overview')).attention.filter(({ about }) => about === 'webhook');

test.each(['POST', 'DELETE'])(
  'a query that Jira rejects fails it, which is a trouble until the next %s',
  async (method) => {
    const { world, behaviour, hook, backfill, progress } = await prepared(2);
    const onCall = await world.webhook({ events: ['hookwell:job.failing'], immediate: true });
    behaviour.outage = 400;
    await backfill('POST');
    await world.advance(2 * MINUTE);
    const error = expect.stringMatching(/rejected/);
    expect(await progress()).toMatchObject({ status: 'failed', error });
    expect(await hook.log()).toMatchObject([{ status: 'failed', eventType: 'hookwell:backfill' }]);
    expect(await troublesOf(world)).toMatchObject([
      { code: 'backfill-failed', id: hook.id, cause: error },
    ]);
    expect(onCall.bodies()).toMatchObject([{ data: { code: 'backfill-failed' } }]);
    behaviour.outage = undefined;
    await backfill(method);
    await world.advance(MINUTE);
    expect(await troublesOf(world)).toEqual([]);
  },
);

test.each(['backfill', 'verify'])(
  'a %s that waits for Jira is a trouble while it waits',
  async (job) => {
    const { world, behaviour, hook } = await prepared(2);
    behaviour.outage = 503;
    await world.ok('POST', `${hook.path}/${job}`);
    await world.advance(10 * MINUTE);
    const cause = expect.stringMatching(/503/);
    expect(await troublesOf(world)).toMatchObject([{ code: 'waiting-for-jira', cause }]);
    expect((await hook.view()).health).toMatchObject({
      state: 'waiting-for-jira',
      jiraError: cause,
    });
    expect(await hook.log('failed')).toHaveLength(1);
    behaviour.outage = undefined;
    await world.advance(2 * MINUTE);
    expect([hook.accepted.length, await troublesOf(world)]).toEqual([2, []]);
  },
);

test('what a stale index shows never overwrites a newer state, or brings back a deleted issue', async () => {
  const { world, jira, behaviour, hook, ids, backfill } = await prepared(2, { immediate: true });
  behaviour.indexLagMs = 10 * MINUTE;
  await world.post(jira.edit(ids[0], { summary: 'Newer' }));
  await world.post(jira.delete(ids[1]));
  await world.advance(5 * SECOND);
  await backfill('POST');
  await world.advance(MINUTE);
  expect(hook.bodies().slice(2)).toMatchObject([
    { issue: { id: ids[0], fields: { summary: 'Newer' } } },
  ]);
});

test('it keeps to the rate, holds a small backlog, and lets a live event through', async () => {
  const { world, jira, behaviour, hook, backfill, progress } = await prepared(0, {
    ratePerSecond: 5,
    immediate: true,
    fields: ['summary'],
  });
  behaviour.pageSizes = [50];
  jira.populate(400);
  await backfill('POST');
  await world.advance(5 * SECOND);
  const live = jira.create();
  await world.post(live);
  await world.advance(35 * SECOND);
  expect((await hook.view()).backlog).toBeLessThanOrEqual(160);
  expect(idsOf(hook)).toContain(live.issueId);
  while ((await progress()).status === 'running') await world.advance(SECOND);
  expect(new Set(idsOf(hook)).size).toBe(401);
  const gaps = hook.requests.slice(1).map(({ at }, index) => at - hook.requests[index].at);
  expect(Math.min(...gaps)).toBeGreaterThanOrEqual(190);
});

test('only one runs at a time, and a cancelled one sends no more', async () => {
  const { world, behaviour, hook, backfill, progress } = await prepared(20);
  behaviour.latencyMs = 10 * SECOND;
  await backfill('POST');
  expect((await backfill('POST')).status).toBe(409);
  await world.advance(25 * SECOND);
  expect((await backfill('DELETE')).body).toMatchObject({ status: 'cancelled', issues: 5 });
  await world.advance(5 * MINUTE);
  expect([hook.accepted.length, (await progress()).status]).toEqual([5, 'cancelled']);
  await backfill('POST');
  await world.advance(5 * MINUTE);
  expect(hook.accepted).toHaveLength(25);
  expect((await backfill('DELETE')).status).toBe(409);
});

test('a filter that is changed meanwhile is followed', async () => {
  const { world, jira, behaviour, hook, ids, backfill } = await prepared(20, {
    jql: 'project = ABC',
  });
  const { issueId } = jira.create({ project: 'OPS' });
  behaviour.latencyMs = 10 * SECOND;
  await backfill('POST');
  await world.advance(25 * SECOND);
  behaviour.latencyMs = 0;
  await hook.patch({ jql: 'project = OPS' });
  await world.advance(2 * MINUTE);
  expect(idsOf(hook)).toEqual([...ids.slice(0, 5), issueId]);
});

test('it is refused, with the cause, where it cannot apply', async () => {
  const world = await createWorld();
  const start = async (definition) => {
    const { status, body } = await world.api(
      'POST',
      `/api/webhooks/${(await world.webhook(definition)).id}/backfill`,
    );
    return `${status} ${body.detail}`;
  };
  expect(await start({})).toMatch(/^400 .*needs a Jira connection/);
  await world.connectJira();
  expect(await start({ events: ['comment'] })).toMatch(/^400 events: must include issue updates/);
  expect(await start({ jql: 'project = ABC', schedule: { cron: '0 0 9 * * ?' } })).toMatch(
    /^400 schedule:/,
  );
  expect(
    (await world.api('GET', `/api/webhooks/${(await world.webhook()).id}/backfill`)).status,
  ).toBe(404);
});

describe('with several pages on their way', () => {
  async function slowly(issues: number, definition: object) {
    const world = await connectedWorld();
    world.jira.populate(issues);
    world.jira.behaviour.pageSizes = [10];
    const hook = await world.webhook({ fields: ['summary'], ...definition }, () => ({
      afterMs: SECOND,
    }));
    const path = `${hook.path}/backfill`;
    await world.ok('POST', path);
    const mostAtOnce = () =>
      Math.max(
        ...hook.requests.map(
          ({ at }) => hook.requests.filter((other) => other.at <= at && at < other.endedAt).length,
        ),
      );
    const itemCount = () => hook.bodies().flatMap((body) => body.deliveries ?? body).length;
    return { world, path, mostAtOnce, itemCount };
  }

  test.each([
    ['32 requests', {}, 32],
    ['4 batches', { batch: { size: 10 } }, 4],
  ])('the receiver has %s at once, and no more', async (_name, definition, most) => {
    const { world, path, mostAtOnce, itemCount } = await slowly(80, definition);
    await world.advance(MINUTE);
    expect([mostAtOnce(), itemCount()]).toEqual([most, 80]);
    expect(await world.ok('GET', path)).toMatchObject({ status: 'done', delivered: 80 });
  });

  test('a cancel counts all that was sent, though batches and pages end in different places', async () => {
    const { world, path, itemCount } = await slowly(200, { batch: { size: 7 } });
    world.jira.behaviour.latencyMs = SECOND;
    await world.advance(6 * SECOND);
    await world.ok('DELETE', path);
    await world.advance(MINUTE);
    expect(itemCount()).toBeGreaterThan(0);
    expect(itemCount()).toBeLessThan(70);
    expect(await world.ok('GET', path)).toMatchObject({
      status: 'cancelled',
      delivered: itemCount(),
    });
  });
});
