import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { eventually } from '../support/eventually.ts';
import { startReceiver } from '../support/receiver.ts';
import { startService } from '../support/service.ts';
import { folderWith } from './files.ts';
import { envFor, hookwell } from './rig.ts';

const edit = (fields = {}) => ({
  webhookEvent: 'jira:issue_updated',
  timestamp: 1_790_000_000_000,
  user: { accountId: 'bot-1', displayName: 'Release bot' },
  issue: {
    id: '10001',
    key: 'WEB-1',
    self: 'https://jira.example.com/rest/api/2/issue/10001',
    fields: {
      summary: 'Checkout fails',
      description: 'A long story',
      project: { id: '1', key: 'WEB', name: 'Web' },
      issuetype: { id: '2', name: 'Bug' },
      status: { id: '3', name: 'Done' },
      created: '2026-09-20T10:00:00.000+0000',
      updated: '2026-09-21T14:13:20.000+0000',
      security: null,
      ...fields,
    },
  },
  changelog: {
    id: '7',
    items: [{ field: 'status', fieldId: 'status', fromString: 'To Do', toString: 'Done' }],
  },
});

const hooks = (url: string, entries: Record<string, object>) =>
  Object.fromEntries(
    Object.entries(entries).map(([name, keys]) => [name, { url, events: ['issue'], ...keys }]),
  );

function tryOn(configuration: object, event: unknown, ...flags: string[]) {
  const folder = folderWith({
    'hookwell.json': JSON.stringify(configuration),
    'event.json': typeof event === 'string' ? event : JSON.stringify(event),
  });
  return hookwell(['try', folder, '--event', join(folder, 'event.json'), ...flags]);
}

const summaryOf = ({ results }) =>
  Object.fromEntries(
    results.map(({ webhook, outcome, reason = '' }) => [webhook, `${outcome} ${reason}`.trim()]),
  );

test('each webhook gets its outcome, and nothing is sent or run', async () => {
  const receiver = await startReceiver();
  const webhooks = hooks(`${receiver.url}/key-in-the-path`, {
    all: { oauth: { tokenUrl: receiver.url, clientId: 'c', clientSecret: '***' } },
    unset: { url: '${URL}', headers: { 'X-Key': '${KEY}' }, reconcileSeconds: 60 },
    mirror: { mirror: true, events: null },
    created: { events: ['jira:issue_created'] },
    other: { jql: 'project = OPS' },
    people: { ignoreActors: ['bot-1'] },
    priority: { watchFields: ['priority'] },
    mine: { jql: 'assignee in membersOf("ops")' },
    off: { enabled: false },
    script: { url: null, script: 'throws' },
    digest: { events: null, jql: 'project = WEB', schedule: { cron: '0 * * * * ?' } },
  });
  const scripts = { throws: { source: 'throw new Error("ran")', connections: ['crm'] } };
  const { code, stdout, stderr, json } = await tryOn({ scripts, webhooks }, edit(), '--json');
  await receiver.stop();

  expect(json().results).toHaveLength(Object.keys(webhooks).length);
  expect(summaryOf(json())).toEqual({
    all: 'sent',
    unset: 'sent',
    mirror: 'sent',
    created: 'not-sent it does not take this type of event',
    other: expect.stringMatching(/^not-sent .*`project = OPS`: project was WEB/),
    people: expect.stringMatching(/^not-sent .*ignoreActors/),
    priority: expect.stringMatching(/^not-sent .*watched/),
    mine: expect.stringMatching(/^held .*Jira would be asked/),
    off: 'held the webhook is disabled',
    script: 'sent',
    digest: 'not-sent it runs on a schedule',
  });
  expect([code, stderr, receiver.requests]).toEqual([0, '', []]);
  expect(stdout).not.toContain('key-in-the-path');
});

test('the bodies are those that a service sends', async () => {
  const [service, receiver] = await Promise.all([startService(), startReceiver()]);
  const webhooks = hooks(receiver.url, {
    chat: { preset: 'slack', immediate: true },
    text: {
      template: '{{issue.key}}: {{issue.fields.summary}}',
      contentType: 'text/plain',
      immediate: true,
    },
    narrow: { fields: ['summary'], immediate: true },
  });
  await hookwell('apply -', { input: JSON.stringify({ webhooks }), env: envFor(service) });
  await service.postEvent(edit());
  await eventually(() => expect(receiver.requests).toHaveLength(3));
  await Promise.all([service.stop(), receiver.stop()]);

  const { results } = (await tryOn({ webhooks }, edit(), '--json')).json();
  const comparable = (body: unknown) =>
    String(body).replace(/"deliveryId":"\w+"|"sequence":\d+/g, '');
  expect(new Set(results.map(({ request }) => comparable(request.body)))).toEqual(
    new Set(receiver.requests.map(({ body }) => comparable(body))),
  );
  expect(results[2].request.body).not.toContain('A long story');
});

test('a restricted issue is shown only for a webhook that may have it', async () => {
  const webhooks = hooks('https://a.example.com/in', {
    chat: { preset: 'slack' },
    text: { template: 'About {{issue.key}}', contentType: 'text/plain', includeRestricted: true },
  });
  const { stdout } = await tryOn({ webhooks }, edit({ security: { id: '1', name: 'Staff' } }));
  expect(stdout).toMatch(/^"chat" would get nothing: .*restricted/im);
  expect(stdout).toContain('"text" would be sent: POST https://a.example.com/***\n  About WEB-1\n');
});

test("with --site, only that site's webhooks get the event, and links lead to its Jira", async () => {
  const jiraAt = (baseUrl: string) => ({ baseUrl, deployment: 'datacenter', token: '${TOKEN}' });
  const webhooks = hooks('https://a.example.com/in', {
    main: { preset: 'slack' },
    second: { preset: 'slack', site: 'dc' },
  });
  const jira = jiraAt('https://main.example.com');
  const sites = { dc: { jira: jiraAt('https://dc.example.com') } };
  const tried = async (more: object) =>
    (await tryOn({ jira, webhooks, ...more }, edit(), '--site', 'dc', '--json')).json();

  const named = await tried({ sites });
  expect(summaryOf(named)).toEqual({
    main: 'not-sent it takes events from the site default',
    second: 'sent',
  });
  expect(named.results[1].request.body).toContain('https://dc.example.com/browse/WEB-1');
  // These files leave the site to the service, so only the event says where its Jira is.
  expect((await tried({})).results[1].request.body).toContain(
    'https://jira.example.com/browse/WEB-1',
  );
  expect(await tryOn({ sites, webhooks }, edit(), '--site', 'cd')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Its sites are: default, dc'),
  });
});

test('a template that fails on this event gives its cause, and exit code 1', async () => {
  const template = '{{#issue.fields.rows}}{{issue.fields.description}}{{/issue.fields.rows}}';
  const webhooks = hooks('https://a.example.com/in', {
    big: { template, contentType: 'text/plain' },
  });
  const event = edit({ rows: Array(1000).fill({}), description: 'x'.repeat(30_000) });
  expect(await tryOn({ webhooks }, event)).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/"big" would fail: .*template/i),
  });
});

test.each([
  ['{"webhookEvent":', 'event.json is not JSON'],
  ['{"key": "WEB-1", "fields": {}}', 'event.json is not the body of a Jira webhook'],
])('the event %s is refused', async (event, message) => {
  const { code, stderr } = await tryOn({ webhooks: {} }, event);
  expect([code, stderr]).toEqual([2, expect.stringContaining(message)]);
});
