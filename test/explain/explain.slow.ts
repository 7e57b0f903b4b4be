import { describe, expect, test } from '@jest/globals';
import { DAY, HOUR, MINUTE, SECOND } from '../../lib/platform/clock.ts';
import { createWorld } from '../support/world/world.ts';

async function start(settings = {}) {
  const world = await createWorld({ settings: { debounceSeconds: 5, ...settings } });
  const { jira } = world;
  const [id, otherId] = jira.populate(2);
  const key = jira.issue(id)!.key!;
  const page = (query = '') => world.ok('GET', `/api/explain?issueKey=${key}&${query}`);
  const explain = async (query = '') => (await page(query)).items;
  const outcomes = async (query = '') => (await explain(query)).map(({ outcome }) => outcome);
  async function edit(fields = {}, waitMs = 10 * SECOND, by?: string) {
    await world.post(jira.edit(id, { summary: `At ${world.clock.now()}`, ...fields }, by));
    await world.advance(waitMs);
  }
  return { world, jira, id, otherId, key, page, explain, outcomes, edit };
}

const writesOf = ({ calls }) =>
  calls.filter(
    ({ operation, input }) =>
      /^(Put|Update)Item$/.test(operation) && !/config/i.test(input.TableName),
  );

describe('an event that no webhook wants', () => {
  test('keeps the clause and the value that applied then, and hides the value from a read token', async () => {
    const { world, id, key, explain, edit } = await start();
    const hook = await world.webhook({ jql: 'priority = Highest AND status != Done' });
    await edit({ priority: 'Low' });
    await world.ok('PATCH', `/api/webhooks/${hook.id}`, { jql: 'status = Done' });

    const reason = 'The issue did not match `priority = Highest`: priority was Low.';
    const items = await explain();
    expect(items).toMatchObject([{ webhookId: hook.id, outcome: 'filtered', reason }]);
    for (const query of [`issueKey=${key.toLowerCase()}`, `elementId=${id}`])
      expect((await world.ok('GET', `/api/explain?${query}`)).items).toEqual(items);

    const { token } = await world.ok('POST', '/api/tokens', { name: 'r', role: 'read' });
    const { body } = await world.apiAs(token)('GET', `/api/explain?issueKey=${key}`);
    expect(body.items[0].reason).toBe('The issue did not match `priority = Highest`.');
  });

  test('is one small write, with no body and no queue row, however many webhooks reject it', async () => {
    const { world, outcomes, edit } = await start();
    for (let n = 0; n < 60; n++) await world.webhook({ jql: `labels = team-${n}` });
    await edit();
    world.calls.length = 0;
    await edit({ summary: 'Confidential' });
    const writes = writesOf(world);
    expect(writes).toHaveLength(1);
    expect(JSON.stringify(writes[0].input.Item).length).toBeLessThan(1024);
    expect(JSON.stringify(writes[0].input)).not.toContain('Confidential');
    expect(await outcomes('limit=1000')).toEqual(Array(120).fill('filtered'));
  });

  test("is listed once after Jira's retry, and not at all after retention", async () => {
    const { world, jira, id, page, outcomes } = await start({ retentionDays: 1 });
    await world.webhook({ jql: 'priority = Highest' });
    const event = jira.edit(id, { priority: 'Low' });
    await world.post(event);
    await world.advance(MINUTE);
    await world.post(event);
    expect(await outcomes()).toEqual(['filtered']);
    await world.advance(DAY + MINUTE);
    expect(await page()).toMatchObject({
      items: [],
      note: expect.stringMatching(/Nothing arrived/),
    });
  });

  test('is not-subscribed only for the webhook that is asked about', async () => {
    const { world, page, explain, edit } = await start();
    const hook = await world.webhook({ events: ['comment'] });
    await edit();
    expect((await page()).note).toMatch(
      /1 event arrived .* no webhook took avi:jira:updated:issue/,
    );
    expect(await explain(`webhookId=${hook.id}`)).toMatchObject([{ outcome: 'not-subscribed' }]);
    const later = await world.webhook();
    expect((await explain(`webhookId=${later.id}`))[0].reason).toMatch(/made after/);
  });
});

describe('an event that a webhook wants', () => {
  test('waits, is delivered with those it merged with, and needs no receipt', async () => {
    const { world, key, explain, edit } = await start();
    const hook = await world.webhook();
    const picky = await world.webhook({ jql: 'labels = rare' });
    const deaf = await world.webhook({
      ignoreActors: [world.jira.edit(key, { summary: 'x' }).body.user!['accountId']],
    });
    await edit({}, SECOND);
    await edit({}, SECOND);
    expect(await explain(`webhookId=${hook.id}`)).toMatchObject(
      Array(2).fill({ outcome: 'waiting', nextAttemptAt: expect.any(String) }),
    );
    expect((await world.ok('GET', '/api/delivery-queue')).items).toMatchObject([
      { issueKey: key, needsJira: false },
    ]);
    await world.advance(MINUTE);
    const [row] = (await world.ok('GET', '/api/logs')).items;
    expect(await explain(`webhookId=${hook.id}`)).toMatchObject(
      Array(2).fill({
        outcome: 'delivered',
        logId: row.id,
        reason: expect.stringMatching(/merged with 1 other/),
      }),
    );
    expect((await explain(`webhookId=${picky.id}`))[0].reason).toMatch(/labels was EMPTY/);
    expect((await explain(`webhookId=${deaf.id}`))[0].outcome).toBe('ignored');
    expect(await world.items('logs')).toHaveLength(1);
  });

  test('is held while the receiver is down or the webhook is disabled, and is in its backlog', async () => {
    const { world, jira, id, otherId, key, explain, edit } = await start();
    const down = await world.webhook({}, () => ({ status: 503 }));
    const disabled = await world.webhook();
    await world.post(jira.edit(otherId, { summary: 'Other' }));
    await edit({}, 0);
    await world.ok('PATCH', `/api/webhooks/${disabled.id}`, { enabled: false });
    await world.advance(10 * SECOND);
    expect(await explain(`webhookId=${down.id}`)).toMatchObject([
      {
        outcome: 'held',
        reason: expect.stringMatching(/receiver is down.*503/),
        nextAttemptAt: expect.any(String),
      },
    ]);
    await world.ok('DELETE', `/api/webhooks/${down.id}`);
    expect(await explain(`webhookId=${disabled.id}`)).toMatchObject([
      { outcome: 'held', reason: 'The webhook is disabled.' },
    ]);

    const backlog = (query) => world.ok('GET', `/api/webhooks/${disabled.id}/backlog?${query}`);
    const first = await backlog('limit=1');
    const second = await backlog(`limit=1&cursor=${first.cursor}`);
    expect([...first.items, ...second.items].map(({ elementId }) => elementId)).toEqual([
      id,
      otherId,
    ]);
    expect(second.cursor).toBeUndefined();
    for (const query of [`issueKey=${key.toLowerCase()}`, `elementId=${id}`])
      expect((await backlog(query)).items).toMatchObject([{ issueKey: key, eventCount: 1 }]);
  });

  test('is retrying, then abandoned, then delivered by a replay', async () => {
    const { world, jira, id, otherId, explain, outcomes, edit } = await start({
      retrySeconds: [600],
    });
    let isBad = true;
    await world.webhook({}, ({ body }) => (isBad && body.issue.id === id ? { status: 400 } : {}));
    await edit();
    const [retrying] = await explain();
    expect(retrying).toMatchObject({ outcome: 'retrying', reason: expect.stringMatching(/400/) });
    expect(await world.ok('POST', `/api/logs/${retrying.logId}/replay`)).toEqual({
      replayed: 1,
      wasWaiting: true,
    });
    for (let n = 0; n < 4; n++) {
      await world.post(jira.edit(otherId, { summary: `Fine ${n}` }));
      await world.advance(11 * MINUTE);
    }
    const [abandoned] = await explain();
    expect(abandoned.outcome).toBe('abandoned');
    isBad = false;
    expect(await world.ok('POST', `/api/logs/${abandoned.logId}/replay`)).toEqual({ replayed: 1 });
    await world.advance(MINUTE);
    expect(await outcomes()).toEqual(['delivered']);
  });

  test('is marked when only Jira can evaluate it, and says what Jira was asked', async () => {
    const { world, explain, edit } = await start();
    await world.connectJira();
    const hook = await world.webhook({ jql: 'summary ~ "outage"' });
    await edit({}, 0);
    expect((await world.ok('GET', '/api/delivery-queue')).items).toMatchObject([
      { needsJira: true },
    ]);
    await world.advance(MINUTE);
    await world.ok('PATCH', `/api/webhooks/${hook.id}`, { jql: 'summary ~ "other"' });
    expect(await explain()).toMatchObject([
      { outcome: 'filtered', reason: expect.stringMatching(/Jira was asked.*summary ~ "outage"/) },
    ]);
  });

  test('names the new clause when an edit to the filter stopped it', async () => {
    const { world, explain, edit } = await start();
    const hook = await world.webhook();
    await edit({ priority: 'Low' }, 0);
    await world.ok('PATCH', `/api/webhooks/${hook.id}`, { jql: 'priority = Highest' });
    await world.advance(MINUTE);
    expect(await explain()).toMatchObject([
      {
        outcome: 'filtered',
        reason: expect.stringMatching(/priority was Low/),
        logId: expect.any(String),
      },
    ]);
  });

  test('is skipped when it was counted in a summary', async () => {
    const { world, jira, explain, edit } = await start();
    const hook = await world.webhook({ preset: 'slack', summaryAbove: 2 });
    for (const other of jira.populate(5)) await world.post(jira.edit(other, { summary: 'Bulk' }));
    await edit({}, 0);
    await world.ok('PATCH', `/api/webhooks/${hook.id}`, { enabled: false });
    await world.advance(MINUTE);
    await world.ok('PATCH', `/api/webhooks/${hook.id}`, { enabled: true });
    await world.advance(5 * MINUTE);
    expect(await explain()).toMatchObject([
      { outcome: 'skipped', reason: expect.stringMatching(/summary/) },
    ]);
  });
});

test('a leave notice that was not needed is filtered, and one that was sent is delivered', async () => {
  const { world, explain, edit } = await start();
  await world.webhook({ jql: 'priority = Highest', notifyOnLeave: true });
  await edit({ priority: 'Low' });
  expect(await explain()).toMatchObject([
    { outcome: 'filtered', reason: expect.stringMatching(/was Low\. No leave notice/) },
  ]);
  await edit({ priority: 'Highest' });
  await edit({ priority: 'Medium' });
  expect((await explain())[0]).toMatchObject({
    outcome: 'delivered',
    reason: expect.stringMatching(/was Medium\. A leave notice was sent/),
  });
});

test.each([
  [
    'one row',
    /delivery queue/,
    async ({ ok }) =>
      ok('DELETE', `/api/delivery-queue/${(await ok('GET', '/api/delivery-queue')).items[0].id}`),
  ],
  ['every row', /delivery queue/, ({ ok }) => ok('DELETE', '/api/delivery-queue')],
  [
    'the backlog',
    /dropped/,
    async ({ ok, advance }, id) => {
      await ok('PATCH', `/api/webhooks/${id}`, { enabled: false });
      await advance(MINUTE);
      await ok('DELETE', `/api/webhooks/${id}/backlog`);
    },
  ],
  [
    'the webhook, in the window',
    /webhook was deleted/,
    ({ ok }, id) => ok('DELETE', `/api/webhooks/${id}`),
  ],
  [
    'the webhook, with a backlog',
    /webhook was deleted/,
    async ({ ok, advance }, id) => {
      await ok('PATCH', `/api/webhooks/${id}`, { enabled: false });
      await advance(MINUTE);
      await ok('DELETE', `/api/webhooks/${id}`);
    },
  ],
])('deleting %s leaves a trace, and no log row', async (_, reason, remove: any) => {
  const { world, explain, edit } = await start();
  const { id } = await world.webhook();
  await edit({}, 0);
  await remove(world, id);
  await world.advance(2 * MINUTE);
  expect(await explain()).toMatchObject([
    { webhookId: id, outcome: 'deleted', reason: expect.stringMatching(reason) },
  ]);
  expect((await world.ok('GET', '/api/logs')).items).toEqual([]);
});

describe('events whose bodies lack the key', () => {
  const link = (sourceIssueId, destinationIssueId) => ({
    webhookEvent: 'issuelink_created',
    issueLink: {
      id: 7,
      sourceIssueId: Number(sourceIssueId),
      destinationIssueId: Number(destinationIssueId),
    },
  });

  test("are found through the issue's other events, and are kept apart from elements with the same id", async () => {
    const { world, jira, id, otherId, explain, edit } = await start();
    await world.webhook({ events: ['*'], includeRestricted: true });
    await edit();
    for (const event of [
      jira.comment(id, 'Hello'),
      jira.logWork(id, 60),
      jira.comment(otherId, 'No'),
      jira.logWork(otherId, 60),
    ])
      await world.post(event);
    await world.postEvent(link(otherId, id));
    expect((await explain()).map(({ outcome }) => outcome)).toEqual([
      'waiting',
      'waiting',
      'waiting',
      'delivered',
    ]);
    await world.advance(MINUTE);
    const items = await explain();
    expect(items.map(({ eventType }) => eventType.split(':').at(-1))).toEqual([
      'issuelink',
      'worklog',
      'issue',
      'issue',
    ]);
    expect(items).toMatchObject(Array(4).fill({ outcome: 'delivered' }));
  });

  test("are found by asking Jira for the issue's id, where nothing else gives it", async () => {
    const { world, jira, id, page, outcomes } = await start();
    await world.webhook({ events: ['*'], includeRestricted: true });
    await world.post(jira.logWork(id, 60));
    await world.advance(MINUTE);
    expect((await page()).note).toMatch(/Jira could not be asked for the issue's id/);
    await world.connectJira();
    expect(await outcomes()).toEqual(['delivered']);
  });
});

test('pages give every item once, newest first, and since cuts them off', async () => {
  const { world, page, explain, edit } = await start();
  await world.webhook({ jql: 'priority = Highest' });
  await world.webhook({ jql: 'priority in (Highest, Low)' });
  for (let n = 0; n < 21; n++) await edit({ priority: ['Highest', 'Low', 'Medium'][n % 3] });
  const all = await explain();
  expect(all).toHaveLength(42);
  expect(all.map(({ at }) => at)).toEqual(
    all
      .map(({ at }) => at)
      .sort()
      .reverse(),
  );
  const paged: unknown[] = [];
  for (let cursor = '', isFirst = true; isFirst || cursor; isFirst = false) {
    const next = await page(`limit=3&cursor=${cursor}`);
    paged.push(...next.items);
    cursor = next.cursor;
  }
  expect(paged).toEqual(all);
  expect(await explain(`since=${all[9].at}`)).toEqual(all.slice(0, 10));
});

test('with nothing to show, the note says when Jira last sent anything, and whether signatures were refused', async () => {
  const { world, jira, otherId, page } = await start();
  expect((await page()).note).toMatch(
    /^Nothing arrived .* never sent .* No signature has been refused/,
  );
  await world.post(jira.edit(otherId, { summary: 'Other' }));
  await world.advance(HOUR);
  await world.clock.until(world.clientWith({ jiraSecret: 'wrong' }).postEvent({}));
  expect((await page()).note).toMatch(
    /last sent an event at about 2027-03-01T09:00.*refused, most recently at about 2027-03-01T10:00/,
  );
});

test.each([
  ['', 'issueKey'],
  ['issueKey=%20', 'issueKey'],
  ['issueKey=A-1&webhookId=nope', 'webhookId'],
  ['issueKey=A-1&site=nope', 'site'],
  ['issueKey=A-1&cursor=nope', 'cursor'],
])('the query "%s" is refused', async (query, field) => {
  const world = await createWorld();
  expect(await world.api('GET', `/api/explain?${query}`)).toMatchObject({
    status: 400,
    body: { field },
  });
});

test('every event of a long burst is accounted for, while it waits and once it is deleted', async () => {
  const { world, outcomes, edit } = await start();
  await world.webhook();
  for (let n = 0; n < 40; n++) await edit({}, 0);
  expect(await outcomes()).toEqual(Array(40).fill('waiting'));
  await world.ok('DELETE', '/api/delivery-queue');
  expect(await outcomes()).toEqual(Array(40).fill('deleted'));
});

test('two sites with the same issue key are kept apart', async () => {
  const { world, jira, id, explain, edit } = await start();
  await world.ok('POST', '/api/sites', { name: 'other' });
  await world.webhook({ jql: 'labels = rare' });
  await world.webhook({ site: 'other' });
  await edit();
  expect(await explain('site=other')).toEqual([]);
  const { secret } = await world.ok('POST', '/api/sites/other/rotate-secret');
  const client = world.clientWith({ jiraSecret: secret });
  await world.clock.until(
    client.postEvent(jira.edit(id, { summary: 'There' }).body, { site: 'other' }),
  );
  await world.advance(MINUTE);
  const there = { site: 'other', outcome: 'delivered' };
  expect(await explain()).toMatchObject([there, { site: 'default', outcome: 'filtered' }]);
  expect(await explain('site=other')).toMatchObject([there]);
});

test('with on: enter, the entry is delivered, a later edit is skipped, and the exit is filtered', async () => {
  const { world, outcomes, edit } = await start();
  await world.webhook({ jql: 'priority = Highest', on: 'enter' });
  for (const priority of ['Highest', 'Highest', 'Low']) await edit({ priority });
  expect(await outcomes()).toEqual(['filtered', 'skipped', 'delivered']);
});
