import { expect, test } from '@jest/globals';
import { eventually } from '../support/eventually.ts';
import { startProcess } from '../support/process.ts';

test('order and states survive kill -9 in the midst of pushes, and the consumer goes on', async () => {
  const service = await startProcess();
  const post = async (path, body = {}) => (await service.api('POST', `/api/${path}`, body)).body;
  const list = async (name, status) =>
    (await service.api('GET', `/api/queues/${name}/messages?status=${status}&limit=1000`)).body
      .items;
  const payloads = async (name, status = 'pending') =>
    (await list(name, status)).map(({ payload }) => payload);
  try {
    const source =
      "for (const m of queue.pull('work', 5)) { queue.push('done', m.payload, 0, { idempotencyKey: m.id }); queue.ack(m.id) }";
    await post('scripts', { name: 'worker', source });
    await post('queues', { name: 'work', consumer: 'worker', leaseSeconds: 2 });
    for (const name of ['kept', 'done']) await post('queues', { name });

    for (const payload of ['acked', 'failed', 'held']) await post('queues/kept/push', { payload });
    const [acked, failed, held] = (await post('queues/kept/pull', { count: 3 })).items;
    await post(`messages/${acked.id}/ack`);
    await post(`messages/${failed.id}/reject`);

    const numbers = Array.from({ length: 60 }, (_, n) => n);
    const push = (n) =>
      Promise.all(
        ['kept', 'work'].map((name) =>
          post(`queues/${name}/push`, { payload: n, priority: n % 2, idempotencyKey: `${n}` }),
        ),
      );
    for (const n of numbers) {
      if (n % 30 === 20) await Promise.allSettled([push(n), service.restart()]);
      await push(n);
    }

    expect(await payloads('kept')).toEqual(numbers.toSorted((a, b) => (b % 2) - (a % 2)));
    expect(await payloads('kept', 'failed')).toEqual(['failed']);
    expect(await post(`messages/${held.id}/ack`, { receipt: held.receipt })).toMatchObject({
      status: 'deleted',
    });
    await eventually(async () =>
      expect((await service.api('GET', '/api/queues/work/stats')).body.total).toBe(0),
    );
    expect((await payloads('done')).sort((a, b) => a - b)).toEqual(numbers);
  } finally {
    await service.stop();
  }
});

test('batches that are cut short by kill -9, and sent again, keep their order', async () => {
  const service = await startProcess();
  const post = async (verb, body) =>
    (await service.api('POST', `/api/queues/work/${verb}`, body)).body.items;
  const numbers = Array.from({ length: 1500 }, (_, n) => n);
  try {
    await service.api('POST', '/api/queues', { name: 'work' });
    for (const first of [0, 500, 1000]) {
      const messages = numbers
        .slice(first, first + 500)
        .map((n) => ({ payload: n, idempotencyKey: `${n}` }));
      const cutShort = post('push', { messages }).catch(() => {});
      // Kill it as soon as a part of the batch is stored.
      while ((await service.api('GET', '/api/queues/work/stats')).body.total === first);
      await Promise.all([service.restart(), cutShort]);
      await post('push', { messages });
    }

    const taken: any[] = [];
    for (let calls = 0; calls < 4; calls++) taken.push(...(await post('pull', { count: 500 })));
    expect(taken.map(({ payload }) => payload)).toEqual(numbers);
    await service.restart();
    const messages = taken.slice(0, 500).map(({ id, receipt }) => ({ id, receipt }));
    expect(await post('ack', { messages })).toMatchObject(Array(500).fill({ ok: true }));
  } finally {
    await service.stop();
  }
});
