// The features of release 0.2.0 that need its local runtime: scripts, AWS destinations and sessions.
import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import type { RuntimeFixture } from '../fixture.ts';
import { scanTables } from '../tables.ts';
import { assertAll, type Release } from './recording.ts';

const secrets = { adminToken: 'admin-token', jiraSecret: 'jira-secret', dataKey: 'data-key' };
const arn = (service: string, name: string) => ({
  arn: `arn:aws:${service}:eu-west-1:123456789012:${name}`,
});

const AWS_DESTINATIONS = {
  sqs: arn('sqs', 'queue.fifo'),
  sns: arn('sns', 'topic'),
  eventBridge: arn('events', 'event-bus/bus'),
  s3: { bucket: 'warehouse', prefix: 'issues' },
};

const SCRIPTS = {
  copy: `const reply = request('crm', '/cases', { method: 'POST', body: { key: event.issue.key } });
    if (!reply.ok) throw new Error('The CRM is down');
    store.increment('copied');`,
  consume: `const [message] = queue.pull('work', 1);
    if (!message) return;
    if (!request('crm', '/ping').ok) throw new Error('The CRM is down');
    store.set('consumed', message.payload);
    queue.ack(message.id);`,
};

export async function recordRuntime({ load, tableNames }: Release): Promise<RuntimeFixture> {
  const { startService } = await load('test/support/service.ts');
  const { startAwsDestinations } = await load('test/support/aws-destinations.ts');
  const { temporaryFolder } = await load('test/support/process.ts');
  const { eventually } = await load('test/support/eventually.ts');
  const { createJira } = await load('lib/local/jira/jira.ts');

  const folder = temporaryFolder();
  const aws = await startAwsDestinations();
  let crmStatus = 200;
  const send = async () => ({ kind: 'reply', status: crmStatus, headers: {}, body: '{}' });
  const service = await startService({
    folder,
    secrets,
    destinationEndpoint: aws.url,
    wrapHost: (host) => ({ ...host, send }),
    settings: { debounceSeconds: 0, retrySeconds: Array(20).fill(2), probeSeconds: 1 },
  });
  const { host } = service;
  async function ok(method: string, path: string, given?: object) {
    const { status, body } = await service.api(method, `/api/${path}`, given);
    assert(status < 300, `${method} ${path}: ${JSON.stringify(body)}`);
    return body;
  }

  const headers = { authorization: 'Bearer sealed-crm-token' };
  await ok('POST', 'connections', { name: 'crm', baseUrl: 'https://crm.example.com', headers });
  for (const [name, source] of Object.entries(SCRIPTS))
    await ok('POST', 'scripts', { name, source, connections: ['crm'] });
  await ok('POST', 'queues', { name: 'inbox' });
  await ok('POST', 'queues', { name: 'work', consumer: 'consume', leaseSeconds: 2 });
  const destinations = { ...AWS_DESTINATIONS, script: 'copy', queue: 'inbox' };
  for (const [kind, destination] of Object.entries(destinations)) {
    const batch = kind === 's3' ? { size: 10, waitSeconds: 0 } : undefined;
    await ok('POST', 'webhooks', { name: kind, events: ['issue'], [kind]: destination, batch });
  }
  const held = async () =>
    (await ok('GET', 'webhooks')).items.filter(({ backlog, health }) => backlog && health.failures);

  // One issue reaches every destination. Then the CRM and AWS fail, and a second one is held.
  const jira = createJira({ clock: host.clock });
  await service.postEvent(jira.create().body);
  await eventually(async () =>
    assert.equal((await ok('GET', 'logs?status=success')).items.length, 6),
  );
  crmStatus = 503;
  aws.script = () => ({ error: { status: 500, code: 'InternalError' } });
  await service.postEvent(jira.create().body);
  await ok('POST', 'queues/work/push', { payload: 'waiting' });
  await eventually(async () => {
    assertAll({
      'a held delivery for the script and for each AWS destination': (await held()).length === 5,
      'two messages from a webhook': (await ok('GET', 'queues/inbox/stats')).pending === 2,
      'a consumer that has failed': (await ok('GET', 'queues/work/messages')).items[0]?.failures,
    });
  });

  // These two are all that the end of a sign-in stores, and they need no identity provider.
  const { saveSso } = await load('lib/admin/access/sso-settings.ts');
  const { startSession } = await load('lib/admin/access/sessions.ts');
  const sso = await saveSso(host, {
    issuer: 'https://id.example.com',
    clientId: 'hookwell',
    clientSecret: 'sealed-client-secret',
    groupsClaim: 'groups',
    roles: { admin: ['platform'], read: [] },
  });
  const session = await startSession(host, { name: 'admin@example.com', role: 'admin' }, sso);

  await service.stop();
  await aws.stop();
  const { openStore } = await load('lib/local/aws/dynalite-store.ts');
  const { dynamoDbService } = await load('lib/local/aws/dynamodb.ts');
  const store = await openStore(join(folder, 'tables'), () => {});
  const tables = await scanTables(dynamoDbService(store), tableNames);
  await store.db.close();
  rmSync(folder, { recursive: true });
  return { stoppedAt: Date.now(), tables, secrets, session };
}
