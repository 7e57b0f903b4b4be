import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { dueTable, rowKey } from '../../lib/due/row.ts';
import { scriptRunner } from '../../lib/features/scripts/runner.ts';
import { type Rig, startRig } from './rig.ts';

let rig: Rig;
beforeAll(async () => void (rig = await startRig()));
afterAll(() => rig.stop());

const stats = (queue) => rig.call('GET', `queues/${queue}/stats`);

async function queueOf(payloads: unknown[], settings = {}) {
  const queue = await rig.queue(settings);
  for (const payload of payloads) await rig.call('POST', `queues/${queue}/push`, { payload });
  return queue;
}

test('a run that fails returns what it pulled and did not settle, and wakes the consumer', async () => {
  const queue = await queueOf([1, 2, 3], { consumer: await rig.script('') });
  await dueTable(rig.host).delete(rowKey('consumer', queue));
  await rig.run(`queue.ack(queue.pull('${queue}', 3)[1].id); throw new Error('no')`);
  expect(await rig.payloads(queue)).toEqual([1, 3]);
  expect(await dueTable(rig.host).get(rowKey('consumer', queue))).toBeDefined();
});

test('what a run pulled is pending again 50 seconds after its function dies', async () => {
  const queue = await queueOf([1]);
  const run = scriptRunner(rig.host, async (_, calls) => {
    await calls('queue.pull', [queue]);
    throw new Error('The process died');
  });
  const script = { source: '', jiraWrite: false };
  await expect(run({ script, runId: 'run', trigger: 'webhook' })).rejects.toThrow('died');
  expect(await stats(queue)).toMatchObject({ pending: 0, processing: 1 });
  rig.time.now += 50_000;
  expect(await rig.payloads(queue)).toEqual([1]);
});

test('a run that succeeds leaves a message for a later run to settle', async () => {
  const queue = await queueOf([1]);
  const { result: message } = await rig.run(`return queue.pull('${queue}')[0]`);
  expect(message.leaseUntil).toBeUndefined();
  rig.time.now += 86_400_000;
  expect(await stats(queue)).toMatchObject({ pending: 0, processing: 1 });
  expect(await rig.run(`queue.ack('${message.id}')`)).toMatchObject({ ok: true });
});

test.each([10, 600])(
  "a run that succeeds holds it for the queue's lease of %d s",
  async (seconds) => {
    const queue = await queueOf([1], { leaseSeconds: seconds });
    await rig.run(`queue.pull('${queue}')`);
    rig.time.now += seconds * 1000 - 1;
    expect(await rig.payloads(queue)).toEqual([]);
    rig.time.now += 1;
    expect(await rig.payloads(queue)).toEqual([1]);
  },
);
