// A batch that fails is run again in other groups, and nothing says which item a push or a write to
// the store was for. So a batch's run holds both, and makes them only if it succeeds.
//
// That is safe only while the run has written nothing else. A write that outlasts a failed run, such
// as a label in Jira, can make the next run skip a push. So such a write ends the holding.
import { WRITES_AT_ONCE } from '../../platform/aws/table.ts';
import { eachOf } from '../../platform/batches.ts';
import type { Host } from '../../platform/host.ts';
import { Problem } from '../../platform/problem.ts';
import { MB } from '../../platform/sizes.ts';
import { sendPushes } from '../queues/admit.ts';
import type { MessageView, Push } from '../queues/message.ts';
import { type PreparedPushes, storedJson } from '../queues/push.ts';
import type { Queue } from '../queues/queue.ts';
import { MAX_HELD_BYTES, MAX_HELD_PUSHES } from './limits.ts';
import { sharedStore, type Store, sumOf } from './shared-store.ts';

export interface HeldWrites {
  /** Gives the messages as they will be. */
  push(queue: Queue, pushes: PreparedPushes): Promise<MessageView[]>;
  /** The store as the run should see it, with its own held writes. */
  store(): Store;
  /** Makes the held writes, with the pushes in their order. Later ones are made at once. */
  release(): Promise<void>;
}

/** The net effect of a run on one key. `value` is what the run sees there. */
type Change =
  | { kind: 'set'; value: unknown; ttlSeconds?: number }
  | { kind: 'increment'; value: number; by: number }
  | { kind: 'delete'; value?: undefined };

function overLimit(): Problem {
  const limit = `${MAX_HELD_PUSHES} pushes or ${MAX_HELD_BYTES / MB} MB`;
  return new Problem(413, `over the limit of ${limit} for one batch; lower batch.size`);
}

function apply(store: Store, key: string, change: Change): Promise<unknown> {
  switch (change.kind) {
    case 'set':
      return store.set(key, change.value, change.ttlSeconds);
    case 'increment':
      return store.increment(key, change.by);
    case 'delete':
      return store.delete(key);
  }
}

export function heldWrites(host: Host): HeldWrites {
  const shared = sharedStore(host);
  /** Pushes that follow each other to one queue are sent as one batch. */
  const batches: { queue: Queue; pushes: Push[] }[] = [];
  const changes = new Map<string, Change>();
  /** The bytes that are held for each key of the store. */
  const valueBytes = new Map<string, number>();
  let heldPushes = 0;
  let heldBytes = 0;
  let isReleased = false;

  function reserve(bytes: number): void {
    if (heldBytes + bytes > MAX_HELD_BYTES) throw overLimit();
    heldBytes += bytes;
  }

  const heldStore: Store = {
    get: async (key) => (changes.has(key) ? changes.get(key)?.value : shared.get(key)),
    async set(key, value, ttlSeconds) {
      const bytes = Buffer.byteLength(storedJson('value', value));
      reserve(bytes - (valueBytes.get(key) ?? 0));
      valueBytes.set(key, bytes);
      changes.set(key, { kind: 'set', value, ttlSeconds });
    },
    async increment(key, by) {
      const value = sumOf(await heldStore.get(key), by);
      const earlier = changes.get(key) ?? { kind: 'increment', by: 0 };
      changes.set(
        key,
        earlier.kind === 'increment'
          ? { kind: 'increment', value, by: earlier.by + by }
          : { ...earlier, kind: 'set', value },
      );
      return value;
    },
    async delete(key) {
      changes.set(key, { kind: 'delete' });
    },
  };

  return {
    async push(queue, { fresh, preview, send }) {
      if (isReleased) return send();
      if (heldPushes + fresh.length > MAX_HELD_PUSHES) throw overLimit();
      reserve(fresh.reduce((bytes, { payload }) => bytes + Buffer.byteLength(payload), 0));
      heldPushes += fresh.length;
      const last = batches.at(-1);
      if (last?.queue.id === queue.id) last.pushes.push(...fresh);
      else batches.push({ queue, pushes: [...fresh] });
      return preview();
    },
    store: () => (isReleased ? shared : heldStore),
    async release() {
      // Each write is removed only once it is made, so that after a failure the next call makes the
      // rest. The pushes go first, since the store may be where the script marks them as made.
      while (batches[0]) {
        await sendPushes(host, batches[0].queue, batches[0].pushes);
        batches.shift();
      }
      await eachOf([...changes], WRITES_AT_ONCE, async ([key, change]) => {
        await apply(shared, key, change);
        changes.delete(key);
      });
      isReleased = true;
    },
  };
}
