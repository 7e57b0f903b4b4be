import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { eventually } from '../support/eventually.ts';
import { type Service, startService } from '../support/service.ts';

let service: Service;
beforeAll(async () => {
  service = await startService({ settings: { debounceSeconds: 0, retrySeconds: [1] } });
});
afterAll(() => service.stop());

async function post(path: string, body?: unknown) {
  const reply = await service.api('POST', `/api/${path}`, body);
  if (reply.status >= 300) throw new Error(`${reply.status} ${reply.body.detail}`);
  return reply.body;
}
const get = async (path) => (await service.api('GET', `/api/${path}`)).body;
const payloads = async (name) =>
  (await post(`queues/${name}/peek`, { count: 100 })).items.map(({ payload }) => payload);

const issue = {
  id: '10001',
  key: 'PROJ-1',
  fields: { project: { key: 'PROJ' }, issuetype: { name: 'Bug' }, summary: 'A fault' },
};

test('a waiting consume whose client has hung up takes nothing', async () => {
  await post('queues', { name: 'abandoned' });
  const request = fetch(`${service.url}/api/queues/abandoned/consume`, {
    method: 'POST',
    headers: { authorization: `Bearer ${service.token}` },
    body: '{"waitSeconds": 20}',
    signal: AbortSignal.timeout(1000),
  });
  await expect(request).rejects.toThrow(/timeout/);
  await sleep(500);
  await post('queues/abandoned/push', { payload: 'kept' });
  await sleep(1000);
  expect(await payloads('abandoned')).toEqual(['kept']);
});

test('a message goes through its life over REST', async () => {
  await post('queues', { name: 'life' });
  const pushed = await service.api('POST', '/api/queues/life/push', {
    payload: { n: '😀' },
    priority: 2,
  });
  expect(pushed).toMatchObject({
    status: 201,
    body: { payload: { n: '😀' }, priority: 2, status: 'pending', attempts: 0 },
  });
  const { id } = pushed.body;
  await expect(post(`messages/${id}/ack`)).rejects.toThrow(/^409 .*pending/);
  const [{ receipt }] = (await post('queues/life/pull')).items;
  await post(`messages/${id}/reject`, { receipt });
  expect(await get('queues/life/stats')).toEqual({
    pending: 0,
    processing: 0,
    failed: 1,
    total: 1,
  });
  await post(`messages/${id}/requeue`);
  expect((await post('queues/life/consume')).items).toMatchObject([{ id, attempts: 2 }]);
  expect((await get('queues/life/stats')).total).toBe(0);
});

test('PATCH changes the keys given, and null clears one', async () => {
  await post('queues', { name: 'edited', context: { projects: ['A'] }, leaseSeconds: 5 });
  const patch = async (body) => (await service.api('PATCH', '/api/queues/edited', body)).body;
  expect(await patch({ leaseSeconds: 9 })).toEqual({
    name: 'edited',
    context: { projects: ['A'] },
    leaseSeconds: 9,
    maxAttempts: 5,
    maxChain: 100,
  });
  expect(await patch({ context: null, maxChain: 7 })).toEqual({
    name: 'edited',
    leaseSeconds: 9,
    maxAttempts: 5,
    maxChain: 7,
  });
});

describe('bad input is refused with its cause', () => {
  beforeAll(() => post('queues', { name: 'strict', context: { projects: ['PROJ'] } }));

  test.each([
    ['queues', { name: 'strict' }, /^409 name: /],
    ['queues', { name: 'a/b' }, /^400 name: /],
    ['queues', { name: 'a', consumer: 'nobody' }, /^400 consumer: there is no script/],
    ['queues/nowhere/push', { payload: 1 }, /^404 There is no queue/],
    ['queues/strict/push', {}, /^400 payload: /],
    ['queues/strict/push', { payload: 'x'.repeat(3e5) }, /^413 payload: .*256 KB/],
    ['queues/strict/push', { payload: 1, issue: 'OTHER-1' }, /^400 issue: .*outside the context/],
    ['queues/strict/pull', { count: 501 }, /^400 count: .*500/],
    ['scripts', { name: 'a', source: '\nlet let' }, /^400 source: SyntaxError.*line 2/],
    ['scripts', { name: 'a', source: '('.repeat(1e5) }, /^400 source: SyntaxError/],
    ['scripts/run', { source: ' '.repeat(3e5) }, /^413 source: .*256 KB/],
    ['scripts/nobody/run', {}, /^404 There is no script/],
  ])('%s, case %#', async (path, body, error) => {
    await expect(post(path, body)).rejects.toThrow(error);
  });
});

test.each(['', 'await '])('every method runs from a script, as `%squeue.…`', async (prefix) => {
  const name = `tour${prefix.length}`;
  await post('queues', { name });
  await post('queues', {
    name: `${name}-for`,
    context: { projects: ['PROJ'], issueTypes: ['Bug'] },
  });
  const plain = `
    const first = queue.push(Q, { n: 1 })
    log(typeof first.id)
    queue.push(Q, { n: 2 }, 10)
    queue.push(Q, { n: 3 })
    queue.push(Q, { n: 4 })
    const peeked = queue.peek(Q, 5)
    const pulled = queue.pull(Q, 3)
    for (const m of pulled) log(m.payload)
    queue.ack(pulled[0].id)
    queue.reject(pulled[1].id)
    const stats = queue.stats(Q)
    log(stats.pending, stats.processing, stats.failed)
    queue.requeue(pulled[1].id)
    const consumed = queue.consume(Q, 3)
    return [peeked.length, consumed.map((m) => m.payload.n), queue.size(Q)]`;
  const withIssue = plain.replace(/queue\.(\w+)\(([^,)]+)/g, 'queue.$1For($2, issue');

  for (const [queue, body] of [
    [name, plain],
    [`${name}-for`, withIssue],
  ]) {
    const source = `const Q = '${queue}'${body.replaceAll('queue.', `${prefix}queue.`)}`;
    expect(await post('scripts/run', { source, event: { issue } })).toEqual({
      ok: true,
      result: [4, [1, 4], 1],
      logs: ['string', '{"n":2}', '{"n":1}', '{"n":3}', '1 1 1'],
    });
  }
});

test('a Jira event runs a script, whose retry pushes nothing twice, and whose push wakes a consumer', async () => {
  const forward =
    "for (const m of queue.pull('inbox', 10)) { queue.push('done', m.payload); queue.ack(m.id) }";
  await post('scripts', { name: 'forward', source: forward });
  await post('queues', { name: 'inbox', consumer: 'forward' });
  await post('queues', { name: 'done' });
  const source = "queue.push('inbox', [issueKey, issue.fields.summary]);\nqueue.size('made-later')";
  await post('scripts', { name: 'on-edit', source });
  const webhook = await post('webhooks', { name: 'edits', events: ['issue'], script: 'on-edit' });

  await service.postEvent({ webhookEvent: 'jira:issue_updated', timestamp: Date.now(), issue });
  const log = async () => (await get(`logs?webhookId=${webhook.id}`)).items;
  await eventually(async () => expect(await log()).not.toEqual([]));
  await post('queues', { name: 'made-later' });
  await eventually(async () =>
    expect(await log()).toMatchObject([
      { status: 'success' },
      { status: 'failed', error: expect.stringMatching(/no queue named "made-later" \(line 2\)/) },
    ]),
  );
  await eventually(async () => expect((await get('queues/inbox/stats')).total).toBe(0));
  expect(await payloads('done')).toEqual([['PROJ-1', 'A fault']]);
  expect((await get('scripts/on-edit/runs')).items).toMatchObject([{ ok: true }, { ok: false }]);

  for (const [script, user] of [
    ['on-edit', 'the webhook "edits"'],
    ['forward', 'the queue "inbox"'],
  ]) {
    const { status, body } = await service.api('DELETE', `/api/scripts/${script}`);
    expect([status, body.detail]).toEqual([409, `The script is used by ${user}`]);
  }
});

test('a consumer that feeds its own queue is stopped, and can be resumed', async () => {
  await post('scripts', {
    name: 'feed',
    source: "for (const m of queue.consume('loop')) queue.push('loop', m.payload + 1)",
  });
  await post('queues', { name: 'loop', consumer: 'feed' });
  await post('queues/loop/push', { payload: 0 });
  for (const rounds of [100, 200]) {
    await eventually(async () =>
      expect((await get('queues/loop')).stoppedReason).toMatch(/loop limit/),
    );
    expect(await payloads('loop')).toEqual([rounds]);
    if (rounds === 100) await post('queues/loop/resume');
  }
});
