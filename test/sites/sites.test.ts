import { describe, expect, test } from '@jest/globals';
import { DAY, MINUTE, SECOND } from '../../lib/platform/clock.ts';
import { addSite } from '../support/world/sites.ts';
import { createWorld } from '../support/world/world.ts';

async function twoSites() {
  const world = await createWorld({ settings: { debounceSeconds: 2 } });
  await world.connectJira();
  const other = await addSite(world, 'other');
  const [id] = world.jira.populate(1, () => ({ summary: 'outage here' }));
  expect(other.jira.populate(1, () => ({ summary: 'outage there' }))).toEqual([id]);
  return { world, jira: world.jira, other, id };
}

const summariesOf = ({ accepted }) => accepted.map(({ body }) => body.issue.fields.summary);

describe('two sites with the same issue ids', () => {
  test('each webhook gets its own site, and a delete on one suppresses nothing on the other', async () => {
    const { world, jira, other, id } = await twoSites();
    const [here, there] = [await world.webhook(), await world.webhook({ site: 'other' })];
    await world.post(jira.delete(id));
    const edit = other.jira.edit(id, { priority: 'High' });
    expect((await other.post(edit)).body.outcome).toBe('queued');
    expect((await other.post(edit)).body.outcome).toBe('duplicate');
    const rows = (await world.ok('GET', '/api/delivery-queue')).items;
    expect(rows.map((row) => `${row.site} ${row.elementId}`).sort()).toEqual([
      `default ${id}`,
      `other ${id}`,
    ]);
    await world.advance(MINUTE);

    expect([...here.accepted, ...there.accepted].map(({ body }) => body)).toMatchObject([
      { webhookEvent: 'jira:issue_deleted', hookwell: { site: 'default', elementId: id } },
      { webhookEvent: 'jira:issue_updated', hookwell: { site: 'other', elementId: id } },
    ]);
    const { items } = await world.ok('GET', `/api/logs?elementId=${id}&site=other`);
    expect(items).toMatchObject([{ webhookId: there.id, site: 'other' }]);
  });

  test('the same body and identifier at both sites are two events', async () => {
    const { world, jira, other, id } = await twoSites();
    const hooks = [await world.webhook(), await world.webhook({ site: 'other' })];
    const event = jira.edit(id, { priority: 'High' });
    await world.post(event);
    await other.post(event);
    await world.advance(MINUTE);
    expect(hooks.map(({ accepted }) => accepted.length)).toEqual([1, 1]);
  });

  test('a security level on one site holds back nothing on the other, whose links are its own', async () => {
    const { world, jira, other, id } = await twoSites();
    const chat = { preset: 'slack', events: ['issue', 'comment'] };
    const [here, there] = [
      await world.webhook(chat),
      await world.webhook({ ...chat, site: 'other' }),
    ];
    await world.post(jira.edit(id, { security: 'Staff' }));
    await world.post(jira.comment(id, 'Confidential'));
    await other.post(other.jira.comment(id, 'Public'));
    await world.advance(MINUTE);
    expect([here.accepted.length, there.accepted.length]).toEqual([0, 1]);
    expect(there.accepted[0].text).toContain('https://other.example.com/browse/ABC-1');
  });

  test("one Jira's rate limit holds only its own site, and each answers its own filters", async () => {
    const { world, jira, other, id } = await twoSites();
    const jql = 'summary ~ outage';
    const [here, there] = [
      await world.webhook({ jql }),
      await world.webhook({ jql, site: 'other' }),
    ];
    jira.behaviour.throttledUntil = world.clock.now() + 5 * MINUTE;
    await world.post(jira.edit(id, { summary: 'all clear' }));
    await world.advance(10 * SECOND);
    await other.post(other.jira.edit(id, { priority: 'High' }));
    await world.advance(10 * SECOND);
    expect(summariesOf(there)).toEqual(['outage there']);
    await world.advance(6 * MINUTE);
    expect([here.accepted, (await world.ok('GET', `/api/webhooks/${here.id}`)).backlog]).toEqual([
      [],
      0,
    ]);
  });

  test('schedules, backfill and reconciliation search their own site', async () => {
    const { world, other, id } = await twoSites();
    const common = { site: 'other', jql: 'project = ABC' };
    const list = await world.webhook({ ...common, schedule: { cron: '0 0 3 * * ?' } });
    const mirror = await world.webhook({ ...common, reconcileSeconds: 60 });
    await world.ok('POST', `/api/webhooks/${list.id}/run`);
    await world.ok('POST', `/api/webhooks/${mirror.id}/backfill`);
    await world.advance(10 * SECOND);
    other.jira.edit(id, { summary: 'never posted' });
    await world.advance(5 * MINUTE);
    expect(list.accepted[0].body).toMatchObject({
      issues: [{ fields: { summary: 'outage there' } }],
      hookwell: { site: 'other' },
    });
    expect(summariesOf(mirror)).toEqual(['outage there', 'never posted']);
  });

  test('a custom event goes to the webhooks of the site that it names', async () => {
    const { world } = await twoSites();
    const events = ['custom'];
    const hooks = [await world.webhook({ events }), await world.webhook({ events, site: 'other' })];
    await world.ok('POST', '/api/events', {
      eventType: 'custom:built',
      elementId: 1,
      site: 'other',
    });
    await world.advance(MINUTE);
    expect(hooks.map(({ accepted }) => accepted.length)).toEqual([0, 1]);
  });

  test("a queue's context is checked with the site's own Jira", async () => {
    const { world, other } = await twoSites();
    other.jira.edit('ABC-1', { issuetype: 'Bug' });
    await world.ok('POST', '/api/queues', { name: 'bugs', context: { issueTypes: ['Bug'] } });
    const peek = async (site?) =>
      (await world.api('POST', '/api/queues/bugs/peek', { issue: 'ABC-1', site })).status;
    expect([await peek(), await peek('other')]).toEqual([400, 200]);
  });

  test('a webhook that moves to another site logs what it held as skipped', async () => {
    const { world, jira, other, id } = await twoSites();
    const hook = await world.webhook({ enabled: false, jql: 'summary ~ outage' });
    await world.post(jira.edit(id, { priority: 'High' }));
    await world.advance(MINUTE);
    await world.ok('PATCH', `/api/webhooks/${hook.id}`, { site: 'other', enabled: true });
    await other.post(other.jira.edit(id, { priority: 'High' }));
    await world.advance(MINUTE);
    expect(summariesOf(hook)).toEqual(['outage there']);
    expect((await world.ok('GET', '/api/logs?status=skipped')).items).toMatchObject([
      { code: 'other-site' },
    ]);
  });
});

describe("a site's log", () => {
  async function loggedOnBoth() {
    const { world, jira, other, id } = await twoSites();
    const edit = async (site: string, times = 1) => {
      for (let n = 0; n < times; n++) {
        const [post, from] = site === 'other' ? [other.post, other.jira] : [world.post, jira];
        await post(from.edit(id, { summary: `at ${world.clock.now()}` }));
        await world.advance(5 * SECOND);
      }
    };
    /** The webhook of each row, read one row a page, and how many queries the first page took. */
    async function list(query: string) {
      const calledBefore = world.calls.length;
      let page = await world.ok('GET', `/api/logs?limit=1&${query}`);
      const queries = world.calls
        .slice(calledBefore)
        .filter(({ input }) => input.IndexName === 'byFeed').length;
      const rows = page.items;
      while (page.cursor) {
        page = await world.ok('GET', `/api/logs?limit=1&${query}&cursor=${page.cursor}`);
        rows.push(...page.items);
      }
      return { webhookIds: rows.map(({ webhookId }) => webhookId), queries };
    }
    return { world, edit, list };
  }

  test("is read without a busy site's rows, even once the webhooks are deleted", async () => {
    const { world, edit, list } = await loggedOnBoth();
    const [busy, quiet] = [await world.webhook(), await world.webhook({ site: 'other' })];
    await edit('other');
    await edit('default', 12);
    const expected = { webhookIds: [quiet.id], queries: 1 };
    expect(await list('site=other&status=success')).toEqual(expected);
    for (const { id } of [busy, quiet]) await world.ok('DELETE', `/api/webhooks/${id}`);
    expect(await list('site=other&status=success')).toEqual(expected);
    expect((await list('site=default')).webhookIds).toHaveLength(12);
    expect(await list(`site=other&webhookId=${busy.id}`)).toEqual({ webhookIds: [], queries: 0 });
  });

  test('has the rows of a webhook that moved, from the time when it was there', async () => {
    const { world, edit, list } = await loggedOnBoth();
    const { id } = await world.webhook({ site: 'other' });
    const save = (changes: object) => world.ok('PATCH', `/api/webhooks/${id}`, changes);
    await edit('other');
    await save({ site: null });
    await save({ name: 'renamed' });
    await world.advance(21 * MINUTE);
    await edit('default', 12);
    expect(await list('site=other&status=success')).toEqual({ webhookIds: [id], queries: 1 });

    expect(await save({ site: 'other' })).not.toHaveProperty('siteSpans');
    await edit('other');
    await world.ok('DELETE', `/api/webhooks/${id}`);
    expect((await list('site=other')).webhookIds).toEqual([id, id]);
    expect((await list(`site=default&webhookId=${id}`)).webhookIds).toHaveLength(12);
  });
});

describe('secrets', () => {
  test('each works only at its own address, and none is stored in the clear', async () => {
    const { world, jira, other, id } = await twoSites();
    const event = jira.edit(id, { priority: 'High' });
    const post = async (jiraSecret, site?) =>
      (await world.clock.until(world.clientWith({ jiraSecret }).postEvent(event.body, { site })))
        .status;
    expect([
      await post(other.secret),
      await post('jira-secret', 'other'),
      await post(other.secret, 'other'),
      await post(other.secret, 'unknown'),
    ]).toEqual([401, 401, 200, 404]);
    expect(JSON.stringify(await world.items('config'))).not.toContain(other.secret);
  });

  test('a rotation honours the old one for seven days, or not at all after a leak', async () => {
    const { world, other, id } = await twoSites();
    const statusWith = async (secret) => (await other.post(other.jira.edit(id, {}), secret)).status;
    const rotate = (body = {}) => world.ok('POST', '/api/sites/other/rotate-secret', body);
    const second = await rotate();
    expect(Date.parse(second.previousValidUntil) - world.clock.now()).toBeCloseTo(7 * DAY, -4);
    expect([await statusWith(other.secret), await statusWith(second.secret)]).toEqual([200, 200]);
    const third = await rotate({ overlap: false });
    expect([await statusWith(second.secret), await statusWith(third.secret)]).toEqual([401, 200]);
    expect(await world.ok('GET', '/api/sites/other/secret')).toEqual({ secret: third.secret });
  });
});

describe('managing sites', () => {
  test('the default site is what /api/jira means, and cannot be made or deleted', async () => {
    const world = await createWorld();
    await world.connectJira();
    const jira = await world.ok('GET', '/api/jira');
    expect((await world.ok('GET', '/api/sites')).items).toMatchObject([{ name: 'default', jira }]);
    expect(await world.ok('GET', '/api/sites/default/jira')).toEqual(jira);
    expect((await world.api('POST', '/api/sites', { name: 'Default' })).body.code).toBe(
      'name-taken',
    );
    expect((await world.api('DELETE', '/api/sites/default')).status).toBe(409);
  });

  test('an unknown site is refused, with the nearest name', async () => {
    const { world } = await twoSites();
    await expect(world.webhook({ site: 'othr' })).rejects.toThrow(/Did you mean \\"other\\"/);
    const script = await world.api('POST', '/api/scripts', { name: 's', source: '', site: 'othr' });
    expect(script.body.field).toBe('site');
  });

  test('a site in use cannot be deleted, and the error names what uses it', async () => {
    const { world, other, id } = await twoSites();
    const hook = await world.webhook({ name: 'crm', site: 'other' });
    await world.ok('POST', '/api/scripts', { name: 'triage', source: '', site: 'other' });
    await world.ok('POST', '/api/tokens', { name: 'rules', role: 'automation', site: 'other' });
    expect((await world.api('DELETE', '/api/sites/other')).body).toMatchObject({
      status: 409,
      code: 'in-use',
      detail: 'The site is used by the webhook "crm", the script "triage", and the token "rules"',
    });
    for (const path of [`webhooks/${hook.id}`, 'scripts/triage', 'tokens/rules', 'sites/other'])
      await world.ok('DELETE', `/api/${path}`);
    expect((await other.post(other.jira.edit(id, {}))).status).toBe(404);
    expect(await world.ok('POST', '/api/sites', { name: 'other' })).not.toHaveProperty('jira');
  });
});
