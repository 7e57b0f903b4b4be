import { randomBytes } from 'node:crypto';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { Webhook } from 'standardwebhooks';
import { create } from '../../lambdas/ingest.ts';
import { table } from '../../lib/platform/aws/table.ts';
import { DICTIONARY } from '../../lib/platform/aws/compression.ts';
import { hubSignature } from '../../lib/jira/events/signature.ts';
import { derivedId } from '../../lib/platform/ids.ts';
import { issueEvent, rename } from '../support/bodies.ts';
import { startReceiver } from '../support/receiver.ts';
import { startService } from '../support/service.ts';

let service, receiver, secret;

beforeAll(async () => {
  [service, receiver] = await Promise.all([
    startService({ settings: { debounceSeconds: 0 } }),
    startReceiver(),
  ]);
  ({ secret } = (
    await service.api('POST', '/api/webhooks', {
      name: 'all',
      url: receiver.url,
      events: ['*'],
      includeRestricted: true,
    })
  ).body);
});
afterAll(() => Promise.all([service.stop(), receiver.stop()]));

async function deliveryOf(elementId) {
  const isIt = ({ json }) => json.hookwell.elementId === elementId;
  return (await receiver.waitFor((requests) => requests.some(isIt))).find(isIt);
}

test("the signature is Atlassian's", () => {
  expect(hubSignature("It's a Secret to Everybody", 'Hello World!')).toBe(
    'sha256=a4771c39fbe90f317c7824e83ddef3caae9cb3d976c214ace1f2937e133263c9',
  );
});

test('the dictionary that stored events need is unchanged', () => {
  expect(derivedId(DICTIONARY)).toBe('fy4r2qbT58erd4r3');
});

test('a delivery verifies as a Standard Webhook and as a Jira webhook', async () => {
  const event = issueEvent('updated', 1, { summary: 'Größe 😀 \u2028' }, [], '1');
  expect((await service.postEvent(event)).body).toEqual({ outcome: 'queued' });
  const { body, headers, json } = await deliveryOf('1');
  expect(new Webhook(secret).verify(body, headers)).toMatchObject(event);
  expect(headers['x-hub-signature']).toBe(hubSignature(secret, body));
  expect(headers['webhook-id']).toBe(json.hookwell.deliveryId);
});

test.each([
  [undefined],
  ['sha256=00'],
  [hubSignature('another secret', JSON.stringify(rename(1)))],
])('the signature %p gets 401, and nothing is stored', async (signature) => {
  const before = await table(service.host, 'events').count({});
  const reply = await fetch(`${service.url}/jira/events?user_id=1`, {
    method: 'POST',
    body: JSON.stringify(rename(1)),
    headers: signature ? { 'x-hub-signature': signature } : {},
  });
  expect([reply.status, (await reply.json()).field]).toEqual([401, 'X-Hub-Signature']);
  expect(await table(service.host, 'events').count({})).toBe(before);
});

test.each([
  ['', /not JSON/],
  ['{"a":', /not JSON/],
  ['[]', /JSON object/],
  ['null', /JSON object/],
  [`{"a":${'['.repeat(100_000)}${']'.repeat(100_000)}}`, /limit of 200 levels/],
  [`{"a":${'['.repeat(100_000)}1e999${']'.repeat(100_000)}}`, /limit of 200 levels/],
])('bad body %# gets 400 with the cause', async (body, cause) => {
  expect(await service.postEvent(body)).toMatchObject({
    status: 400,
    body: { detail: expect.stringMatching(cause) },
  });
});

test('a byte order mark and CRLF change nothing', async () => {
  const event = rename(1, '2');
  await service.postEvent(`\ufeff${JSON.stringify(event, null, 2).replaceAll('\n', '\r\n')}`);
  expect((await deliveryOf('2')).json).toMatchObject(event);
});

test('a body that says nothing of what happened is visibly ignored', async () => {
  expect(await service.postEvent({ hello: 1 })).toMatchObject({
    status: 200,
    body: { outcome: 'ignored', reason: expect.stringContaining('webhookEvent') },
  });
});

test.each([
  ['31', { webhookEvent: 'widget_created', widget: { id: 31 } }],
  ['32', { ...rename(1, '32'), comment: 'text', changelog: 'odd', timestamp: {} }],
  ['33', { transition: {}, issue: { id: '33', fields: null }, comment: 'text' }],
])('the odd body about %s is delivered', async (elementId, body) => {
  await service.postEvent(body);
  expect((await deliveryOf(elementId)).json).toMatchObject(body);
});

test('a body of 5 MB goes through S3, whole', async () => {
  const description = randomBytes(3_750_000).toString('base64');
  await service.postEvent(issueEvent('updated', 1, { description }, [], '4'));
  expect((await deliveryOf('4')).json.issue.fields.description === description).toBe(true);
});

test('a store that fails gives 503, so that Jira retries', async () => {
  const handler = create({
    ...service.host,
    env: { ...service.host.env, HOOKWELL_TABLE_EVENTS: 'missing' },
  });
  const body = JSON.stringify(rename(1, '5'));
  expect(
    (
      await handler({
        body,
        headers: { 'x-hub-signature': hubSignature(service.jiraSecret, body) },
      })
    ).statusCode,
  ).toBe(503);
});

test('a custom event is delivered with its data', async () => {
  const event = { eventType: 'custom:deploy', elementId: 'api/1 ü', data: { version: 3 } };
  expect((await service.api('POST', '/api/events', event)).body).toEqual({ outcome: 'queued' });
  expect((await deliveryOf('api/1 ü')).json).toMatchObject(event);
});

test.each([
  ['{"eventType":"avi:jira:updated:issue","elementId":"1"}', 'eventType'],
  ['{"eventType":"custom:a"}', 'elementId'],
  ['{"eventType":"custom:a","elementId":1.5}', 'elementId'],
])('the custom event %s is refused at its field', async (body, field) => {
  expect(await service.api('POST', '/api/events', body)).toMatchObject({
    status: 400,
    body: { field },
  });
});
