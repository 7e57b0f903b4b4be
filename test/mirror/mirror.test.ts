// What `mirror: true` does by itself, and what no other webhook does.
import { describe, expect, test } from '@jest/globals';
import { DAY, HOUR, MINUTE, SECOND } from '../../lib/platform/clock.ts';
import { connectedWorld } from '../schedules/rig.ts';
import { addSite } from '../support/world/sites.ts';
import { mirrored } from './rig.ts';

const mirror = { mirror: true };
const idsAt = ({ accepted }) => accepted.map(({ body }) => body.issue.id).toSorted();

describe('a mirror loads the existing issues', () => {
  test('once, however often it is saved', async () => {
    const { world, hook, ids, status, verify } = await mirrored(5, mirror);
    await hook.patch({ ratePerSecond: 50, name: 'Renamed' });
    await world.connectJira();
    await world.advance(MINUTE);
    expect(await status('backfill')).toMatchObject({ status: 'done', delivered: 5 });
    expect(await verify()).toMatchObject({ clean: true, checked: 5 });
    expect(idsAt(hook)).toEqual(ids);
  });

  test('when a connection appears', async () => {
    const { world, hook, ids } = await mirrored(3, { ...mirror, enabled: false });
    await world.ok('DELETE', '/api/jira');
    await hook.patch({ enabled: true });
    await world.advance(MINUTE);
    expect(hook.requests).toEqual([]);
    await world.connectJira();
    await world.advance(10 * SECOND);
    expect(idsAt(hook)).toEqual(ids);
  });

  test('when it is enabled', async () => {
    const { world, hook, ids } = await mirrored(3, { ...mirror, enabled: false });
    expect((await world.api('GET', `${hook.path}/backfill`)).status).toBe(404);
    await hook.patch({ enabled: true });
    await world.advance(10 * SECOND);
    expect(idsAt(hook)).toEqual(ids);
  });

  test.each([{ fields: ['summary', 'status'] }, { template: '{"issue":{"id":"{{issue.id}}"}}' }])(
    'again after the edit %j',
    async (edit) => {
      const { world, hook, ids, verify } = await mirrored(3, mirror);
      hook.accepted.length = 0;
      await hook.patch(edit);
      await world.advance(MINUTE);
      expect(await verify()).toMatchObject({ clean: true });
      expect(idsAt(hook)).toEqual(ids);
    },
  );

  test('in their last form, if several loads wait together', async () => {
    const { world, hook, ids } = await mirrored(8, mirror);
    hook.script = () => ({ status: 503 });
    for (const fields of [['summary', 'priority'], null]) {
      await hook.patch({ fields });
      await world.advance(10 * SECOND);
    }
    hook.script = () => ({});
    await world.advance(2 * MINUTE);
    const lastOf = (id) => hook.accepted.findLast(({ body }) => body.issue.id === id).body.issue;
    expect(ids.filter((id) => !lastOf(id).fields.status)).toEqual([]);
    expect(hook.accepted.length).toBeGreaterThanOrEqual(2 * ids.length);
  });

  test('into a new destination, even in the middle of a load, and a verification waits for that', async () => {
    const { world, jira, behaviour, hook, verify } = await mirrored(0, mirror);
    const ids = jira.populate(12);
    Object.assign(behaviour, { pageSizes: [3], latencyMs: 4 * SECOND });
    const [second, third] = [world.receiver(), world.receiver()];
    await hook.patch({ url: second.url });
    while (second.accepted.length === 0) await world.advance(SECOND);
    await hook.patch({ url: third.url });
    expect(await verify()).toMatchObject({ clean: true, checked: 12 });
    expect([...new Set(idsAt(third))]).toEqual(ids);
  });

  test('from another site', async () => {
    const { world, hook, verify } = await mirrored(2, mirror);
    const second = await addSite(world, 'second');
    const ids = second.jira.populate(3);
    hook.accepted.length = 0;
    await hook.patch({ site: 'second' });
    await world.advance(MINUTE);
    expect(await verify()).toMatchObject({ clean: true, checked: 3 });
    expect(idsAt(hook)).toEqual(ids);
  });

  test("after an admin's narrower backfill has ended", async () => {
    const { world, jira, behaviour, hook, rows, truth } = await mirrored(0);
    jira.populate(6, (n) => ({ project: n < 3 ? 'ABC' : 'OPS' }));
    behaviour.latencyMs = 5 * SECOND;
    await world.ok('POST', `${hook.path}/backfill`, { jql: 'project = OPS' });
    await hook.patch(mirror);
    await world.advance(3 * MINUTE);
    expect(rows()).toEqual(truth());
  });

  test('and an admin who asks for the same backfill is given the one that is running', async () => {
    const { world, jira, behaviour, hook, status } = await mirrored(0);
    const ids = jira.populate(3);
    behaviour.latencyMs = 5 * SECOND;
    await hook.patch(mirror);
    const { id } = await status('backfill');
    expect(await world.ok('POST', `${hook.path}/backfill`)).toMatchObject({ id });
    await world.advance(2 * MINUTE);
    expect(idsAt(hook)).toEqual(ids);
  });
});

test('turning mirror off stops its load and its verification', async () => {
  const { world, jira, behaviour, hook, status } = await mirrored(0);
  jira.populate(30);
  Object.assign(behaviour, { pageSizes: [3], latencyMs: 4 * SECOND });
  await hook.patch(mirror);
  while (hook.accepted.length === 0) await world.advance(SECOND);
  await hook.patch({ mirror: false });
  await world.advance(5 * MINUTE);
  expect(hook.accepted.length).toBeLessThan(10);
  expect(await status('backfill')).toMatchObject({ status: 'cancelled' });
  expect((await world.api('GET', `${hook.path}/verify`)).status).toBe(404);
});

describe('old issues that wait behind a rate limit', () => {
  async function loading(start: (rig) => Promise<unknown>, definition = {}) {
    const rig = await mirrored(0, { ratePerSecond: 0.1, ...definition });
    const ids = rig.jira.populate(20);
    await rig.world.advance(20 * MINUTE);
    await start(rig);
    await rig.world.advance(30 * SECOND);
    const sent = rig.hook.accepted.length;
    expect(sent).toBeGreaterThan(0);
    const waiting = ids.filter((id) => !(id in rig.rows()));
    /** The issues that arrive from now on, leaving out a request that is in flight. */
    async function sentLater() {
      await rig.world.advance(15 * MINUTE);
      return Object.keys(rig.rows()).filter((id) => waiting.slice(1).includes(id));
    }
    return { ...rig, last: waiting.at(-1) as string, sentLater };
  }
  const backfill = ({ world, hook }) => world.ok('POST', `${hook.path}/backfill`, {});

  test('are skipped when mirror is turned off, but a live edit is sent', async () => {
    const { world, jira, hook, last, sentLater } = await loading((rig) => rig.hook.patch(mirror));
    await hook.patch({ mirror: false });
    await world.post(jira.edit(last, { summary: 'Live' }));
    expect(await sentLater()).toEqual([last]);
    expect((await hook.log('skipped')).map(({ code }) => code)).toContain('cancelled');
  });

  test('are skipped when their backfill is cancelled, even if a narrower one follows', async () => {
    const { world, hook, last, sentLater } = await loading(backfill);
    await world.ok('DELETE', `${hook.path}/backfill`);
    await world.ok('POST', `${hook.path}/backfill`, { jql: `id = ${last}` });
    expect(await sentLater()).toEqual([last]);
  });

  test('do not hide a lost edit from reconciliation when they are skipped', async () => {
    const { world, jira, hook } = await mirrored(0, { ratePerSecond: 0.1 });
    const ids = jira.populate(20);
    await world.advance(20 * MINUTE);
    await hook.patch({ reconcileSeconds: 300 });
    await world.advance(MINUTE);
    jira.edit(ids[19], { summary: 'Lost' });
    await backfill({ world, hook });
    await world.advance(15 * SECOND);
    await world.ok('DELETE', `${hook.path}/backfill`);
    await world.advance(15 * MINUTE);
    expect(hook.accepted.length).toBeLessThan(6);
    expect(hook.bodies().at(-1).issue.fields.summary).toBe('Lost');
  });
});

test('a mirror needs no other option to find lost edits and to send leave notices', async () => {
  const jql = 'status != Done';
  const definition = { ...mirror, notifyOnLeave: undefined, jql };
  const { world, jira, ids, rows, truth } = await mirrored(3, definition);
  jira.edit(ids[0], { summary: 'Lost' });
  jira.edit(ids[1], { status: 'Done' });
  await world.advance(11 * MINUTE);
  expect(rows()).toEqual(truth(jql));
});

test('a pager is sent no old issue when its jql is narrowed, a project is archived or a day passes', async () => {
  const world = await connectedWorld();
  const { jira } = world;
  jira.populate(60);
  await world.advance(MINUTE);
  const hook = await world.webhook({
    notifyOnLeave: true,
    template: '{"page":"{{issue.key}}"}',
    reconcileSeconds: 43_200,
  });
  world.faults.carry = (cargo) => (cargo === 'sweep' ? [] : undefined);
  await hook.patch({ jql: 'project = ABC' });
  await hook.patch({ url: `${hook.url}?again`, fields: ['summary', 'status'] });
  await world.postEvent(jira.archiveProject('WEB'));
  await world.advance(DAY + HOUR);
  expect(hook.requests).toEqual([]);
  expect((await world.api('GET', `${hook.path}/verify`)).status).toBe(404);
});

describe('includeRestricted', () => {
  async function withSecured(count: number, definition: object) {
    const rig = await mirrored(2, { ...definition, includeRestricted: true });
    const secured = rig.jira.populate(count, () => ({ security: 'Staff' }));
    await rig.backfill();
    return { ...rig, secured };
  }

  test('turned off removes every secured issue, unconfirmed and with Jira down; turned on, it brings them back', async () => {
    const { world, behaviour, hook, ids, secured, rows, truth, leaves, verify } = await withSecured(
      25,
      mirror,
    );
    behaviour.outage = 503;
    await hook.patch({ includeRestricted: false });
    await world.advance(MINUTE);
    expect(leaves()).toEqual(Object.fromEntries(secured.map((id) => [id, 'restricted'])));
    expect(Object.keys(rows())).toEqual(ids);
    behaviour.outage = undefined;
    expect(await verify()).toMatchObject({ clean: true });

    await hook.patch({ includeRestricted: true });
    await world.advance(MINUTE);
    expect(rows()).toEqual(truth());
  });

  test('turned off, it leaves no removals for an admin to confirm', async () => {
    const { world, hook, status } = await withSecured(25, { ...mirror, ratePerSecond: 1000 });
    // The search for secured issues is slow.
    let queries = 0;
    world.faults.call = ({ operation, input }) =>
      operation === 'Query' && /lanes/i.test(input.TableName) && ++queries === 1
        ? { delayMs: 20 * SECOND }
        : undefined;
    await hook.patch({ includeRestricted: false });
    await world.advance(2 * MINUTE);
    expect(queries).toBeGreaterThan(1);
    expect(await status('verify')).toMatchObject({ trigger: 'edit', status: 'done', extra: 0 });
  });

  test('turned off, a verification removes a secured issue that the token can no longer see', async () => {
    const { behaviour, hook, secured, leaves, verify } = await withSecured(1, {});
    behaviour.hidden.add(secured[0]);
    await hook.patch({ includeRestricted: false });
    expect(await verify()).toMatchObject({ extra: 1, hidden: 0, unrepaired: 0 });
    expect(leaves()).toEqual({ [secured[0]]: 'restricted' });
  });

  test('turned off and on, only an issue with a restricted comment in it is sent again', async () => {
    const definition = { ...mirror, fields: ['summary', 'comment'], includeRestricted: true };
    const { world, jira, hook, ids, backfill } = await mirrored(2, definition);
    jira.comment(ids[0], 'For staff', { role: 'Administrators' });
    await backfill();
    for (const includeRestricted of [false, true]) {
      hook.accepted.length = 0;
      await hook.patch({ includeRestricted });
      await world.advance(MINUTE);
      expect(idsAt(hook)).toEqual([ids[0]]);
      expect(hook.accepted[0].text.includes('For staff')).toBe(includeRestricted);
    }
  });
});
