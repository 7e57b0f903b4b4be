import { gunzipSync } from 'node:zlib';
import { afterEach, beforeEach, describe, expect, test } from '@jest/globals';
import { issues } from '../delivery/editing.ts';
import { startAwsDestinations } from '../support/aws-destinations.ts';
import { issueEvent, rename } from '../support/bodies.ts';
import { eventually } from '../support/eventually.ts';
import { startService } from '../support/service.ts';

const arn = (service, name) => ({ arn: `arn:aws:${service}:eu-west-1:123456789012:${name}` });
const KINDS = {
  sqs: { sqs: arn('sqs', 'jira') },
  sns: { sns: arn('sns', 'jira') },
  eventBridge: { eventBridge: arn('events', 'event-bus/jira') },
  s3: { s3: { bucket: 'jira', prefix: '/raw/issues/' }, batch: { size: 20, waitSeconds: 0 } },
};

let aws, service;
beforeEach(async () => {
  aws = await startAwsDestinations();
  const settings = { debounceSeconds: 0, retrySeconds: [1], probeSeconds: 1 };
  service = await startService({ destinationEndpoint: aws.url, settings });
});
afterEach(async () => {
  await service.stop();
  await aws.stop();
});

const save = (fields) =>
  service.api('POST', '/api/webhooks', { name: 'aws', events: ['issue'], ...fields });
const view = async (id) => (await service.api('GET', `/api/webhooks/${id}`)).body;
const rows = async (status) =>
  (await service.api('GET', `/api/logs?status=${status}&limit=100`)).body.items;
const expectRows = (status, count) =>
  eventually(async () => {
    const found = await rows(status);
    expect(found).toHaveLength(count);
    return found;
  });
const sends = () => aws.calls.filter(({ entries, file }) => entries.length > 0 || file);

/** Holds the events in the backlog, so that they leave together. */
async function sendTogether(fields, events) {
  const { id } = (await save({ ...fields, enabled: false })).body;
  for (const event of events) await service.postEvent(event);
  await eventually(async () => expect((await view(id)).backlog).toBe(events.length));
  await service.api('PATCH', `/api/webhooks/${id}`, { enabled: true });
}

describe.each(['sqs', 'sns', 'eventBridge'])('%s', (kind) => {
  test('gets ten bodies a call, and only an entry that failed inside a 200 is sent again', async () => {
    let failures = 1;
    aws.script = ({ entries }) =>
      entries.length === 10 && failures-- > 0
        ? { failed: new Map([[entries[4].id, { code: 'InternalFailure', isSendersFault: false }]]) }
        : undefined;
    await sendTogether(KINDS[kind], issues(12));
    await expectRows('success', 12);
    expect(sends().flatMap(({ entries }) => entries)).toHaveLength(13);
    expect(new Set(aws.messages.map(({ json }) => json.issue.id)).size).toBe(12);
    expect(await rows('failed')).toMatchObject([
      { error: expect.stringContaining('AWS answered InternalFailure') },
    ]);

    const [{ attributes, json }] = aws.messages;
    const { deliveryId, eventType, elementId } = json.hookwell;
    expect(attributes).toEqual(
      kind === 'eventBridge'
        ? { Source: 'hookwell', DetailType: eventType }
        : { deliveryId, eventType, elementId },
    );
  });

  test('never gets a body that is cut or too large, and large bodies share no call', async () => {
    const limit = kind === 'sns' ? 256_000 : 1_000_000;
    const sized = (share, index) =>
      issueEvent(
        'created',
        1,
        { description: 'é'.repeat(Math.floor((limit * share) / 2)), summary: '🚀\uffff' },
        [],
        String(index + 1),
      );
    await sendTogether(KINDS[kind], [0.6, 0.6, 1.1].map(sized));
    await expectRows('success', 2);
    expect(await expectRows('failed', 1)).toMatchObject([
      { code: 'too-large', elementId: '3', error: expect.stringContaining('use fields') },
    ]);
    expect(aws.messages.map(({ json }) => json.issue.fields.summary)).toEqual(
      Array(2).fill('🚀\uffff'),
    );
  });
});

test.each(['sqs', 'sns'])(
  'FIFO %s drops a repeat, keeps a replay, and has a group for each element',
  async (kind) => {
    let failures = 1;
    aws.script = ({ entries }) =>
      entries.length > 0 && failures-- > 0
        ? { error: { status: 500, code: 'InternalError' }, isKept: true }
        : undefined;
    await save({ [kind]: arn(kind, 'jira.fifo') });
    await service.postEvent(rename(1, '7'));
    await expectRows('failed', 1);
    await service.postEvent(rename(2, '7'));
    const [newest] = await expectRows('success', 2);
    await service.api('POST', `/api/logs/${newest.id}/replay`);
    await expectRows('success', 3);
    expect(aws.messages.map(({ groupId, json }) => [groupId, json.issue.fields.summary])).toEqual([
      ['7', 'v1'],
      ['7', 'v2'],
      ['7', 'v2'],
    ]);
  },
);

test('s3 gets one gzipped file for a batch, with a line for each body', async () => {
  await sendTogether({ ...KINDS.s3, template: '{\r\n  "key": {{issue.key}}\n}\n' }, issues(3));
  const [{ id }] = await expectRows('success', 3);
  const [[name, bytes]] = aws.files;
  expect(name).toMatch(/^jira\/raw\/issues\/dt=\d{4}-\d\d-\d\d\/\w+\.json\.gz$/);
  const lines = gunzipSync(bytes).toString().split('\n');
  expect(lines.pop()).toBe('');
  expect(new Set(lines.map((line) => JSON.parse(line).key))).toEqual(
    new Set(['WEB-1', 'WEB-2', 'WEB-3']),
  );
  expect((await service.api('GET', `/api/logs/${id}`)).body.request.url).toBe(`s3://${name}`);
});

test.each(Object.keys(KINDS))(
  '%s that does not exist cannot be saved, and one that is deleted later loses nothing',
  async (kind) => {
    aws.missing.add('jira');
    expect(await save(KINDS[kind])).toMatchObject({
      status: 400,
      body: { code: 'destination-not-found', detail: expect.stringContaining('grantSendTo') },
    });
    aws.missing.clear();
    const { id } = (await save(KINDS[kind])).body;

    aws.missing.add('jira');
    await service.postEvent(rename(1));
    await eventually(async () =>
      expect((await view(id)).health).toMatchObject({
        state: 'down',
        lastError: expect.stringContaining('does not exist'),
      }),
    );
    expect((await service.api('PATCH', `/api/webhooks/${id}`, { name: 'renamed' })).status).toBe(
      200,
    );
    aws.missing.clear();
    await expectRows('success', 1);
    expect(aws.messages.length + aws.files.size).toBe(1);
  },
);

test('entries that are refused in a call that accepts others are at fault, and the queue is healthy', async () => {
  const isBad = ({ body }) => Number(JSON.parse(body).issue.id) <= 3;
  const refusal = { code: 'InvalidParameterValue', isSendersFault: true };
  aws.script = ({ entries }) => ({
    failed: new Map(entries.filter(isBad).map(({ id }) => [id, refusal])),
  });
  await sendTogether(KINDS.sqs, issues(6));
  const [{ webhookId }] = await expectRows('success', 3);
  await eventually(async () =>
    expect(await view(webhookId)).toMatchObject({ abandoned: 3, health: { state: 'healthy' } }),
  );
});

test('a grant that is withdrawn holds the deliveries, and the error says how to grant it', async () => {
  await save(KINDS.sqs);
  aws.script = () => ({ error: { status: 403, code: 'AccessDenied' } });
  await service.postEvent(rename(1));
  await eventually(async () =>
    expect((await rows('failed'))[0].error).toContain(
      `add ${KINDS.sqs.sqs.arn} to the stack's destinations`,
    ),
  );
  aws.script = () => undefined;
  await expectRows('success', 1);
});
