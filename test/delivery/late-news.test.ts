// Faults that need two things at once, such as a late webhook and a lagging index.
import { expect, test } from '@jest/globals';
import { HOUR, MINUTE, SECOND } from '../../lib/platform/clock.ts';
import { createWorld } from '../support/world/world.ts';

const SECRET = 'The merger closes on Friday';
const GUARDED = { includeRestricted: false, events: ['issue', 'comment'] };

async function start(deployment: 'cloud' | 'datacenter', settings = {}) {
  const world = await createWorld({
    jira: { deployment },
    settings: { debounceSeconds: 2, ...settings },
  });
  await world.connectJira();
  async function post(...events) {
    for (const event of events) await world.post(event);
    await world.advance(10 * SECOND);
  }
  return { world, jira: world.jira, post };
}

const textOf = (hook) => hook.requests.map(({ text }) => text).join('\n');

test('a restricted comment on Data Center does not take its issue out of a mirror', async () => {
  const { world, jira, post } = await start('datacenter');
  const hook = await world.webhook({ ...GUARDED, jql: 'project = ABC', notifyOnLeave: true });
  const created = jira.create();
  await post(created);
  const comment = jira.comment(created.issueId, SECRET, { role: 'Managers' });
  await post(comment, comment.twin);
  expect(hook.requests.map(({ body }) => body.webhookEvent)).toEqual(['jira:issue_created']);
});

test("a restricted comment on Data Center does not hide its issue's delete", async () => {
  const { world, jira, post } = await start('datacenter');
  const [id] = jira.populate(1);
  const hook = await world.webhook(GUARDED);
  const comment = jira.comment(id, SECRET, { role: 'Managers' });
  await post(comment, comment.twin);
  await post(jira.delete(id));
  expect(hook.requests.map(({ body }) => body.webhookEvent)).toEqual(['jira:issue_deleted']);
  expect(textOf(hook)).not.toContain(SECRET);
});

test("a filter's answer from Data Center's lagging index does not vouch for a security level", async () => {
  const { world, jira, post } = await start('datacenter');
  const [open, secured] = jira.populate(2);
  const hook = await world.webhook({ ...GUARDED, jql: 'project = ABC' });
  jira.behaviour.indexLagMs = MINUTE;
  jira.edit(secured, { security: 'Staff' });
  await post(jira.comment(secured, SECRET), jira.comment(open, 'For everyone'));
  await world.advance(2 * MINUTE);
  expect(textOf(hook)).toContain('For everyone');
  expect(textOf(hook)).not.toContain(SECRET);
});

test("Jira's answer that an issue is open does not serve a comment that comes later", async () => {
  const { world, jira, post } = await start('cloud');
  const [id] = jira.populate(1);
  const hook = await world.webhook(GUARDED);
  await post(jira.comment(id, 'For everyone'));
  // The webhook for this edit never arrives.
  jira.edit(id, { security: 'Staff' });
  // The comment arrives while it needs no check, so only the check before sending can stop it.
  const path = `/api/webhooks/${hook.id}`;
  await world.ok('PATCH', path, { includeRestricted: true, enabled: false });
  await post(jira.comment(id, SECRET));
  await world.ok('PATCH', path, { includeRestricted: false, enabled: true });
  await world.advance(MINUTE);
  expect(textOf(hook)).toContain('For everyone');
  expect(textOf(hook)).not.toContain(SECRET);
  const { items } = await world.ok('GET', '/api/logs?status=skipped');
  expect(items).toMatchObject([{ code: 'restricted' }]);
});

test('a security level that only Jira has told of holds back an older edit that arrives late', async () => {
  const { world, jira, post } = await start('cloud');
  const [id] = jira.populate(1);
  const hook = await world.webhook(GUARDED);
  const late = jira.edit(id, { summary: SECRET });
  jira.edit(id, { security: 'Staff' });
  await post(jira.comment(id, 'A comment'));
  await post(late);
  expect(hook.requests).toEqual([]);
});

test('a late event does not bring a newer state that an edited filter may exclude', async () => {
  const { world, jira, post } = await start('cloud');
  const [id] = jira.populate(1);
  const hook = await world.webhook();
  const late = jira.edit(id, { priority: 'High' });
  await post(jira.edit(id, { priority: 'Low', summary: SECRET }));
  hook.requests.length = 0;
  const jql = 'priority = High OR description ~ "xylophone"';
  await world.ok('PATCH', `/api/webhooks/${hook.id}`, { jql, url: `${hook.url}/new` });
  await post(late);
  expect(textOf(hook)).not.toContain(SECRET);
});

test('no request that waited for a slow rate limit starts a second after a disable', async () => {
  const { world, jira } = await start('cloud');
  const hook = await world.webhook({ ratePerSecond: 0.6, enabled: false });
  for (const id of jira.populate(4)) await world.post(jira.edit(id, { summary: 'Edited' }));
  await world.advance(10 * SECOND);
  await world.ok('PATCH', `/api/webhooks/${hook.id}`, { enabled: true });
  while (hook.requests.length === 0) await world.advance(50);
  await world.advance(200);
  await world.ok('PATCH', `/api/webhooks/${hook.id}`, { enabled: false });
  const limit = world.clock.now() + SECOND;
  await world.advance(MINUTE);
  expect(hook.requests.filter(({ at }) => at > limit).map(({ at }) => at - limit)).toEqual([]);
});

test('a bad delivery that comes late in a long outage does not take every probe', async () => {
  const { world, jira, post } = await start('cloud', { probeSeconds: 120 });
  const [good, bad] = jira.populate(2);
  const hook = await world.webhook({}, () => ({ status: 502 }));
  await post(jira.edit(good, { summary: 'Good' }));
  await world.advance(HOUR);
  await post(jira.edit(bad, { summary: 'Bad' }));
  hook.script = ({ body }) => ({ status: body.issue.id === bad ? 502 : 200 });
  await world.advance(3 * 125 * SECOND);
  expect(hook.accepted.map(({ body }) => body.issue.id)).toEqual([good]);
});

test('a delete does not leave on the strength of an earlier delivery that is then skipped', async () => {
  const { world, jira, post } = await start('cloud');
  const [id] = jira.populate(1, () => ({ summary: SECRET }));
  const hook = await world.webhook({ enabled: false });
  await post(jira.edit(id, { priority: 'Low' }));
  await world.ok('PATCH', `/api/webhooks/${hook.id}`, { jql: 'description ~ "xylophone"' });
  await post(jira.delete(id));
  await world.ok('PATCH', `/api/webhooks/${hook.id}`, { enabled: true });
  await world.advance(MINUTE);
  expect(hook.requests).toEqual([]);
});
