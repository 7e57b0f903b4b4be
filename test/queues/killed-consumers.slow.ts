import { expect, test } from '@jest/globals';
import type { Host } from '../../lib/platform/host.ts';
import { ledgerOf } from '../../lib/features/queues/ledger.ts';
import { queueStore } from '../../lib/features/queues/queue.ts';
import { createRandom } from '../support/world/random.ts';
import { faultyHost } from './faults.ts';
import { startRig } from './rig.ts';

const MESSAGES = 1000;

test('consumers are killed at random, and each message ends acknowledged or failed with its cause', async () => {
  const { chance } = createRandom(`killed consumers ${process.env.HOOKWELL_SEED ?? 1}`);
  // A dead instance makes no more requests, so it neither settles nor releases what it holds.
  let instance = { dead: false };
  function wrapHost(host: Host) {
    const fault = () => (chance(0.01) ? (chance(0.5) ? 'die-before' : 'die-after') : 'none');
    const faulty = faultyHost(host, fault);
    instance = faulty.state;
    return faulty.host;
  }
  let kills = 0;
  const worked = new Set<number>();
  const wrapHandler = (handler) => async (event) => {
    instance.dead = false;
    const outcome = await handler(event).catch(() => undefined);
    for (const line of outcome?.run.logs ?? []) worked.add(Number(line));
    if (!instance.dead) return outcome;
    kills += 1;
    throw new Error('The function was killed');
  };
  const rig = await startRig({ wrapHost, wrapHandler });

  try {
    const consumer = await rig.script(`
      for (const { id, payload } of queue.pull(event.queue, 20)) {
        if (payload.bad) throw new Error('cannot take ' + payload.n);
        log(payload.n);
        queue.ack(id);
      }`);
    const name = await rig.queue({ consumer, maxAttempts: 3 });
    const ledger = ledgerOf(rig.host, (await queueStore(rig.host).get(name)).id);
    const payloads = Array.from({ length: MESSAGES }, (_, n) => ({ n, bad: chance(0.01) }));
    for (const payload of payloads) {
      const key = String(payload.n).padStart(16, '0');
      await ledger.add(
        { key, payload: JSON.stringify(payload), priority: 0, pushedAt: 0 },
        { sequence: key },
      );
    }

    const turn = rig.turnsOf(name);
    for (let turns = 1, wait; (wait = await turn()) !== undefined; turns++) {
      rig.time.now += wait * 1000;
      expect(turns).toBeLessThan(1000);
      // The last bad message is given up only once a later one shows that the consumer works.
      if (wait === 300) await rig.call('POST', `queues/${name}/push`, { payload: { n: -1 } });
    }

    const bad = payloads.filter((payload) => payload.bad);
    const { items } = await rig.call('GET', `queues/${name}/messages`);
    expect(items.map(({ payload, status, reason }) => [payload.n, status, reason])).toEqual(
      bad.map(({ n }) => [n, 'failed', `Error: cannot take ${n} (line 3)`]),
    );
    expect(payloads.filter(({ n }) => !worked.has(n))).toEqual(bad);
    expect(Math.min(kills, bad.length)).toBeGreaterThan(5);
  } finally {
    await rig.stop();
  }
}, 240_000);
