import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { plugins } from '../../lib/features/plugins.ts';
import { requireWebhook } from '../../lib/webhooks/config.ts';
import { issues } from '../delivery/editing.ts';
import { issueEvent, rename } from '../support/bodies.ts';
import { eventually } from '../support/eventually.ts';
import { startService } from '../support/service.ts';

let service;
beforeAll(async () => {
  service = await startService({ settings: { debounceSeconds: 0, retrySeconds: [1, 1, 600] } });
});
afterAll(() => service.stop());

const api = async (method, path, body?) => (await service.api(method, `/api/${path}`, body)).body;
const payloadsIn = async (queue) =>
  (await api('GET', `queues/${queue}/messages`)).items.map(({ payload }) => payload);

test('a queue gets the body as a message, once more for a replay, and not again for a repeat', async () => {
  await api('POST', 'queues', { name: 'work' });
  const webhook = await api('POST', 'webhooks', {
    name: 'queue',
    queue: 'work',
    events: ['issue'],
  });
  await service.postEvent(rename(1));
  const row = await eventually(async () => {
    const [first] = (await api('GET', 'logs?status=success')).items;
    expect(first).toBeDefined();
    return first;
  });
  const [{ id, receipt, payload }] = (await api('POST', 'queues/work/pull')).items;
  expect(payload).toMatchObject({
    issue: { fields: { summary: 'v1' } },
    hookwell: { deliveryId: row.deliveryId },
  });

  await api('POST', `messages/${id}/ack`, { receipt });
  const repeat = [{ ...row, format: {}, body: JSON.stringify(payload) }];
  expect(
    await plugins
      .destinationFor(service.host, await requireWebhook(service.host, webhook.id))
      .send(repeat, {}),
  ).toMatchObject([{ kind: 'accepted' }]);
  expect(await payloadsIn('work')).toEqual([]);

  await api('POST', `logs/${row.id}/replay`);
  await eventually(async () => expect(await payloadsIn('work')).toHaveLength(1));
  await api('DELETE', `webhooks/${webhook.id}`);
});

test('a script gets a batch in one run', async () => {
  await api('POST', 'queues', { name: 'keys' });
  await api('POST', 'scripts', {
    name: 'batch',
    source: `queue.push('keys', event.deliveries.map((each) => each.issue.key).sort())`,
  });
  await api('POST', 'webhooks', {
    name: 'script',
    script: 'batch',
    events: ['issue'],
    batch: { size: 3, waitSeconds: 600 },
  });
  for (const event of issues(3)) await service.postEvent(event);
  await eventually(async () =>
    expect(await payloadsIn('keys')).toEqual([['WEB-1', 'WEB-2', 'WEB-3']]),
  );
});

test('a batch that is split makes each push once', async () => {
  for (const name of ['plain', 'keyed', 'equal']) await api('POST', 'queues', { name });
  await api('POST', 'scripts', {
    name: 'split',
    source: `for (const [index, { issue, hookwell }] of event.deliveries.entries()) {
      if (index === 1) throw new Error('Only one at a time');
      queue.push('plain', issue.key);
      queue.push('equal', 'one more');
      queue.push('keyed', issue.key, 0, { idempotencyKey: hookwell.deliveryId });
    }`,
  });
  const batch = { size: 3, waitSeconds: 600 };
  const { id } = await api('POST', 'webhooks', {
    name: 'split',
    script: 'split',
    events: ['issue'],
    batch,
  });
  for (const event of issues(3, 2)) await service.postEvent(event);
  await eventually(async () =>
    expect((await api('GET', `logs?webhookId=${id}&status=failed`)).items).not.toEqual([]),
  );
  await api('PATCH', `webhooks/${id}`, { batch: { size: 3, waitSeconds: 0 } });
  await eventually(async () =>
    expect((await api('GET', `logs?webhookId=${id}&status=success`)).items).toHaveLength(3),
  );
  const keys = ['WEB-1', 'WEB-2', 'WEB-3'];
  expect((await payloadsIn('plain')).sort()).toEqual(keys);
  expect(await payloadsIn('equal')).toHaveLength(3);
  expect((await payloadsIn('keyed')).sort()).toEqual(keys);
});

test('the pushes of a batch keep their order and the ids that they were given, within a limit', async () => {
  await api('POST', 'queues', { name: 'held' });
  await api('POST', 'scripts', {
    name: 'held',
    source: `const first = queue.push('held', 'first');
      queue.push('held', first.id);
      try {
        for (let n = 0; n < 70; n++) queue.push('held', 'x'.repeat(250_000), 0, { idempotencyKey: 'large' });
      } catch (error) {
        log(error.message);
      }`,
  });
  const definition = { name: 'held', script: 'held', events: ['comment'], batch: { size: 2 } };
  const { id } = await api('POST', 'webhooks', definition);
  expect(JSON.stringify(await api('POST', `webhooks/${id}/test`))).toMatch(/16 MB for one batch/);
  const { items } = await api('POST', 'queues/held/pull', { count: 10 });
  expect(items.map(({ payload }) => payload.slice(0, 100))).toEqual([
    'first',
    items[0].id,
    'x'.repeat(100),
  ]);
});

test('a batch that fails loses no push that its script has marked as made', async () => {
  for (const name of ['before', 'after', 'marks']) await api('POST', 'queues', { name });
  await api('POST', 'queues/marks/push', { payload: 'not pushed yet' });
  await api('POST', 'scripts', {
    name: 'once',
    source: `if (store.get('pushed')) return;
      queue.push('before', 1);
      store.set('pushed', true);
      queue.consume('marks');
      queue.push('after', 2);
      throw new Error('A later item is bad');`,
  });
  const definition = { name: 'once', script: 'once', events: ['worklog'], batch: { size: 2 } };
  const { id } = await api('POST', 'webhooks', definition);
  await api('POST', `webhooks/${id}/test`);
  await api('POST', `webhooks/${id}/test`);
  expect([await payloadsIn('before'), await payloadsIn('after')]).toEqual([[1], [2]]);
});

test('with one bad item in a batch, each other item is pushed and counted once', async () => {
  await api('POST', 'queues', { name: 'counted' });
  await api('POST', 'scripts', {
    name: 'count',
    source: `for (const { issue } of event.deliveries) {
      queue.push('counted', store.increment('counted'));
      if (issue.id === '120') throw new Error('This item is bad');
    }`,
  });
  const { id } = await api('POST', 'webhooks', {
    name: 'count',
    script: 'count',
    events: ['issue'],
    jql: 'labels = counted',
    batch: { size: 32, waitSeconds: 0 },
    enabled: false,
  });
  const numbers = Array.from({ length: 32 }, (_, index) => index + 1);
  for (const number of numbers)
    await service.postEvent(
      issueEvent('created', 1, { labels: ['counted'] }, [], String(100 + number)),
    );
  await eventually(async () => expect((await api('GET', `webhooks/${id}`)).backlog).toBe(32));
  await api('PATCH', `webhooks/${id}`, { enabled: true });
  await eventually(async () => expect((await api('GET', `webhooks/${id}`)).backlog).toBe(1));
  expect(await payloadsIn('counted')).toEqual(numbers.slice(0, 31));
  expect((await api('GET', 'store?prefix=counted')).items).toMatchObject([{ value: 31 }]);
});

test('the run of a batch sees its own writes to the store, and leaves their net effect', async () => {
  await api('POST', 'scripts/run', {
    source: `for (const key of 'abc') store.set('net-' + key, 10)`,
  });
  await api('POST', 'scripts', {
    name: 'net',
    source: `store.increment('net-a', 2);
      store.delete('net-b');
      store.delete('net-c');
      store.set('net-d', 5, { ttlSeconds: 3600 });
      const sums = ['a', 'c', 'd'].map((key) => store.increment('net-' + key));
      store.set('net-seen', [...sums, store.get('net-a'), store.get('net-b') ?? 'gone']);`,
  });
  const definition = { name: 'net', script: 'net', events: ['worklog'], batch: { size: 2 } };
  await api('POST', `webhooks/${(await api('POST', 'webhooks', definition)).id}/test`);
  expect((await api('GET', 'store?prefix=net-')).items).toEqual([
    { key: 'net-a', value: 13 },
    { key: 'net-c', value: 1 },
    { key: 'net-d', value: 6, expiresAt: expect.any(String) },
    { key: 'net-seen', value: [13, 1, 6, 13, 'gone'] },
  ]);
});

test.each(['created', 'updated'])(
  'a script that throws on an unassigned issue that was %s succeeds once it is assigned',
  async (verb) => {
    const name = `assigned-${verb}`;
    await api('POST', 'queues', { name });
    await api('POST', 'scripts', {
      name,
      source: `queue.push('${name}', issue.fields.assignee.displayName)`,
    });
    const issueId = verb === 'created' ? '71' : '72';
    const definition = { name, script: name, events: ['issue'], jql: `key = WEB-${issueId}` };
    const { id } = await api('POST', 'webhooks', definition);
    const rowsOf = async (status) =>
      (await api('GET', `logs?webhookId=${id}&status=${status}`)).items;
    await service.postEvent(
      issueEvent(verb, 1, { assignee: null }, [['summary', 'a', 'b']], issueId),
    );
    await eventually(async () => expect(await rowsOf('failed')).toHaveLength(1));

    const assignee = { accountId: 'developer', displayName: 'Developer' };
    await service.postEvent(
      issueEvent('updated', 2, { assignee }, [['assignee', null, 'Developer']], issueId),
    );
    await eventually(async () => expect(await rowsOf('success')).not.toEqual([]));
    await eventually(async () => expect((await api('GET', `webhooks/${id}`)).backlog).toBe(0));
    expect(await payloadsIn(name)).toEqual(Array(verb === 'created' ? 2 : 1).fill('Developer'));
  },
);
