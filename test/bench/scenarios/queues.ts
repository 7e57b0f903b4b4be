import assert from 'node:assert/strict';
import { Queue, Worker } from 'bullmq';
import { table } from '../../../lib/platform/aws/table.ts';
import { eachOf } from '../../../lib/platform/batches.ts';
import type { Host } from '../../../lib/platform/host.ts';
import { randomId } from '../../../lib/platform/ids.ts';
import { directHandler, type WireService } from '../../../lib/local/aws/wire.ts';
import { ledgerOf } from '../../../lib/features/queues/ledger.ts';
import { queueStore } from '../../../lib/features/queues/queue.ts';
import { type Service, startService } from '../../support/service.ts';
import { type Charge, metered } from '../billing/meter.ts';
import { PRICES } from '../billing/prices.ts';
import { scratchFolder } from '../harness/children.ts';
import { ratios, repeated, report, sized, sum, timed } from '../harness/report.ts';
import { okOf, startRedis } from '../harness/sides.ts';

const DEPTHS = [sized(1000, 200), sized(100_000, 1000)];
const ROUNDS = sized(5, 1);
/** How many messages a round takes through the queue: one at a time, and in batches. */
const CYCLES = sized(40, 10);
const BATCH = 100;
const BATCHES = sized(10, 1);
const PAYLOAD = { issueKey: 'ABC-1', note: 'x'.repeat(200) };

const batchOf = <T>(make: () => T) => Array.from({ length: BATCH }, make);

/** While `watch.charges` is a list, the host's DynamoDB calls are added to it. */
function watched(host: Host, watch: { charges?: Charge[] }): Host {
  const options: any = host.clientOptions?.('dynamodb');
  const plain: WireService = async (request) => {
    const { statusCode, headers, body } = (await options.requestHandler.handle(request)).response;
    return { status: statusCode, headers, body: JSON.parse(body) };
  };
  const counting = directHandler(metered(plain, (charge) => watch.charges?.push(charge)));
  const handle = (request) => (watch.charges ? counting : options.requestHandler).handle(request);
  const clientOptions: Host['clientOptions'] = (service) =>
    service === 'dynamodb'
      ? { ...options, requestHandler: { handle } }
      : host.clientOptions!(service);
  return { ...host, clientOptions };
}

/** Straight into the ledger, which is far quicker than pushing. */
async function fill({ host }: Service, name: string, depth: number) {
  const ledger = ledgerOf(host, (await queueStore(host).get(name)).id);
  const push = {
    payload: JSON.stringify(PAYLOAD),
    priority: 0,
    pushedAt: Date.now(),
    unkeyed: true,
  } as const;
  await eachOf(Array(depth).keys(), 50, (index) =>
    ledger.add({ ...push, key: randomId(host) }, { sequence: String(index) }),
  );
}

/** One way to take messages through their cycle of push, pull and ack. */
interface Side {
  name: string;
  messages: number;
  run(this: void): Promise<unknown>;
}

const singly = (name: string, cycle: () => Promise<unknown>): Side => ({
  name,
  messages: CYCLES,
  run: () => repeated(CYCLES, cycle),
});

const batched = (name: string, cycle: () => Promise<unknown>): Side => ({
  name,
  messages: BATCHES * BATCH,
  run: () => repeated(BATCHES, cycle),
});

/** Reports each side's messages a second. The sides take turns, after one round that warms up. */
async function measure(sides: Side[]) {
  const round = () =>
    repeated(sides.length, async (n) => (sides[n].messages * 1000) / (await timed(sides[n].run)));
  const [, ...rounds] = await repeated(ROUNDS + 1, round);
  return sides.map(({ name }, index) => {
    const samples = rounds.map((rates) => rates[index]);
    report({ name, unit: 'a second', samples, basis: 'measured' });
    return samples;
  });
}

const reportRatio = (name: string, rates: number[], bases: number[], atLeast?: number) =>
  report({ name, unit: '×', samples: ratios(rates, bases), basis: 'measured', atLeast });

/**
 * The least that a cycle could do on the emulator: three writes of each message, with no condition,
 * index, read, SQS or HTTP. The messages of one cycle are written at once.
 */
async function floorCycle({ host }: Service, count: number) {
  const items = table<any>(host, 'messages');
  const keys = Array.from({ length: count }, () => ({ pk: 'floor', sk: randomId(host) }));
  const payload = JSON.stringify(PAYLOAD);
  for (const state of [{ status: 'pending', payload }, { status: 'processing', payload }, {}])
    await Promise.all(keys.map((key) => items.put({ ...key, ...state })));
}

/** The same cycles on BullMQ, called as a library, with `depth` jobs waiting. */
async function openPeer(port: number, depth: number) {
  const options = { connection: { host: '127.0.0.1', port } };
  const queue = new Queue(`depth-${depth}`, options);
  const worker = new Worker(queue.name, null, options);
  const opts = { removeOnComplete: true };
  const addBatch = () => queue.addBulk(batchOf(() => ({ name: 'job', data: PAYLOAD, opts })));
  await repeated(depth / BATCH, addBatch);
  const take = () => worker.getNextJob('token', { block: false });
  const complete = (job) => job.moveToCompleted(null, 'token', false);
  return {
    async cycle(this: void) {
      await queue.add('job', PAYLOAD, opts);
      await complete(await take());
    },
    /** BullMQ has no call that takes or completes many jobs, so those calls are made at once. */
    async batchCycle(this: void) {
      await addBatch();
      await Promise.all((await Promise.all(batchOf(take))).map(complete));
    },
    async close() {
      assert.equal(await queue.getWaitingCount(), depth);
      await Promise.all([worker.close(), queue.close()]);
    },
  };
}

const depthText = (index: number) => DEPTHS[index].toLocaleString('en-US');

export async function run() {
  const watch: { charges?: Charge[] } = {};
  const service = await startService({
    folder: scratchFolder(),
    wrapHost: (host, name) => (name === 'admin' ? watched(host, watch) : host),
  });
  const ok = okOf(service);
  const names = DEPTHS.map((depth) => `depth-${depth}`);
  for (const [index, name] of names.entries()) {
    await ok('POST', '/api/queues', { name });
    await fill(service, name, DEPTHS[index]);
  }

  async function cycle(name: string) {
    await ok('POST', `/api/queues/${name}/push`, { payload: PAYLOAD });
    const [{ id, receipt }] = (await ok('POST', `/api/queues/${name}/pull`, {})).items;
    await ok('POST', `/api/messages/${id}/ack`, { receipt });
  }
  async function chargesOf(work: () => Promise<unknown>) {
    const charges: Charge[] = (watch.charges = []);
    await work();
    watch.charges = undefined;
    return charges.filter(({ table }) => table === 'messages');
  }
  /** For each step of a batch's cycle, the processor time that it took, in microseconds a message. */
  const cpuTimes: Record<string, number[]> = { push: [], pull: [], ack: [], floor: [] };
  async function withCpuTime<T>(step: string, work: () => Promise<T>) {
    const before = process.cpuUsage();
    const result = await work();
    const { user, system } = process.cpuUsage(before);
    cpuTimes[step].push((user + system) / BATCH);
    return result;
  }
  async function batchCycle(name: string) {
    const post = async (verb: string, body: object) =>
      (await withCpuTime(verb, () => ok('POST', `/api/queues/${name}/${verb}`, body))).items;
    await post('push', { messages: batchOf(() => ({ payload: PAYLOAD })) });
    const pulled = await post('pull', { count: BATCH });
    const acked = await post('ack', {
      messages: pulled.map(({ id, receipt }) => ({ id, receipt })),
    });
    assert.equal(acked.filter((each) => each.ok).length, BATCH);
  }
  async function inScript(times: number, statements: string) {
    const source = `for (let n = 0; n < ${times}; n++) { ${statements} }`;
    assert.equal((await ok('POST', '/api/scripts/run', { source, event: PAYLOAD })).ok, true);
  }
  const usdOf = async (name: string) => {
    const charges = await chargesOf(() => repeated(CYCLES, () => cycle(name)));
    return sum(
      charges.map(({ reads, writes }) => reads * PRICES.readUnit + writes * PRICES.writeUnit),
    );
  };

  const deep = depthText(1);
  const cost = (await usdOf(names[1])) / (await usdOf(names[0]));
  const redis = await startRedis();
  const peer = await openPeer(redis.port, DEPTHS[1]);
  const [shallowQueue, deepQueue] = names;

  const [shallowOne, deepOne] = await measure([
    singly(`Push, pull and ack through REST, ${depthText(0)} waiting`, () => cycle(shallowQueue)),
    singly(`↳ ${deep} waiting`, () => cycle(deepQueue)),
    {
      name: `↳ in a script, ${deep} waiting`,
      messages: CYCLES,
      run: () =>
        inScript(
          CYCLES,
          `queue.push('${deepQueue}', event); queue.ack(queue.pull('${deepQueue}')[0].id)`,
        ),
    },
    singly(`↳ on BullMQ, ${deep} waiting`, peer.cycle),
  ]);
  reportRatio(`↳ rate with ${deep} waiting, against ${depthText(0)}`, deepOne, shallowOne, 0.8);
  report({
    name: `↳ DynamoDB cost with ${deep} waiting, against ${depthText(0)}`,
    unit: '×',
    samples: [cost],
    basis: 'counted',
    atMost: 1.5,
  });

  const [shallowMany, deepMany, , peerMany, floorOne, floorMany] = await measure([
    batched(`In batches of ${BATCH} through REST, ${depthText(0)} waiting`, () =>
      batchCycle(shallowQueue),
    ),
    batched(`↳ ${deep} waiting`, () => batchCycle(deepQueue)),
    {
      name: `↳ in a script, ${deep} waiting`,
      messages: BATCHES * BATCH,
      run: () =>
        inScript(
          BATCHES,
          `queue.pushBatch('${deepQueue}', Array(${BATCH}).fill({ payload: event }));
        const ids = queue.pull('${deepQueue}', ${BATCH}).map(({ id }) => id);
        if (queue.ackBatch('${deepQueue}', ids).filter(({ ok }) => ok).length < ${BATCH}) throw 'short'`,
        ),
    },
    batched(`↳ on BullMQ, ${deep} waiting`, peer.batchCycle),
    batched("The emulator's floor: three bare writes, one at a time", () =>
      repeated(BATCH, () => floorCycle(service, 1)),
    ),
    batched(`↳ with ${BATCH} writes at once`, () =>
      withCpuTime('floor', () => floorCycle(service, BATCH)),
    ),
  ]);
  reportRatio(`Batches with ${deep} waiting, against ${depthText(0)}`, deepMany, shallowMany, 0.8);
  reportRatio('↳ against the floor, one write at a time', deepMany, floorOne, 0.5);
  reportRatio(`↳ against the floor, ${BATCH} writes at once`, deepMany, floorMany, 0.5);
  reportRatio('↳ against BullMQ', deepMany, peerMany);
  for (const [step, samples] of Object.entries(cpuTimes))
    report({
      name: `Processor time for a message of a batch: ${step}`,
      unit: 'µs',
      samples,
      basis: 'measured',
    });
  await peer.close();
  await redis.stop();

  const tenth = DEPTHS[1] / 10;
  await ok('POST', '/api/queues', { name: 'tenth' });
  await fill(service, 'tenth', tenth);
  const statsMs = (name: string) =>
    repeated(ROUNDS, () => timed(() => ok('GET', `/api/queues/${name}/stats`)));
  const [tenthMs, deepMs] = [await statsMs('tenth'), await statsMs(names[1])];
  const stats = async () =>
    assert.equal((await ok('GET', `/api/queues/${names[1]}/stats`)).total, DEPTHS[1]);
  report({
    name: `\`stats\` at ${deep}`,
    unit: 'ms',
    samples: deepMs,
    basis: 'measured',
  });
  report({
    name: `↳ time against ${tenth.toLocaleString('en-US')}`,
    unit: '×',
    samples: ratios(deepMs, tenthMs),
    basis: 'measured',
    atMost: 2,
  });
  const charges = await chargesOf(stats);
  const read = charges.flatMap(
    ({ items }) => items ?? assert.fail('stats read an item by its key'),
  );
  const others = read.flatMap(Object.keys).filter((name) => !['pk', 'sk', 'place'].includes(name));
  report({
    name: '↳ read units',
    samples: [sum(charges.map(({ reads }) => reads))],
    basis: 'counted',
  });
  report({
    name: '↳ attributes read that are not keys',
    samples: [others.length],
    basis: 'counted',
    atMost: 0,
  });

  const script = async () =>
    assert.equal((await ok('POST', '/api/scripts/run', { source: '1 + 1' })).ok, true);
  await repeated(10, script);
  const samples = await repeated(sized(100, 10), () => timed(script));
  report({
    name: 'A warm trivial script, through REST',
    unit: 'ms',
    samples,
    basis: 'measured',
    atMost: 20,
  });
  await service.stop();
}
