import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { Webhook } from 'standardwebhooks';
import { tables } from '../../lib/platform/aws/resources.ts';
import { table } from '../../lib/platform/aws/table.ts';
import { rename } from '../support/bodies.ts';
import { eventually } from '../support/eventually.ts';
import { startReceiver } from '../support/receiver.ts';
import { startService } from '../support/service.ts';

let service, receiver, api;
let count = 0;

beforeAll(async () => {
  [service, receiver] = await Promise.all([
    startService({ settings: { debounceSeconds: 0 } }),
    startReceiver(),
  ]);
  ({ api } = service);
});
afterAll(() => Promise.all([service.stop(), receiver.stop()]));

const post = (fields = {}) =>
  api('POST', '/api/webhooks', {
    name: `hook ${++count}`,
    url: `${receiver.url}/path`,
    events: ['sprint_closed'],
    ...fields,
  });
const made = async (fields?) => (await post(fields)).body;
const patch = ({ id }, changes) => api('PATCH', `/api/webhooks/${id}`, changes);

async function sentByTest({ id }) {
  await api('POST', `/api/webhooks/${id}/test`);
  return receiver.requests.at(-1);
}

test('a new webhook has its defaults, and shows its secret once', async () => {
  const { status, body } = await post();
  expect(status).toBe(201);
  expect(body).toMatchObject({
    method: 'POST',
    contentType: 'application/json',
    timeoutSeconds: 15,
    enabled: true,
    includeRestricted: false,
    backlog: 0,
    disabledReason: null,
    secret: expect.stringMatching(/^whsec_/),
  });
  expect((await api('GET', `/api/webhooks/${body.id}`)).body).not.toHaveProperty('secret');
});

test.each([
  [{ name: undefined }, /^name: is required/],
  [{ url: undefined }, /^url: is required/],
  [{ url: 'example.com/hook' }, /^url: must be an http/],
  [{ url: 'https://me:pw@example.com' }, /^url: may not hold/],
  [{ url: 'https://example.com/***' }, /^url: contains \*\*\*/],
  [
    { oauth: { tokenUrl: 'https://example.com/***', clientId: 'a', clientSecret: 'b' } },
    /^oauth.tokenUrl: contains \*\*\*/,
  ],
  [{ events: undefined }, /^events: is required/],
  [{ events: ['issue_updated'] }, /did you mean "jira:issue_updated"/],
  [{ events: ['Issues'] }, /^events: "Issues" is not/],
  [{ evnets: [] }, /^evnets: is not a known field/],
  [{ headers: { 'X-A': 'a\r\nX-B: b' } }, /^headers.X-A: must be printable/],
  [{ headers: { 'Webhook-Id': 'a' } }, /^headers.Webhook-Id: is set by Hookwell/],
  [{ secret: 'plain' }, /^secret: must be whsec_/],
  [{ template: '{}', preset: 'slack' }, /^template: cannot be given together with preset/],
  [{ template: '{"a": "{{#x}}"}' }, /^template: .*line 1/i],
  [{ jql: 'project = ' }, /^jql: .*line 1/i],
  [{ jql: 'summary ~ "x"' }, /^jql: .*connection/],
  [{ events: ['issue'], reconcileSeconds: 60 }, /^reconcileSeconds: needs a Jira connection/],
  [{ events: undefined, mirror: true }, /^mirror: needs a Jira connection/],
  [{ url: undefined, script: 'missing' }, /^script: no script/],
  [{ ratePerSecond: 0 }, /^ratePerSecond:/],
])('%j is refused with the cause', async (fields, cause) => {
  const { status, headers, body } = await post(fields);
  expect([status, headers.get('content-type')]).toEqual([400, 'application/problem+json']);
  expect(body.detail).toMatch(cause);
});

test('saving says what a filter means for events with no issue', async () => {
  expect((await made({ events: ['project'], jql: 'project = WEB' })).warnings).toContainEqual(
    expect.stringContaining('about no issue'),
  );
});

test('of many saves under one name, one wins', async () => {
  const replies = await Promise.all([1, 2, 3, 4].map(() => post({ name: 'contested' })));
  expect(replies.map(({ status }) => status).sort((a, b) => a - b)).toEqual([201, 409, 409, 409]);
  expect((await patch(await made(), { name: 'contested' })).status).toBe(409);
});

test('PATCH changes only the keys given, and null clears one', async () => {
  const webhook = await made({ ratePerSecond: 2, timeoutSeconds: 5, method: 'PUT' });
  const { body } = await patch(webhook, {
    ratePerSecond: null,
    timeoutSeconds: null,
    preset: 'slack',
  });
  expect(body).toMatchObject({ method: 'PUT', timeoutSeconds: 15, includeRestricted: false });
  expect(body).not.toHaveProperty('ratePerSecond');
});

test('a reply can be sent back whole, and what it hid is kept', async () => {
  const webhook = await made({ headers: { 'X-Key': 'the key' } });
  const shown = (await api('GET', `/api/webhooks/${webhook.id}`)).body;
  expect((await patch(webhook, shown)).status).toBe(200);
  const sent = await sentByTest(webhook);
  expect([sent.path, sent.headers['x-key']]).toEqual(['/path', 'the key']);
  expect(() => new Webhook(webhook.secret).verify(sent.body, sent.headers)).not.toThrow();
});

test('headers do not follow a URL to another origin', async () => {
  const webhook = await made({ headers: { 'X-Key': 'the key' } });
  const url = 'https://other.example.com/hook';
  expect((await patch(webhook, { url })).body.field).toBe('headers');
  expect((await patch(webhook, { url, headers: { 'X-Key': '***' } })).body.field).toBe(
    'headers.X-Key',
  );
  expect((await patch(webhook, { url, headers: null })).status).toBe(200);
});

test('check names what would change, and saves nothing', async () => {
  const webhook = await made({ headers: { A: 'a' } });
  const { body } = await api('POST', '/api/webhooks/check', {
    id: webhook.id,
    headers: { A: 'a' },
    url: `${receiver.url}/moved`,
  });
  expect(body.changed).toEqual(['url']);
  expect((await sentByTest(webhook)).path).toBe('/path');
});

test('both secrets verify during the overlap of a rotation, and only the new one after it', async () => {
  const webhook = await made();
  const verifying = async (...secrets) => {
    const { body, headers } = await sentByTest(webhook);
    const verifies = (secret) =>
      Promise.resolve(secret)
        .then((text) => new Webhook(text).verify(body, headers))
        .then(
          () => true,
          () => false,
        );
    return Promise.all(secrets.map(verifies));
  };
  const second = (await api('POST', `/api/webhooks/${webhook.id}/rotate-secret`)).body.secret;
  await patch(webhook, { timeoutSeconds: 3 });
  expect(await verifying(webhook.secret, second)).toEqual([true, true]);
  const third = (
    await api('POST', `/api/webhooks/${webhook.id}/rotate-secret`, { overlapSeconds: 0 })
  ).body.secret;
  expect(await verifying(webhook.secret, second, third)).toEqual([false, false, true]);
});

test('preview renders a sample, or a logged event with an unsaved template', async () => {
  const webhook = await made({ events: ['issue'], preset: 'slack' });
  expect(
    JSON.parse((await api('POST', `/api/webhooks/${webhook.id}/preview`)).body.body),
  ).toHaveProperty('blocks');
  await service.postEvent(rename(7));
  const row = await eventually(
    async () => (await api('GET', `/api/logs?webhookId=${webhook.id}`)).body.items[0].id,
  );
  const { body } = await api('POST', `/api/webhooks/${webhook.id}/preview`, {
    logId: row,
    template: '{"s":"{{issue.fields.summary}}"}',
  });
  expect(body.body).toBe('{"s":"v7"}');
  await api('DELETE', `/api/webhooks/${webhook.id}`);
});

test('credentials are in no later reply, log row, log line or stored item, though the receiver echoes them', async () => {
  const secrets = ['path-credential', 'query-credential', 'header-credential'];
  receiver.respond(({ path, headers }) => ({
    status: 404,
    body: `Cannot POST ${path} ${JSON.stringify(headers)}`,
  }));
  const webhook = await made({
    events: ['issue'],
    url: `${receiver.url}/${secrets[0]}?key=${secrets[1]}`,
    headers: { Authorization: `Bearer ${secrets[2]}` },
  });
  await service.postEvent(rename(1, '77'));
  const row = await eventually(
    async () => (await api('GET', `/api/logs?webhookId=${webhook.id}`)).body.items[0].id,
  );
  const replies = await Promise.all([
    ...['/api/webhooks', '/api/logs', `/api/logs/${row}`, '/api/audit'].map((path) =>
      api('GET', path),
    ),
    api('POST', `/api/webhooks/${webhook.id}/test`),
    patch(webhook, { timeoutSeconds: 9 }),
  ]);
  const stored = await Promise.all(
    Object.keys(tables).map((name) => table(service.host, name).all({})),
  );
  const everything = JSON.stringify([replies, stored, service.logs]);
  expect(everything).toContain('Cannot POST');
  for (const secret of [...secrets, webhook.secret]) expect(everything).not.toContain(secret);
});

test('a deleted webhook leaves its log, and nothing else', async () => {
  const webhook = await made({ events: ['issue'], enabled: false });
  await service.postEvent(rename(1, '78'));
  await api('POST', `/api/webhooks/${webhook.id}/test`);
  await eventually(async () =>
    expect((await api('GET', `/api/webhooks/${webhook.id}`)).body.backlog).toBe(1),
  );
  expect((await api('DELETE', `/api/webhooks/${webhook.id}`)).status).toBe(204);
  expect((await api('GET', `/api/webhooks/${webhook.id}`)).status).toBe(404);
  await eventually(async () => {
    const stored = await Promise.all(
      ['lanes', 'owed', 'due'].map((name) => table(service.host, name).all({})),
    );
    expect(stored.flat().filter(({ pk }) => pk.includes(webhook.id))).toEqual([]);
  });
  expect((await api('GET', '/api/logs')).body.items.map((row) => row.webhookId)).toContain(
    webhook.id,
  );
});

test.each([false, true])(
  'includeRestricted stays %s through every edit of the format or the destination',
  async (includeRestricted) => {
    const hook = await made({ preset: 'slack', ...(includeRestricted && { includeRestricted }) });
    const edits = [
      hook,
      { preset: null },
      { template: '{}' },
      { template: null, url: null, sqs: { arn: 'arn:aws:sqs:us-east-1:123456789012:jira' } },
      { sqs: null, url: 'https://example.com/again' },
    ];
    for (const edit of edits)
      expect((await patch(hook, edit)).body).toMatchObject({ includeRestricted });
  },
);

test('an empty list clears watchFields and ignoreActors, but never widens fields', async () => {
  const hook = await made({ watchFields: ['status'], ignoreActors: ['bot'], fields: ['status'] });
  const { body } = await patch(hook, { watchFields: [], ignoreActors: [] });
  expect([body.id, body.watchFields, body.ignoreActors]).toEqual([hook.id, undefined, undefined]);
  expect((await patch(hook, { fields: [] })).body.detail).toBe('fields: must not be empty');
});

test.each([
  [{ timeoutSeconds: '5' }, 'timeoutSeconds: must be a number'],
  [{ timeoutSeconds: 0 }, 'timeoutSeconds: must be more than 0'],
  [{ timeoutSeconds: 61 }, 'timeoutSeconds: must be at most 60'],
  [{ name: 'n'.repeat(101) }, 'name: must be at most 100 characters'],
  [{ events: 'issue' }, 'events: must be a list'],
  [{ preset: 'irc' }, 'preset: must be one of "slack", "teams", "discord"'],
  [{ headers: { 'Content-Type': 'text/plain' } }, 'headers.Content-Type: is set with contentType'],
  [{ template: 'Look at {{issue.key}}' }, 'set contentType to text/plain'],
])('%j is refused in plain words', async (fields, detail) => {
  expect((await post(fields)).body.detail).toContain(detail);
});

test('retention cannot be made shorter than the time for which a webhook waits', async () => {
  const escalation = { events: ['issue'], jql: 'priority = Highest', on: 'enter' };
  const webhook = await made({ ...escalation, afterSeconds: 3 * 86_400 });
  const keepFor = (retentionDays) => api('PATCH', '/api/settings', { retentionDays });
  expect((await keepFor(2)).body).toMatchObject({
    status: 400,
    field: 'retentionDays',
    detail: expect.stringContaining(webhook.name),
  });
  expect((await patch(webhook, { enabled: false })).status).toBe(200);
  expect([(await keepFor(4)).status, (await keepFor(null)).status]).toEqual([200, 200]);
});
