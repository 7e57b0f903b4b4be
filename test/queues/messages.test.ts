import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { table } from '../../lib/platform/aws/table.ts';
import { dueTable, kindOf, subjectOf } from '../../lib/due/row.ts';
import { discardJob } from '../../lib/features/queues/discard.ts';
import { partitionOf } from '../../lib/features/queues/ledger.ts';
import { queueOfMessageId } from '../../lib/features/queues/message.ts';
import { queueStore } from '../../lib/features/queues/queue.ts';
import { type Rig, startRig } from './rig.ts';

let rig: Rig;
beforeAll(async () => void (rig = await startRig()));
afterAll(() => rig.stop());

const push = (queue, payload, more = {}) =>
  rig.call('POST', `queues/${queue}/push`, { payload, ...more });
const pull = async (queue, body = {}) =>
  (await rig.call('POST', `queues/${queue}/pull`, body)).items;
const settle = (verb, id, body = {}) => rig.call('POST', `messages/${id}/${verb}`, body);
const stats = (queue) => rig.call('GET', `queues/${queue}/stats`);
const range = (count) => Array.from({ length: count }, (_, index) => index);

async function filled(count, payloadOf: (n: number) => unknown = (n) => n) {
  const queue = await rig.queue();
  for (const n of range(count)) await push(queue, payloadOf(n));
  return queue;
}

async function browse(queue, query) {
  const pages: any[][] = [];
  for (let cursor = ''; cursor !== undefined;) {
    const page = await rig.call('GET', `queues/${queue}/messages?${query}&cursor=${cursor}`);
    pages.push(page.items);
    cursor = page.cursor;
  }
  return pages;
}

test('higher priority comes first, then push order', async () => {
  const queue = await rig.queue();
  const priorities = [0, -1, 10, 9, 0, Number.MAX_SAFE_INTEGER, -Number.MAX_SAFE_INTEGER, 10];
  for (const [n, priority] of priorities.entries()) await push(queue, n, { priority });
  expect(await rig.payloads(queue)).toEqual([5, 2, 7, 3, 0, 4, 1, 6]);
});

test('equal payloads are separate messages, and any JSON comes back as it went', async () => {
  const queue = await rig.queue();
  const payloads = [
    null,
    null,
    0,
    '',
    false,
    '\uffff\ud800\0😀',
    JSON.parse('{"__proto__":{"v":9}}'),
    1e300,
  ];
  for (const payload of payloads) await push(queue, payload);
  expect(JSON.stringify(await rig.payloads(queue))).toBe(JSON.stringify(payloads));
});

test('an idempotency key gives one message, in a race and after the message has gone', async () => {
  const queue = await rig.queue();
  const keyed = () => push(queue, 'once', { idempotencyKey: 'order 7 ✓' });
  const ids = new Set((await Promise.all(range(5).map(keyed))).map(({ id }) => id));
  expect(ids.size).toBe(1);
  await rig.call('POST', `queues/${queue}/consume`);
  expect(await keyed()).toMatchObject({ id: [...ids][0], status: 'deleted' });
  await rig.triggerAll();
  expect((await stats(queue)).total).toBe(0);
});

test('consumers that race share the messages out, and none goes without', async () => {
  const queue = await filled(60);
  const batches = await Promise.all(range(12).map(() => pull(queue, { count: 5 })));
  expect(
    batches
      .flat()
      .map(({ payload }) => payload)
      .sort((a, b) => a - b),
  ).toEqual(range(60));
});

test('a lease that runs out returns the message to its turn, and makes its receipt stale', async () => {
  const queue = await filled(2);
  const [first] = await pull(queue, { leaseSeconds: 10 });
  rig.time.now += 9999;
  expect(await stats(queue)).toEqual({ pending: 1, processing: 1, failed: 0, total: 2 });
  rig.time.now += 1;
  expect(await stats(queue)).toEqual({ pending: 2, processing: 0, failed: 0, total: 2 });
  await expect(settle('ack', first.id)).rejects.toThrow(/pending, as its lease ran out/);

  const [again] = await pull(queue);
  expect(again).toMatchObject({ id: first.id, attempts: 2 });
  await expect(settle('ack', first.id, { receipt: first.receipt })).rejects.toThrow(
    /^receipt: is stale/,
  );
  expect(await settle('ack', first.id, { receipt: again.receipt })).toMatchObject({
    status: 'deleted',
  });
});

test('a delayed message counts as pending, and takes its turn once it is due', async () => {
  const queue = await rig.queue();
  const { id, delayedUntil } = await push(queue, 'late', { delaySeconds: 60 });
  expect(Date.parse(delayedUntil)).toBe(rig.time.now + 60_000);
  await push(queue, 'now');
  rig.time.now += 59_999;
  expect(await stats(queue)).toMatchObject({ pending: 2, total: 2 });
  expect((await browse(queue, 'status=pending')).flat()).toHaveLength(2);
  expect(await rig.payloads(queue)).toEqual(['now']);
  rig.time.now += 1;
  expect(await pull(queue)).toMatchObject([{ id, delayedUntil: undefined }]);
  await settle('requeue', id, { delaySeconds: 5 });
  expect(await rig.payloads(queue)).toEqual(['now']);
  expect(await rig.call('DELETE', `queues/${queue}/messages?status=pending`)).toMatchObject({
    deleted: 2,
  });
});

test('a rejected message shows its reason', async () => {
  const queue = await filled(1);
  await settle('reject', (await pull(queue))[0].id, { reason: 'No such customer' });
  expect(await browse(queue, 'status=failed')).toMatchObject([[{ reason: 'No such customer' }]]);
});

test('a message id names its queue', async () => {
  const queue = await rig.queue({ name: 'a.b_c-d' });
  expect(queueOfMessageId((await push(queue, 1)).id)).toBe('a.b_c-d');
  expect(queueOfMessageId('a.b_c-d')).toBeUndefined();
  await expect(settle('ack', 'nonsense')).rejects.toMatchObject({ status: 404 });
});

describe('limits', () => {
  test('a payload of 256 KB is taken, even one that doubles when escaped', async () => {
    const queue = await rig.queue();
    const payload = '"'.repeat(128 * 1024 - 1);
    await push(queue, payload);
    expect(await rig.payloads(queue)).toEqual([payload]);
    await expect(push(queue, `${payload}x`)).rejects.toThrow(/payload size limit of 256 KB/);
  });

  test('a payload that could not be read back is refused', async () => {
    const queue = await rig.queue();
    const deep = JSON.parse('['.repeat(50_000) + ']'.repeat(50_000));
    await expect(push(queue, deep)).rejects.toThrow(/limit of 250 levels/);
  });

  test('a pull takes no more than its reply can hold, and browsing pages on', async () => {
    const queue = await filled(12, (n) => [n, 'x'.repeat(250_000)]);
    expect((await browse(queue, '')).map((page) => page.length)).toEqual([10, 2]);
    expect(await pull(queue, { count: 100 })).toHaveLength(10);
    expect(await stats(queue)).toMatchObject({ pending: 2, processing: 10 });
  });
});

test('an admin browses by status, deletes and purges', async () => {
  const queue = await filled(130);
  const pulled = await pull(queue, { count: 120 });
  expect(pulled.map(({ payload }) => payload)).toEqual(range(120));
  for (const { id } of pulled.slice(0, 4)) await settle('reject', id);

  const payloadsOf = (pages) => pages.map((page) => page.map(({ payload }) => payload));
  expect(payloadsOf(await browse(queue, 'status=failed&limit=2'))).toEqual([
    [0, 1],
    [2, 3],
  ]);
  expect((await browse(queue, 'status=processing')).map((page) => page.length)).toEqual([100, 16]);
  expect((await browse(queue, 'limit=7')).flat()).toHaveLength(130);

  await rig.call('DELETE', `messages/${pulled[0].id}`);
  const purge = (query) => rig.call('DELETE', `queues/${queue}/messages?${query}`);
  expect(await purge('status=failed')).toEqual({ deleted: 3, more: false });
  expect(await purge('')).toEqual({ deleted: 126, more: false });
  await rig.triggerAll();
  expect((await stats(queue)).total).toBe(0);
});

test('a page of processing messages ends when the leases behind it have run out', async () => {
  const queue = await filled(3);
  await pull(queue, { count: 3, leaseSeconds: 1 });
  const path = `queues/${queue}/messages?status=processing&limit=1`;
  const { cursor } = await rig.call('GET', path);
  rig.time.now += 2000;
  expect(await rig.call('GET', `${path}&cursor=${cursor}`)).toEqual({ items: [] });
});

test("a deleted queue's messages never reach a new one of its name, and are cleared away", async () => {
  const name = await filled(60);
  const old = await push(name, 'old', { idempotencyKey: 'key' });
  const { id } = await queueStore(rig.host).get(name);
  await rig.call('DELETE', `queues/${name}`);
  await rig.queue({ name });
  await push(name, 'new', { idempotencyKey: 'key' });
  await rig.triggerAll();
  await expect(rig.call('DELETE', `messages/${old.id}`)).rejects.toMatchObject({ status: 404 });

  const row = (await dueTable(rig.host).all({})).find(({ pk }) => kindOf(pk) === 'discard')!;
  await discardJob(rig.host, {
    subject: subjectOf(row.pk),
    state: undefined,
    checkpoint: async () => true,
  });
  const left = { where: '#pk = :pk', values: { pk: partitionOf(id) } };
  expect(await table(rig.host, 'messages').count(left)).toBe(0);
  expect(await rig.payloads(name)).toEqual(['new']);
});
