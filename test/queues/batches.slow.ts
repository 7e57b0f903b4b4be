// Batch calls, waits and tombstones, through the REST API on the virtual clock.
import { beforeEach, describe, expect, test } from '@jest/globals';
import { DAY, HOUR, MINUTE, SECOND } from '../../lib/platform/clock.ts';
import type { Call } from '../support/world/faults.ts';
import { createWorld, type World } from '../support/world/world.ts';
import { addTeam } from '../teams/owners.ts';

let world: World;
beforeEach(async () => {
  world = await createWorld({ settings: { debounceSeconds: 0 } });
  await world.ok('POST', '/api/queues', { name: 'work' });
});

const range = (count: number) => Array.from({ length: count }, (_, n) => n);
const plain = (count: number) => range(count).map((payload) => ({ payload }));
const keyed = (count: number) => range(count).map((n) => ({ payload: n, idempotencyKey: `${n}` }));
const payloadsOf = (items) => items.map(({ payload }) => payload);

const call = (verb: string, body: unknown) => world.api('POST', `/api/queues/work/${verb}`, body);
const items = async (verb: string, body: unknown) =>
  (await world.ok('POST', `/api/queues/work/${verb}`, body)).items;
const push = (messages: object[]) => items('push', { messages });
const waiting = async () => payloadsOf(await items('peek', { count: 500 }));
const total = async () => (await world.ok('GET', '/api/queues/work/stats')).total;
const run = (source: string) => world.ok('POST', '/api/scripts/run', { source });

/** Starts a call without moving the clock. It gives the reply, and the seconds that it took. */
function start(path: string, body: object, token?: string) {
  const startedAt = world.clock.now();
  return world
    .clientWith(token ? { token } : {})
    .api('POST', `/api/${path}`, body)
    .then((reply) => ({ ...reply, seconds: (world.clock.now() - startedAt) / SECOND }));
}

const isMessageWrite = ({ operation, input }: Call) =>
  operation === 'PutItem' && input.TableName === 'messages';
const sentToSqs = () => world.calls.filter(({ input }) => input.MessageGroupId);

function crashPusherAtWrite(nth: number) {
  let writes = 0;
  world.faults.call = (each) =>
    each.function === 'admin' && isMessageWrite(each) && ++writes === nth
      ? { crash: 'after' }
      : undefined;
}

/** SQS's copy of each push reaches the trigger this late. */
function delayTrigger(ms: number) {
  world.faults.carry = (cargo, body) =>
    cargo === 'message' && body?.includes('"pushes"') ? [ms] : undefined;
}

describe('a batch push', () => {
  test('keeps its order among other pushes, in one SQS message and one write for each', async () => {
    await world.ok('POST', '/api/queues/work/push', { payload: 'before' });
    const pushed = await push(plain(500));
    await world.ok('POST', '/api/queues/work/push', { payload: 'after' });
    await world.advance(MINUTE);
    expect(payloadsOf(pushed)).toEqual(range(500));
    expect(sentToSqs()).toHaveLength(3);
    const batchWrites = world.calls.filter(
      (each) => isMessageWrite(each) && /^\d/.test(each.input.Item.payload.S),
    );
    expect(batchWrites).toHaveLength(500);

    const taken = [
      ...(await items('consume', { count: 500 })),
      ...(await items('consume', { count: 500 })),
    ];
    expect(payloadsOf(taken)).toEqual(['before', ...range(500), 'after']);
    expect(taken.slice(1, -1).map(({ id }) => id)).toEqual(pushed.map(({ id }) => id));
  });

  test('mixes priorities and delays', async () => {
    await push([
      { payload: 'late', priority: 9, delaySeconds: 60 },
      { payload: 'a' },
      { payload: 'high', priority: 5 },
      { payload: 'late too', delaySeconds: 60 },
      { payload: 'b', priority: null, delaySeconds: null, idempotencyKey: null },
      { payload: null, priority: -1 },
    ]);
    expect(await waiting()).toEqual(['high', 'a', 'b', null]);
    await world.advance(MINUTE);
    expect(await waiting()).toEqual(['late', 'high', 'a', 'late too', 'b', null]);
  });

  test('keeps the digits of long numbers', async () => {
    await items('push', '{"messages": [{"payload": {"id": 12345678901234567891}}]}');
    expect(JSON.stringify(await waiting())).toBe('[{"id":12345678901234567891}]');
  });

  test.each([
    [{}, 400, 'messages.2.payload: is required'],
    [7, 400, 'messages.2: must be an object'],
    [{ payload: 1, priority: 0.5 }, 400, 'messages.2.priority: must be a whole number'],
    [{ payload: 1, delay: 5 }, 400, 'messages.2.delay: is not a known field'],
    [{ payload: 'x'.repeat(300_000) }, 413, 'messages.2.payload: is 293 KB'],
  ])('with one bad message pushes nothing, and names it (%#)', async (bad, status, detail) => {
    const reply = await call('push', { messages: [...plain(2), bad, ...plain(2)] });
    expect(reply).toMatchObject({ status, body: { detail: expect.stringContaining(detail) } });
    await world.advance(MINUTE);
    expect(await total()).toBe(0);
  });

  test.each([
    [{ messages: plain(501) }, 'messages: is over the limit of 500'],
    [{ messages: plain(1), payload: 1 }, 'payload: cannot be given beside messages'],
    [{ messages: plain(1), priority: 0 }, 'priority: cannot be given beside messages'],
    [{}, 'payload: is required'],
  ])('is refused if its body is wrong (%#)', async (body, detail) => {
    expect((await call('push', body)).body).toMatchObject({
      status: 400,
      detail: expect.stringContaining(detail),
    });
  });

  test('may be empty', async () => {
    expect([await push([]), await items('ack', { messages: [] }), sentToSqs()]).toEqual([
      [],
      [],
      [],
    ]);
  });

  test('adds one message for a key that is repeated, inside it or from before', async () => {
    const [gone, kept] = await push(keyed(2));
    await items('consume', {});
    const again = await push(
      ['0', 'new', '1', 'new'].map((key, n) => ({ payload: `again ${n}`, idempotencyKey: key })),
    );
    expect(again).toMatchObject([
      { id: gone.id, status: 'deleted' },
      { payload: 'again 1' },
      kept,
      again[1],
    ]);
    expect(await waiting()).toEqual([1, 'again 1']);
  });

  test("is cut to fit SQS's messages, and its reply to fit Lambda's", async () => {
    const large = range(22).map((n) => ({
      payload: [n, 'é'.repeat(120_000)],
      idempotencyKey: `${n}`,
    }));
    const pushed = await push(large);
    expect(sentToSqs()).toHaveLength(6);
    expect(pushed.map(({ payload }) => payload?.[0])).toEqual([
      ...range(10),
      ...Array(12).fill(undefined),
    ]);
    await push([{ payload: [22, '😀'.repeat(65_000)] }, { payload: [23, '"'.repeat(130_000)] }]);
    // A small request can repeat the keys of more large messages than a reply holds.
    expect(
      await push(range(88).map((n) => ({ payload: 0, idempotencyKey: `${n % 22}` }))),
    ).toHaveLength(88);

    const order: number[] = [];
    while (order.length < 24)
      order.push(...payloadsOf(await items('consume', { count: 24 })).map(([n]) => n));
    expect(order).toEqual(range(24));
  });

  test('reaches a worker in order, even while it is being written', async () => {
    world.faults.call = (each) => (isMessageWrite(each) ? { delayMs: each.at % 30 } : undefined);
    void start('queues/work/push', { messages: plain(60) });
    const got: number[][] = [];
    while (got.flat().length < 60)
      got.push(payloadsOf(await items('pull', { count: 60, waitSeconds: 5 })));
    expect(got.length).toBeGreaterThan(2);
    expect(got.flat()).toEqual(range(60));
  });

  test('is finished by the trigger if its pusher dies', async () => {
    crashPusherAtWrite(7);
    expect((await call('push', { messages: plain(30) })).status).toBe(500);
    await world.advance(SECOND * 2);
    expect(await waiting()).toEqual(range(30));
  });

  test.each([0, 300, 700, 850, 1000, HOUR])(
    'that crashed halfway is retried in order, with the trigger %d ms late',
    async (lateMs) => {
      crashPusherAtWrite(7);
      delayTrigger(lateMs);
      await call('push', { messages: keyed(30) });
      // The retry is slow, so that the trigger can overtake it.
      world.faults.call = (each) =>
        each.function === 'admin' && isMessageWrite(each) ? { replyDelayMs: 100 } : undefined;
      expect(payloadsOf(await push(keyed(30)))).toEqual(range(30));
      expect(await waiting()).toEqual(range(30));
      await world.advance(lateMs + MINUTE);
      expect(await waiting()).toEqual(range(30));
    },
  );
});

describe('a batch ack', () => {
  test('deletes what it can, and says why not for the rest', async () => {
    await world.ok('POST', '/api/queues', { name: 'other' });
    await world.ok('POST', '/api/queues/other/push', { payload: 'theirs' });
    const [foreign] = (await world.ok('POST', '/api/queues/other/pull', {})).items;
    const pending = (await push(plain(4)))[3];
    const [a, b, c] = await items('pull', { count: 3 });
    const acks = [
      { id: a.id, receipt: 'stale' },
      { id: a.id, receipt: a.receipt },
      { id: a.id },
      { id: b.id, receipt: null },
      { id: pending.id },
      { id: foreign.id },
      { id: c.id.replace('work', 'other') },
      { id: '' },
    ];
    const results = await items('ack', { messages: acks });
    expect(results.map(({ id }) => id)).toEqual(acks.map(({ id }) => id));
    expect(results.map(({ ok, code }) => ok || code)).toEqual([
      'stale-receipt',
      true,
      'wrong-status',
      true,
      'wrong-status',
      'not-found',
      'not-found',
      'not-found',
    ]);
    expect(results[4].error).toBe('The message is pending; ack needs processing');
    expect(await world.ok('GET', '/api/queues/work/stats')).toMatchObject({
      processing: 1,
      total: 2,
    });
    expect(await world.ok('GET', '/api/queues/other/stats')).toMatchObject({ processing: 1 });
  });

  test('reports a write that failed, and makes the others', async () => {
    await push(plain(3));
    const ids = (await items('pull', { count: 3 })).map(({ id }) => id);
    world.faults.call = (each) => ({
      throttle: isMessageWrite(each) && ids[1].endsWith(each.input.Item.sk.S),
    });
    const results = await items('ack', { messages: ids.map((id) => ({ id })) });
    expect(results.map(({ ok, code }) => ok || code)).toEqual([true, 'unavailable', true]);
    expect(await total()).toBe(1);
  });
});

describe.each(['pull', 'consume'])('a %s that waits', (verb) => {
  const wait = (more = {}) => start(`queues/work/${verb}`, { waitSeconds: 20, ...more });

  test('answers with nothing when its time is up', async () => {
    const { body, seconds } = await world.clock.until(wait());
    expect([body.items, Math.floor(seconds)]).toEqual([[], 20]);
    expect((await call(verb, { waitSeconds: 21 })).body.detail).toBe(
      'waitSeconds: must be at most 20',
    );
  });

  test('gets a push at once, which no other waiting call gets', async () => {
    const waits = [wait({ count: 5 }), wait({ count: 5 })];
    await world.advance(5 * SECOND);
    await push(plain(1));
    const replies = await world.clock.until(Promise.all(waits));
    const summaries = replies.map(({ body, seconds }) => [Math.floor(seconds), body.items.length]);
    expect(summaries.sort(([a], [b]) => a - b)).toEqual([
      [5, 1],
      [20, 0],
    ]);
  });

  test('gets a message whose delay or lease ends', async () => {
    await push([{ payload: 'leased' }, { payload: 'delayed', delaySeconds: 3 }]);
    await items('pull', { leaseSeconds: 10 });
    const [first, second] = [await world.clock.until(wait()), await world.clock.until(wait())];
    expect(
      [first, second].map(({ body, seconds }) => [body.items[0].payload, Math.round(seconds)]),
    ).toEqual([
      ['delayed', 3],
      ['leased', 7],
    ]);
  });
});

test('a wait does not shorten the lease, which returns a message whose caller has gone', async () => {
  void start('queues/work/pull', { waitSeconds: 20, leaseSeconds: 10 });
  await world.advance(15 * SECOND);
  await push(plain(1));
  await world.advance(9 * SECOND);
  expect(await waiting()).toEqual([]);
  await world.advance(2 * SECOND);
  expect(await waiting()).toEqual([0]);
});

test('a wait ends when its queue moves to a team, and takes nothing of the team', async () => {
  await world.connectJira();
  const web = await addTeam(world, 'web');
  const reply = start('queues/work/consume', { waitSeconds: 20 });
  await world.advance(SECOND);
  await world.ok('PATCH', '/api/queues/work', { team: 'web' });
  await web.api('POST', '/api/queues/work/push', { payload: 'theirs' });
  expect((await world.clock.until(reply)).body).toMatchObject({
    status: 404,
    detail: expect.stringContaining('during the wait'),
  });
  expect((await web.api('GET', '/api/queues/work/stats')).body.pending).toBe(1);
});

describe('a script', () => {
  test('pushes and acknowledges batches, and a failed run returns only what it left', async () => {
    const { logs, error } = await run(`
      const pushed = queue.pushBatch('work', [{ payload: 1 }, { payload: 2, priority: 1 }, { payload: 3 }]);
      const ids = queue.pull('work', 3).map(({ id }) => id);
      log(queue.ackBatch('work', [ids[0], ids[1], 'nonsense']).map(({ ok }) => ok), ids[0] === pushed[1].id);
      queue.pushBatch('work', [{ payload: 4 }, { payload: 'x'.repeat(300000) }]);`);
    expect(logs).toEqual(['[true,true,false] true']);
    expect(error).toContain('queue.pushBatch: messages.1.payload: is 293 KB');
    expect(await waiting()).toEqual([3]);
  });

  test('needs the For forms for a queue with a context, and may not push a rounded integer', async () => {
    await world.ok('PATCH', '/api/queues/work', { context: { projects: ['ABC'] } });
    expect((await run(`queue.pushBatch('work', [])`)).error).toContain('has a context');
    expect((await run(`queue.ackBatchFor('work', 'XYZ-1', [])`)).error).toContain(
      'outside the context',
    );
    expect(
      (await run(`queue.pushBatchFor('work', 'ABC-1', [{ payload: 2 ** 60 }])`)).error,
    ).toContain('too large');
    const { result } =
      await run(`queue.pushBatchFor('work', 'ABC-1', [{ payload: 1, delaySeconds: 2 }]);
      const [{ id }] = queue.pullFor('work', 'ABC-1', 1, { waitSeconds: 5 });
      return queue.ackBatchFor('work', 'ABC-1', [id])[0].ok`);
    expect(result).toBe(true);
  });

  test('stops waiting in time to finish its run', async () => {
    const source = `return [1, 2, 3].map(() => queue.consume('work', 1, { waitSeconds: 20 }))`;
    const { body, seconds } = await world.clock.until(start('scripts/run', { source }));
    expect([body.error ?? body.result, Math.floor(seconds)]).toEqual([[[], [], []], 21]);
  });

  test.each([{}, { batch: { size: 2, waitSeconds: 1 } }])(
    'for a webhook pushes its batch once, though the run is retried (%j)',
    async (settings) => {
      const source = `queue.pushBatch('work', [{ payload: 'same' }, { payload: 'same' }, { payload: 'last' }]);
        if (queue.size('go') === 0) throw new Error('Not yet')`;
      await world.ok('POST', '/api/queues', { name: 'go' });
      await world.ok('POST', '/api/scripts', { name: 'fan', source });
      await world.ok('POST', '/api/webhooks', {
        name: 'fan',
        script: 'fan',
        events: ['issue'],
        ...settings,
      });
      await world.post(world.jira.create({}));
      await world.advance(3 * SECOND);
      // A batch's run holds its pushes until it succeeds.
      expect(await total()).toBe('batch' in settings ? 0 : 3);
      await world.ok('POST', '/api/queues/go/push', { payload: 1 });
      await world.advance(10 * MINUTE);
      expect((await world.ok('GET', '/api/logs?status=success')).items).toHaveLength(1);
      expect(await waiting()).toEqual(['same', 'same', 'last']);
    },
  );

  test('that consumes with batches drains its queue, and is stopped if it multiplies its messages', async () => {
    const source = `const taken = queue.pull('work', 100);
      queue.ackBatch('work', taken.map(({ id }) => id));
      if (taken[0]?.payload === 'grow') queue.pushBatch('work', [...taken, ...taken].map(({ payload }) => ({ payload })))`;
    await world.ok('POST', '/api/scripts', { name: 'worker', source });
    await world.ok('PATCH', '/api/queues/work', { consumer: 'worker', maxChain: 3 });
    await push(plain(250));
    await world.advance(5 * SECOND);
    expect(await total()).toBe(0);
    await push([{ payload: 'grow' }]);
    await world.advance(MINUTE);
    expect(await world.ok('GET', '/api/queues/work')).toHaveProperty('stoppedReason');
  });
});

test("the held pushes of a batch's run go to SQS together", async () => {
  const source = `for (let n = 0; n < 40; n++) queue.push('work', n, 0, { idempotencyKey: String(n % 30) })`;
  await world.ok('POST', '/api/scripts', { name: 'many', source });
  const hook = {
    name: 'many',
    script: 'many',
    events: ['issue'],
    batch: { size: 2, waitSeconds: 1 },
  };
  await world.ok('POST', '/api/webhooks', hook);
  await world.post(world.jira.create({}));
  await world.advance(10 * SECOND);
  expect([await waiting(), sentToSqs().length]).toEqual([range(30), 1]);
});

describe("a webhook's backlog", () => {
  async function drain(settings: object) {
    const hook = { name: 'hook', queue: 'work', events: ['issue'], enabled: false, ...settings };
    const { id } = await world.ok('POST', '/api/webhooks', hook);
    const events = range(60).map(() => world.jira.create({}));
    for (const event of events) await world.post(event);
    await world.advance(10 * SECOND);
    await world.ok('PATCH', `/api/webhooks/${id}`, { enabled: true });
    await world.advance(2 * MINUTE);
    const keys = (await waiting()).map(({ issue }) => issue.key);
    expect(keys.sort()).toEqual(events.map(({ issueKey }) => issueKey).sort());
    return events;
  }

  test('goes to a queue in batches, whose messages are erased one by one', async () => {
    const events = await drain({});
    expect(sentToSqs().length).toBeLessThan(6);
    const before = (await waiting()).map(({ issue }) => issue.key);
    const { issueKey } = events[30];
    await world.ok('POST', '/api/erasures', { issueKey });
    await world.advance(10 * MINUTE);
    expect((await waiting()).map(({ issue }) => issue.key)).toEqual(
      before.filter((key) => key !== issueKey),
    );
  });

  test('goes one message at a time under a rate limit', async () => {
    await drain({ ratePerSecond: 2 });
    expect(sentToSqs()).toHaveLength(60);
  });
});

describe('a tombstone', () => {
  const tombstones = async () => {
    await world.expireItems('messages');
    return (await world.items('messages')).filter(
      ({ pk, place }) => pk.startsWith('queue ') && !place,
    ).length;
  };
  const DELETES = {
    consume: () => items('consume', { count: 2 }),
    ack: async () =>
      items('ack', { messages: (await items('pull', { count: 2 })).map(({ id }) => ({ id })) }),
    purge: () => world.ok('DELETE', '/api/queues/work/messages'),
  };

  test.each(Object.keys(DELETES))('from %s is kept 25 hours, or 30 days for a key', async (how) => {
    await push([...plain(1), ...keyed(1)]);
    await DELETES[how]();
    const hours = (await world.items('messages')).map(({ ttl }) =>
      Math.round((ttl * SECOND - world.clock.now()) / HOUR),
    );
    expect(hours.sort((a, b) => a - b)).toEqual([25, 720]);
  });

  test('that has expired lets no late copy from SQS bring its message back', async () => {
    world.faults.carry = (cargo) => ({ message: [23 * HOUR, 26 * HOUR], sweep: [] })[cargo];
    await push([...plain(1), ...keyed(1)]);
    await DELETES.consume();
    await world.advance(DAY);
    expect([await tombstones(), await total()]).toEqual([2, 0]);
    await world.advance(1.5 * HOUR);
    expect(await tombstones()).toBe(1);
    await world.advance(HOUR);
    expect(await total()).toBe(0);
    expect(JSON.stringify(world.logs)).toContain('Pushes over a day old were left out');
  });
});
