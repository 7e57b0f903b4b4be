import { createHmac } from 'node:crypto';
import { describe, expect, test } from '@jest/globals';
import { SECOND } from '../../lib/platform/clock.ts';
import { LIST_LIMITS } from '../../lib/features/schedules/gather.ts';
import { connectedWorld, DEPLOYMENTS, errorsOf, type Hook, scheduled, slotsOf } from './rig.ts';

const listsOf = (hook: Hook) =>
  hook.bodies().map(({ issues }) => issues.map(({ id }) => id).sort());

describe.each(DEPLOYMENTS)('on %s', (deployment) => {
  const options = { jira: { deployment } };

  test.each([
    ['pages of 100, 37 and 93', { pageSizes: [100, 37, 93] }],
    ['a last page with neither token nor isLast', { omitsIsLast: true }],
    ['a repeated issue', { repeatsIssue: true }],
  ])('%s give one request with all 230 issues', async (_, quirk) => {
    const { world, hook, ids, behaviour } = await scheduled(
      { issues: 230, fields: ['summary'] },
      options,
    );
    Object.assign(behaviour, quirk);
    await world.until('09:11');
    expect(listsOf(hook)).toEqual([ids]);
  });

  test('an empty list sends and logs nothing, unless it is a heartbeat', async () => {
    const { world, hook } = await scheduled({ jql: 'key = INVALID-0' }, options);
    const schedule = { cron: '0 10 9 * * ?', sendIfEmpty: true };
    const heartbeat = await world.webhook({ jql: 'key = INVALID-0', schedule });
    await world.until('09:11');
    expect([hook.requests, await hook.log()]).toEqual([[], []]);
    expect(heartbeat.bodies()).toMatchObject([{ issues: [], hookwell: { issueCount: 0 } }]);
  });

  test('a refused token is a logged failure and no heartbeat, and the search is tried again', async () => {
    const { world, hook, ids, behaviour } = await scheduled(
      { schedule: { sendIfEmpty: true } },
      options,
    );
    behaviour.tokenRevoked = true;
    await world.until('09:10:20');
    expect(hook.requests).toEqual([]);
    expect(await errorsOf(hook, 'failed')).toEqual([
      expect.stringMatching(/try 1. It will be tried again. Jira refused the token/),
      expect.stringMatching(/try 2/),
    ]);
    expect((await hook.view()).health).toMatchObject({ state: 'waiting-for-jira', failures: 2 });
    behaviour.tokenRevoked = false;
    await world.until('09:11');
    expect([listsOf(hook), slotsOf(hook)]).toEqual([[ids], ['09:10:00']]);
    expect((await hook.view()).health).toEqual({ state: 'healthy', failures: 0 });
  });

  test('a search that takes longer than a function may is carried on, and is whole', async () => {
    const { world, hook, ids, behaviour } = await scheduled(
      { issues: 200, fields: ['summary'] },
      options,
    );
    Object.assign(behaviour, { pageSizes: [5], latencyMs: 25 * SECOND, repeatsIssue: true });
    await world.until('09:35');
    expect(listsOf(hook)).toEqual([ids]);
    expect(world.invocations.filter(({ death }) => death)).toEqual([]);
  });
});

test('a repeated token is never a short list, and is given up on within the hour', async () => {
  const { world, hook, behaviour } = await scheduled({
    issues: 9,
    jql: 'project = ABC ORDER BY created',
  });
  Object.assign(behaviour, { pageSizes: [2], repeatsToken: true });
  await world.until('12:00');
  const rows = await hook.log();
  expect(hook.requests).toEqual([]);
  expect(rows.map(({ final }) => final)).toEqual([...Array(5).fill(undefined), true]);
  expect(rows.at(-1).error).toMatch(/Nothing was sent.*repeated a page token/);
});

test('a later fire replaces one that is waiting to search again', async () => {
  const { world, hook, behaviour } = await scheduled({ schedule: { cron: '0 10,11 9 * * ?' } });
  behaviour.outage = 500;
  await world.until('09:10:50');
  behaviour.outage = undefined;
  await world.until('09:15');
  expect(slotsOf(hook)).toEqual(['09:11:00']);
  expect(await errorsOf(hook, 'skipped')).toEqual([expect.stringMatching(/09:10:00.*replaced/)]);
});

test('a later fire replaces a list that the receiver has not taken', async () => {
  const { world, hook } = await scheduled({ schedule: { cron: '0 10,11 9 * * ?' } });
  hook.script = () => ({ status: 503 });
  await world.until('09:11:10');
  hook.script = () => ({});
  await world.until('09:15');
  expect(slotsOf(hook)).toEqual(['09:11:00']);
  expect(await errorsOf(hook, 'skipped')).toEqual([expect.stringMatching(/replaced/)]);
});

const STRICT = { settings: { retrySeconds: [], autoDisable: { failures: 3, afterSeconds: 100 } } };

test('failed searches disable the webhook, which then neither fires nor misses', async () => {
  const { world, hook, behaviour } = await scheduled({ schedule: { cron: '0 * * * * ?' } }, STRICT);
  behaviour.outage = 500;
  await world.until('09:20:30');
  expect((await hook.view()).disabledReason).toMatch(/3 attempts in a row.*Jira/);
  behaviour.outage = undefined;
  await hook.patch({ enabled: true });
  await world.until('09:21:30');
  expect((await hook.log()).map(({ status }) => status)).toEqual([
    'failed',
    'failed',
    'failed',
    'success',
  ]);
});

test('failures with empty lists between them do not add up to a disabled webhook', async () => {
  const { world, hook, behaviour } = await scheduled(
    { issues: 0, schedule: { cron: '0 * * * * ?' } },
    STRICT,
  );
  for (let minute = 1; minute <= 8; minute++) {
    behaviour.outage = minute % 2 ? 500 : undefined;
    await world.until(`09:0${minute}:30`);
  }
  expect(await hook.view()).toMatchObject({ enabled: true, health: { state: 'healthy' } });
});

test('restricted issues are left out of a template, and logged', async () => {
  const template = '{"keys": "{{#issues}}{{key}};{{/issues}}", "count": {{hookwell.issueCount}}}';
  const { world, hook, jira } = await scheduled({ issues: 1, template });
  const plain = await world.webhook({
    jql: 'project = ABC',
    schedule: { cron: '0 10 9 * * ?' },
    includeRestricted: true,
  });
  jira.populate(2, () => ({ security: 'Staff' }));
  await world.until('09:11');
  expect(hook.bodies()).toEqual([{ keys: 'ABC-1;', count: 1 }]);
  expect(await errorsOf(hook, 'skipped')).toEqual([
    expect.stringMatching(/left 2 restricted issues out/),
  ]);
  expect(plain.bodies()[0].issues).toHaveLength(3);
});

test('fields may be spelt as on a screen, and no others are sent', async () => {
  const { world, hook } = await scheduled({
    issues: 1,
    fields: ['Fix Version/s', 'cf[10016]', 'Type'],
  });
  await world.until('09:11');
  expect(Object.keys(hook.bodies()[0].issues[0].fields).sort()).toEqual([
    'customfield_10016',
    'fixVersions',
    'issuetype',
  ]);
});

test('a preset shows what fits, and then how many more with a link', async () => {
  const { world, hook } = await scheduled({ issues: 300, preset: 'slack' });
  await world.until('09:10:01');
  expect(hook.accepted).toHaveLength(1);
  expect(hook.accepted[0].text).toMatch(/300 issues match[^]*jql=[^]*\d+ more/);
});

test('a list in several parts is one signed body, the same on a retry and through a template', async () => {
  const world = await connectedWorld();
  const ids = world.jira.populate(1200, (index) => ({ summary: `Größe “${index}” 🙂` }));
  const common = { jql: 'project = ABC ORDER BY created ASC', schedule: { cron: '0 10 9 * * ?' } };
  let calls = 0;
  const hook = await world.webhook(common, () => ({ status: calls++ ? 200 : 500 }));
  const template = '{"ids": "{{#issues}}{{id}} {{/issues}}"}';
  const templated = await world.webhook({ ...common, template });
  await world.until('09:11');

  const [first, { text, body, headers }] = hook.requests;
  expect(text.length).toBeGreaterThan(8_000_000);
  expect([text === first.text, text === JSON.stringify(body)]).toEqual([true, true]);
  expect(headers['x-hub-signature']).toBe(
    `sha256=${createHmac('sha256', hook.secret).update(text).digest('hex')}`,
  );
  expect(body.issues.map(({ id }) => id)).toEqual(ids);
  expect(body.issues[7].fields.summary).toBe('Größe “7” 🙂');
  expect(body.hookwell).toMatchObject({
    issueCount: 1200,
    scheduledFor: '2027-03-01T09:10:00.000Z',
  });
  expect(templated.bodies()).toEqual([{ ids: `${ids.join(' ')} ` }]);

  const [row] = await hook.log('success');
  const shown = (await world.ok('GET', `/api/logs/${row.id}`)).request;
  expect([shown.truncated, text.startsWith(shown.body)]).toEqual([true, true]);
});

test.each([
  [{ issues: 150 }, /more than the limit of 150 issues/],
  [{ megabytes: 1 }, /larger than the limit of 1 MB/],
])('a list past the limit %j fails once, and is not cut', async (lowered, cause) => {
  const limits = { ...LIST_LIMITS };
  Object.assign(LIST_LIMITS, lowered);
  try {
    const { world, hook } = await scheduled({ issues: 400 });
    await world.until('09:20');
    expect(hook.requests).toEqual([]);
    expect(await hook.log()).toMatchObject([
      { status: 'failed', final: true, error: expect.stringMatching(cause) },
    ]);
    // The first page, the ids of the rest, and the page that passes the limit.
    expect(world.searches()).toHaveLength(3);
  } finally {
    Object.assign(LIST_LIMITS, limits);
  }
});
