// Long numbers, deep nesting and half an emoji, from each way in to each way out.
import { gunzipSync } from 'node:zlib';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { startJira } from '../../lib/local/jira/server.ts';
import { systemClock } from '../../lib/platform/clock.ts';
import { startAwsDestinations } from '../support/aws-destinations.ts';
import { rename } from '../support/bodies.ts';
import { eventually } from '../support/eventually.ts';
import { startReceiver } from '../support/receiver.ts';
import { startService } from '../support/service.ts';

const LONG = '1234567890123456789';
const NUMBERS = `{"long":${LONG},"fine":0.12345678901234567891,"huge":1e400}`;
const arnOf = (service, name) => `arn:aws:${service}:eu-west-1:123456789012:${name}`;

let service, receiver, aws, jira;
beforeAll(async () => {
  [receiver, aws, jira] = await Promise.all([
    startReceiver(),
    startAwsDestinations(),
    startJira({ clock: systemClock }),
  ]);
  service = await startService({ settings: { debounceSeconds: 0 }, destinationEndpoint: aws.url });
});
afterAll(async () => {
  await service.stop();
  await Promise.all([receiver.stop(), aws.stop(), jira.stop()]);
});

async function api(method, path, body?) {
  const reply = await service.api(method, `/api/${path}`, body);
  if (reply.status >= 300) throw new Error(JSON.stringify(reply.body));
  return reply.body;
}
const addWebhook = (name, definition) =>
  api('POST', 'webhooks', { name, events: [`custom:${name}`], ...definition });
const send = (name, data: string, elementId = '1') =>
  api('POST', 'events', `{"eventType":"custom:${name}","elementId":${elementId},"data":${data}}`);
const first = (list) =>
  eventually(async () => {
    const [item] = await list();
    expect(item).toBeDefined();
    return item;
  });
const requestTo = (path) =>
  first(() => receiver.requests.filter((each) => each.path.startsWith(path)));
const messageIn = (queue) =>
  first(async () => (await api('GET', `queues/${queue}/messages`)).items);
const awsBodyAt = async (name) =>
  (await first(() => aws.messages.filter(({ target }) => target.endsWith(name)))).body;

/** Each gives a webhook's destination, and a function that waits for the text that arrives there. */
const DESTINATIONS = {
  url: async (name) => [
    { url: `${receiver.url}/${name}` },
    async () => (await requestTo(`/${name}`)).body,
  ],
  batch: async (name) => [
    { url: `${receiver.url}/${name}`, batch: { size: 5, waitSeconds: 0 } },
    async () => (await requestTo(`/${name}`)).body,
  ],
  template: async (name) => [
    { url: `${receiver.url}/${name}`, template: '{"data":{{data}}}' },
    async () => (await requestTo(`/${name}`)).body,
  ],
  sqs: async (name) => [{ sqs: { arn: arnOf('sqs', name) } }, () => awsBodyAt(name)],
  sns: async (name) => [{ sns: { arn: arnOf('sns', name) } }, () => awsBodyAt(name)],
  eventBridge: async (name) => [
    { eventBridge: { arn: arnOf('events', `event-bus/${name}`) } },
    () => awsBodyAt(name),
  ],
  s3: async () => [
    { s3: { bucket: 'exact' }, batch: { size: 5, waitSeconds: 0 } },
    async () => gunzipSync(await first(() => aws.files.values())).toString(),
  ],
  async queue(name) {
    await api('POST', 'queues', { name });
    return [{ queue: name }, async () => JSON.stringify((await messageIn(name)).payload)];
  },
};

/** With the body and `data`, this is as deep as ingest allows. */
const DEEP = '['.repeat(198) + ']'.repeat(198);
const AWKWARD = `{"numbers":${NUMBERS},"big":1.0E16,"text":"🚀\\ud83d","deep":${DEEP}}`;

test.each(Object.keys(DESTINATIONS))(
  '%s gets what ingest took, exact and well-formed',
  async (kind) => {
    const name = `to-${kind}`;
    const [destination, arrived] = await DESTINATIONS[kind](name);
    await addWebhook(name, destination);
    await send(name, AWKWARD);
    expect(await arrived()).toContain(
      `{"numbers":${NUMBERS},"big":10000000000000000,"text":"🚀\ufffd","deep":${DEEP}}`,
    );
  },
);

test('a script gets long numbers as text, and can push its whole event', async () => {
  await api('POST', 'queues', { name: 'from-script' });
  await api('POST', 'scripts', { name: 'copy', source: `queue.push('from-script', event)` });
  await addWebhook('script', { script: 'copy' });
  await send('script', AWKWARD);
  expect((await messageIn('from-script')).payload.data).toEqual({
    numbers: { long: LONG, fine: '0.12345678901234567891', huge: '1e400' },
    big: '10000000000000000',
    text: '🚀\ufffd',
    deep: JSON.parse(DEEP),
  });
});

test('a queue keeps the digits of a push over REST, and gives them to a script as text', async () => {
  await api('POST', 'queues', { name: 'rest' });
  await api('POST', 'queues/rest/push', `{"payload":${NUMBERS}}`);
  const source = `return [queue.peek('rest')[0].payload.long, event.id]`;
  const run = await api('POST', 'scripts/run', { source, event: { id: JSON.rawJSON(LONG) } });
  expect(run.result).toEqual([LONG, LONG]);
  expect(JSON.stringify((await api('POST', 'queues/rest/pull')).items[0].payload)).toBe(NUMBERS);
});

test('a body that no queue takes fails alone, and the webhook stays healthy', async () => {
  await api('POST', 'queues', { name: 'shallow' });
  const template = `${'['.repeat(60)} {{data}} ${']'.repeat(60)}`;
  const { id } = await addWebhook('shallow', { queue: 'shallow', template });
  for (const elementId of ['1', '2', '3', '4', '5']) await send('shallow', DEEP, elementId);
  await eventually(async () => expect((await api('GET', `webhooks/${id}`)).abandoned).toBe(5));
  expect((await api('GET', `webhooks/${id}`)).health).toMatchObject({ state: 'healthy' });
  await send('shallow', '7', '6');
  expect((await messageIn('shallow')).payload.flat(60)).toEqual([7]);
});

test('SQS takes plain text with a control character, and an empty body fails alone', async () => {
  const sqs = { arn: arnOf('sqs', 'plain') };
  const { id } = await addWebhook('plain', {
    sqs,
    template: '{{data}}',
    contentType: 'text/plain',
  });
  await send('plain', '""', '1');
  await send('plain', '"\\"a\\u001bb\\""', '2');
  expect(await awsBodyAt('plain')).toBe('"a\ufffdb"');
  await eventually(async () => expect((await api('GET', `webhooks/${id}`)).abandoned).toBe(1));
});

test('templates, URLs, chat messages and the log show a long number as a number', async () => {
  const events = ['custom:shown'];
  const { id } = await addWebhook('shown', {
    url: `${receiver.url}/shown/{{elementId}}/{{data.id}}`,
    contentType: 'text/plain',
    template:
      '{{data.id}} {{#data.id}}{{.}}{{rawJSON}}{{/data.id}} {{data.at | date "yyyy"}} {{data.text.0}}',
  });
  await addWebhook('chat', { events, url: `${receiver.url}/chat`, preset: 'slack' });
  await send('shown', `{"id":${LONG},"at":1800000000.123456789,"text":"🚀"}`, LONG);
  const body = `${LONG} ${LONG} 2027 \ufffd`;
  expect(await requestTo('/shown')).toMatchObject({ path: `/shown/${LONG}/${LONG}`, body });
  const chat = (await requestTo('/chat')).body;
  expect(chat).toContain(`"text":"${LONG}"`);
  expect(chat).not.toContain('rawJSON');
  const row = await first(async () => (await api('GET', `logs?webhookId=${id}`)).items);
  expect((await api('GET', `logs/${row.id}`)).request.body).toBe(body);
});

test('a setting with more digits than a double holds is still a number', async () => {
  expect(
    await api('POST', 'queues', '{"name":"set","leaseSeconds":60.0000000000000000001}'),
  ).toMatchObject({ leaseSeconds: 60 });
});

test("Jira's webhooks keep their digits through a filter and `fields`", async () => {
  await addWebhook('issues', {
    events: ['issue'],
    url: `${receiver.url}/issues`,
    jql: 'cf[10001] is not EMPTY',
    fields: ['customfield_10001'],
  });
  const event = rename(1);
  event.issue.fields.customfield_10001 = JSON.rawJSON(LONG);
  await service.postEvent(event);
  expect((await requestTo('/issues')).body).toContain(`"fields":{"customfield_10001":${LONG}}`);
});

test.each(['slack', 'teams', 'discord'])(
  'a %s message is well-formed, also where it is cut',
  async (preset) => {
    await addWebhook(preset, { url: `${receiver.url}/${preset}`, preset });
    const texts = ['\ud83d', '🚀'.repeat(5000), `a${'🚀'.repeat(5000)}`];
    await send(preset, JSON.stringify(Object.fromEntries(texts.map((text) => [text, text]))));
    const { body } = await requestTo(`/${preset}`);
    expect(body).toContain('🚀');
    expect(body).not.toMatch(/\\ud[89a-f]/);
  },
);

test("the log shows a webhook's header with secret: false, in the request and the reply", async () => {
  const headers = { 'X-Key': 'hidden-value', 'X-Org-Key': { value: 'shown-value', secret: false } };
  const { id } = await addWebhook('headers', { url: `${receiver.url}/h`, headers });
  receiver.respond({ body: 'hidden-value shown-value' });
  await send('headers', '1');
  expect((await requestTo('/h')).headers).toMatchObject({
    'x-key': 'hidden-value',
    'x-org-key': 'shown-value',
  });
  const row = await first(async () => (await api('GET', `logs?webhookId=${id}`)).items);
  const { request, response } = await api('GET', `logs/${row.id}`);
  expect(request.headers).toMatchObject({ 'x-key': '***', 'x-org-key': 'shown-value' });
  expect(response.body).toBe('*** shown-value');
});

test("a backfill and a script keep the digits of Jira's replies", async () => {
  jira.create();
  const proxy = await startReceiver(async ({ method, path, headers, body }) => {
    const { authorization } = headers;
    const init = { method, headers: { authorization }, body: body || undefined };
    const reply = await fetch(jira.connection.baseUrl + path, init);
    const text = (await reply.text()).replaceAll(
      '"summary":',
      `"customfield_1":${LONG},"summary":`,
    );
    return { status: reply.status, body: text };
  });
  try {
    await api('PUT', 'jira', { ...jira.connection, baseUrl: proxy.url });
    const definition = { events: ['issue'], jql: 'project = ABC', url: `${receiver.url}/backfill` };
    const { id } = await addWebhook('backfill', definition);
    await api('POST', `webhooks/${id}/backfill`, {});
    expect((await requestTo('/backfill')).body).toContain(`"customfield_1":${LONG},`);
    const source = `return requestJira('/rest/api/2/issue/ABC-1').body.fields.customfield_1`;
    expect((await api('POST', 'scripts/run', { source })).result).toBe(LONG);
  } finally {
    await proxy.stop();
  }
});

test('EventBridge gets an integer beyond 64 bits as text', async () => {
  await addWebhook('wide', { eventBridge: { arn: arnOf('events', 'event-bus/wide') } });
  await send('wide', '[-9223372036854775808,9223372036854775808,1e20,"a:99999999999999999999"]');
  expect(await awsBodyAt('wide')).toContain(
    '[-9223372036854775808,"9223372036854775808","100000000000000000000","a:99999999999999999999"]',
  );
});
