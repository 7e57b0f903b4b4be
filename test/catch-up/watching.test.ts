// What catch-up costs, and what it tells an admin.
import { expect, test } from '@jest/globals';
import { HOUR, MINUTE, SECOND } from '../../lib/platform/clock.ts';
import { catchingUp, eventsAt } from './rig.ts';

const RECOVERED = { eventType: 'hookwell:jira.recovered', elementId: 'default' };

const codesOf = async (world: Awaited<ReturnType<typeof catchingUp>>) =>
  (await world.troubles()).map(({ code }) => code);

test('a pass that finds nothing is one search, and an issue is read once', async () => {
  const world = await catchingUp();
  await world.webhook({ events: ['issue', 'comment', 'worklog'] });
  await world.advance(10 * MINUTE + SECOND);
  expect(world.jira.calls.map(({ path }) => path)).toEqual(
    Array(10).fill('/rest/api/2/search/jql'),
  );
  await world.send(world.jira.create());
  await world.advance(HOUR);
  expect(world.jira.calls.length - world.searches().length).toBe(1);
  expect(Date.parse((await world.status()).through)).toBeGreaterThan(
    world.clock.now() - 2 * MINUTE,
  );
});

test('its calls to Jira do not grow with the webhooks', async () => {
  async function countCalls(webhooks: number) {
    const world = await catchingUp({}, { catchUpSeconds: 0 });
    const hooks = [];
    for (let n = 0; n < webhooks; n++)
      hooks.push(
        await world.webhook({
          events: ['issue', 'comment'],
          jql: `labels IN (EMPTY, team${n})`,
        }),
      );
    await world.ok('PATCH', '/api/jira', { catchUpSeconds: 60 });
    world.jira.calls.length = 0;
    for (const id of world.jira.populate(5)) world.jira.comment(id, 'hello');
    await world.advance(5.5 * MINUTE);
    expect(hooks.map(({ accepted }) => accepted.length)).toEqual(hooks.map(() => 10));
    return world.jira.calls.length;
  }
  expect(await countCalls(8)).toBe(await countCalls(1));
});

test('a prompt webhook costs no write for catch-up', async () => {
  const world = await catchingUp();
  await world.webhook();
  await world.send(world.jira.create());
  await world.advance(10 * MINUTE);
  expect((await world.items('events')).filter(({ pk }) => pk.startsWith('claims'))).toEqual([]);
});

test('an issue that is edited without pause is still caught up on', async () => {
  const world = await catchingUp();
  const hook = await world.webhook({ immediate: true });
  const { issueId } = await world.send(world.jira.create());
  world.jira.edit(issueId, { summary: 'lost' });
  for (let n = 0; n < 15; n++)
    await world.send(await world.later(() => world.jira.edit(issueId, { storyPoints: n })));
  expect(eventsAt(hook)).toContain('summary=lost');
});

test('with polling alone, an edit waits for no webhook', async () => {
  const world = await catchingUp({}, { catchUpSeconds: 15 });
  const hook = await world.webhook({ immediate: true });
  const { issueId } = world.jira.create();
  for (let n = 1; n <= 10; n++) {
    await world.later(() => world.jira.edit(issueId, { storyPoints: n }), 1300);
    await world.advance(16 * SECOND);
    expect(eventsAt(hook)).toHaveLength(n + 1);
  }
  await world.advance(HOUR);
  expect(await codesOf(world)).toEqual([]);
});

test("when Jira's webhook stops, deliveries go on, and that is a trouble until one arrives", async () => {
  const world = await catchingUp();
  const [hook, onCall] = [await world.webhook(), await world.webhook({ events: ['hookwell'] })];
  await world.send(world.jira.create());
  for (let n = 0; n < 3; n++) await world.later(() => world.jira.create(), MINUTE);
  await world.advance(10 * MINUTE);
  expect(hook.accepted).toHaveLength(4);
  expect(await world.troubles()).toMatchObject([
    { code: 'jira-silent', id: 'default', cause: expect.stringMatching(/3 later events/) },
  ]);
  expect(onCall.bodies()).toMatchObject([
    { eventType: 'hookwell:jira.silent', data: { code: 'jira-silent' } },
  ]);
  await world.send(world.jira.create());
  expect(await codesOf(world)).toEqual([]);
  await world.advance(10 * MINUTE);
  expect(onCall.bodies().slice(1)).toMatchObject([RECOVERED]);
});

test('one lost webhook among others is no trouble', async () => {
  const world = await catchingUp();
  await world.webhook();
  await world.send(world.jira.create());
  await world.later(() => world.jira.create());
  await world.send(await world.later(() => world.jira.create()));
  await world.advance(HOUR);
  expect([await codesOf(world), (await world.status()).recovered]).toEqual([[], 1]);
  await world.advance(24 * HOUR);
  expect((await world.status()).recovered).toBe(0);
});

test.each([
  ['is down', { outage: 503 }, { outage: undefined }],
  [
    'no longer knows a name in the jql',
    { unknownNames: new Set(['medium']) },
    { unknownNames: new Set() },
  ],
])('while Jira %s, that is a trouble, and nothing is skipped', async (_what, broken, mended) => {
  const world = await catchingUp({}, { jql: 'priority = Medium' });
  const [hook, onCall] = [await world.webhook(), await world.webhook({ events: ['hookwell'] })];
  Object.assign(world.jira.behaviour, broken);
  const lostAt = world.clock.now();
  world.jira.create();
  await world.advance(3 * HOUR);
  expect(await codesOf(world)).toEqual(['catch-up-failing']);
  expect(onCall.bodies()).toMatchObject([{ data: { code: 'catch-up-failing' } }]);
  expect(Date.parse((await world.status()).through)).toBeLessThanOrEqual(lostAt);
  Object.assign(world.jira.behaviour, mended);
  await world.advance(3 * MINUTE);
  expect([eventsAt(hook), await codesOf(world)]).toEqual([['jira:issue_created'], []]);
  await world.advance(10 * MINUTE);
  expect(onCall.bodies().slice(1)).toMatchObject([RECOVERED]);
});

test('a revoked token is two troubles, and one recovery after both', async () => {
  const world = await catchingUp();
  await world.webhook();
  const onCall = await world.webhook({ events: ['hookwell'] });
  world.jira.behaviour.tokenRevoked = true;
  await world.advance(HOUR);
  expect(
    onCall
      .bodies()
      .map(({ data }) => data.code)
      .sort(),
  ).toEqual(['catch-up-failing', 'jira-refused']);
  world.jira.behaviour.tokenRevoked = false;
  for (let n = 0; n < 60 && onCall.accepted.length === 2; n++) await world.advance(10 * SECOND);
  expect(await codesOf(world)).toEqual([]);
  await world.advance(HOUR);
  expect(onCall.bodies().slice(2)).toMatchObject([RECOVERED]);
});

test('a pass that cannot keep up is a trouble, and nothing is skipped', async () => {
  const world = await catchingUp();
  const [hook, onCall] = [await world.webhook(), await world.webhook({ events: ['hookwell'] })];
  world.jira.populate(30);
  Object.assign(world.jira.behaviour, { pageSizes: [1], latencyMs: 25 * SECOND });
  await world.advance(15 * MINUTE);
  expect(await codesOf(world)).toEqual(['catch-up-behind']);
  Object.assign(world.jira.behaviour, { pageSizes: [100], latencyMs: 0 });
  await world.advance(15 * MINUTE);
  expect(onCall.bodies()).toMatchObject([{ data: { code: 'catch-up-behind' } }, RECOVERED]);
  expect([hook.accepted.length, await codesOf(world)]).toEqual([30, []]);
});

test('a few lost webhooks among many that arrive are not taken for silence', async () => {
  const world = await catchingUp();
  const hook = await world.webhook();
  for (let n = 0; n < 6; n++)
    await world.send(await world.later(() => world.jira.create(), SECOND));
  for (let n = 0; n < 3; n++) await world.later(() => world.jira.create(), SECOND);
  await world.send(await world.later(() => world.jira.create(), SECOND));
  await world.advance(10 * MINUTE);
  expect(hook.accepted).toHaveLength(10);
  expect(await codesOf(world)).toEqual([]);
});

test('its progress is gone as soon as Jira is disconnected', async () => {
  const world = await catchingUp();
  await world.webhook();
  await world.advance(90 * SECOND);
  const note = async () => (await world.ok('GET', '/api/explain?issueKey=ABC-9')).note;
  expect(await note()).toContain('Catch-up has read');
  await world.ok('DELETE', '/api/jira');
  expect(await note()).toContain('Catch-up is off.');
});

test("the log's list marks the attempts and the skips of recovered events", async () => {
  const world = await catchingUp();
  const hook = await world.webhook({ immediate: true });
  await world.send(world.jira.create());
  await world.later(() => world.jira.create());
  await world.later(() => world.jira.create({ security: 'Staff' }));
  await world.advance(3 * MINUTE);
  const rows = (await hook.log()).map((row) => `${row.issueKey} ${row.status} ${row.recovered}`);
  expect(rows.sort()).toEqual([
    'ABC-1 success undefined',
    'ABC-2 success true',
    'ABC-3 skipped true',
  ]);
});

test.each([false, true])(
  "a recovered attachment goes where Jira's own does, with includeRestricted %s",
  async (includeRestricted) => {
    const world = await catchingUp();
    const hook = await world.webhook({ events: ['attachment'], includeRestricted });
    await world.send(world.jira.create());
    await world.send(await world.later(() => world.jira.attach('ABC-1', 'sent.pdf')));
    await world.later(() => world.jira.attach('ABC-1', 'lost.pdf'));
    await world.advance(5 * MINUTE);
    const code = includeRestricted ? 'delivered' : 'no-issue';
    expect(await hook.log()).toMatchObject([{ code }, { code }]);
  },
);
