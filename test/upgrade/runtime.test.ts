// Today's local runtime takes over the data that scenarios/runtime.ts left in format 2.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { openStore } from '../../lib/local/aws/dynalite-store.ts';
import { dynamoDbService } from '../../lib/local/aws/dynamodb.ts';
import { systemClock } from '../../lib/platform/clock.ts';
import type { OutboundRequest, Send } from '../../lib/platform/exchange.ts';
import { startAwsDestinations } from '../support/aws-destinations.ts';
import { eventually } from '../support/eventually.ts';
import { temporaryFolder } from '../support/process.ts';
import { type Service, startService } from '../support/service.ts';
import { readFixture, type RuntimeFixture } from './fixture.ts';
import { fillTables } from './tables.ts';

const { stoppedAt, tables, secrets, session } = readFixture<RuntimeFixture>('format-2-runtime');
const folder = temporaryFolder();
const aws = await startAwsDestinations();
let service: Service;

const crmRequests: OutboundRequest[] = [];
const send: Send = async (request) => {
  crmRequests.push(request);
  return { kind: 'reply', status: 200, headers: {}, body: '{}', truncated: false };
};
const get = async (path: string) => (await service.api('GET', `/api/${path}`)).body;

beforeAll(async () => {
  const store = await openStore(join(folder, 'tables'), () => {});
  await fillTables(dynamoDbService(store), tables);
  await store.db.close();
  const sinceStop = Date.now() - stoppedAt;
  service = await startService({
    folder,
    secrets,
    destinationEndpoint: aws.url,
    clock: { ...systemClock, now: () => Date.now() - sinceStop },
    wrapHost: (host) => ({ ...host, send }),
  });
});

afterAll(async () => {
  await service.stop();
  await aws.stop();
  rmSync(folder, { recursive: true });
});

test('every backlog and the queue with a consumer drain', async () => {
  await eventually(async () => {
    expect((await get('webhooks')).items.map(({ backlog }) => backlog)).toEqual(Array(6).fill(0));
    expect(await get('queues/work/stats')).toMatchObject({ total: 0 });
  });
});

test('each AWS destination gets the delivery that was held, and not the one before it', () => {
  expect(aws.messages.map(({ target, json }) => `${target} ${json.issue.key}`).toSorted()).toEqual([
    'bus ABC-2',
    'queue.fifo ABC-2',
    'topic ABC-2',
  ]);
  expect(
    [...aws.files].map(([path, bytes]) => [path, JSON.parse(gunzipSync(bytes).toString())]),
  ).toMatchObject([[expect.stringMatching(/^warehouse\/issues\//), { issue: { key: 'ABC-2' } }]]);
});

test("a script's held delivery runs once, with its connection's sealed header", () => {
  const cases = crmRequests.filter(({ url }) => url === 'https://crm.example.com/cases');
  expect(cases.map(({ body }) => String(body))).toEqual(['{"key":"ABC-2"}']);
  expect(cases[0].headers).toMatchObject({ authorization: 'Bearer sealed-crm-token' });
});

test("the store keeps its count, and a queue's consumer takes the message that it had failed", async () => {
  expect((await get('store')).items).toMatchObject([
    { key: 'consumed', value: 'waiting' },
    { key: 'copied', value: 2 },
  ]);
});

test('the messages that a webhook pushed keep their order', async () => {
  const { body } = await service.api('POST', '/api/queues/inbox/pull', { count: 10 });
  expect(body.items.map(({ payload }) => payload.issue.key)).toEqual(['ABC-1', 'ABC-2']);
});

test('a person stays signed in, and the settings of single sign-on open', async () => {
  const reply = await fetch(`${service.url}/api/sso`, {
    headers: { cookie: `hookwell_session=${session}` },
  });
  const settings = await reply.json();
  expect(settings).toMatchObject({ clientId: 'hookwell', roles: { admin: ['platform'] } });
  expect(settings).not.toHaveProperty('credentialsError');
});

test('each webhook keeps includeRestricted, and no function failed', async () => {
  const { items } = await get('webhooks');
  expect(items.map(({ includeRestricted }) => includeRestricted)).toEqual(Array(6).fill(true));
  expect(service.logs.filter(({ level }) => level === 'error')).toEqual([]);
});
