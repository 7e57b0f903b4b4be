// Decides which deliveries share a request: when a batch goes, how large it may be, and how one that
// failed is split. `destinations/batch.ts` makes the body.
import { chunked } from '../platform/batches.ts';
import type { Host } from '../platform/host.ts';
import { randomFraction } from '../platform/ids.ts';
import { byteLengthOf } from '../platform/long-text.ts';
import { clearBatchFailures, type Fault, recordFailure } from './circuit.ts';
import { heldUntil } from './endpoint.ts';
import { dueDelivery, type Retry, type Waiting } from './lane.ts';
import type { Destination, Endpoint, Failure, Message } from './plugins.ts';
import type { StoredLane } from './records.ts';
import { updateStatus } from './status.ts';
import { type BacklogEntry, loadBacklog } from './store.ts';

/** How often the backlog is counted while one batch fills. */
const COUNTS_PER_BATCH = 100;

// ---- Filling

/**
 * How long the backlog can be left to fill a batch, so that it does not run for each event.
 * Counting costs more the larger the batch, so for a large one only a sample of the calls count.
 */
export async function loadFillMs(
  host: Host,
  endpoint: Endpoint,
  lanes: StoredLane[],
): Promise<number> {
  const { items, waitMs = 0 } = endpoint.destination.limits;
  const now = host.clock.now();
  const added = lanes.filter((lane) => dueDelivery(lane, now)).length;
  const isInDoubt = heldUntil(endpoint) > now || endpoint.status.batchFailed;
  if (waitMs === 0 || isInDoubt) return 0;
  if (randomFraction(host) * items >= COUNTS_PER_BATCH * added) return waitMs;
  const waiting = await loadBacklog(host, endpoint.webhook.id, ['untried'], {
    until: now,
    limit: items,
  });
  return waiting.length < items ? waitMs : 0;
}

/** Leaves out a last batch that is not full, unless it holds a retry or has waited long enough. */
export function withoutFillingBatch(
  due: BacklogEntry[],
  { items, waitMs = 0 }: Destination['limits'],
  now: number,
): BacklogEntry[] {
  const inFullBatches = due.length - (due.length % items);
  const mayWait = due
    .slice(inFullBatches)
    .every(({ nextAttemptAt, failures }) => failures === 0 && nextAttemptAt + waitMs > now);
  return mayWait ? due.slice(0, inFullBatches) : due;
}

/** Deliveries that were in a failed batch go in smaller ones. */
export function batchesOf(lanes: StoredLane[], size: number): StoredLane[][] {
  const bySize = Map.groupBy(lanes, ({ deliveries }) =>
    Math.min(deliveries[0]?.maxBatch ?? size, size),
  );
  return [...bySize].flatMap(([most, some]) => chunked(some, most));
}

export const maxBytesOf = ({ destination: { limits }, status }: Endpoint): number =>
  Math.min(limits.batchBytes ?? limits.bytes, status.maxBatchBytes ?? Infinity);

// ---- Splitting

/** What a delivery remembers of the batches that it failed in. */
type BatchHistory = Pick<Retry, 'maxBatch' | 'batchRefusedAt'>;

/**
 * Records that a request of several items failed as a whole, and gives what each item must remember.
 * Any one item may be to blame, so each goes next in a batch of half the size, until it is alone.
 */
export async function recordFailedBatch(
  host: Host,
  endpoint: Endpoint,
  items: { delivery: Waiting; message?: Message }[],
  failure: Failure,
): Promise<BatchHistory[]> {
  if (failure.statusCode === 413) {
    const bytes = items.reduce((sum, { message }) => sum + byteLengthOf(message?.body ?? ''), 0);
    await updateStatus(host, endpoint, {
      maxBatchBytes: Math.min(Math.floor(bytes / 2), endpoint.status.maxBatchBytes ?? Infinity),
    });
    return [];
  }
  const isReceiversFault = failure.kind === 'gone' || failure.kind === 'unavailable';
  const refusedAt = failure.kind === 'refused' ? host.clock.now() : undefined;
  await updateStatus(host, endpoint, { batchFailed: true });
  await recordFailure(host, endpoint, {
    failure,
    fault: isReceiversFault ? 'receiver' : 'unknown',
  });
  if (isReceiversFault) return [];
  return items.map(({ delivery }) => ({
    maxBatch: Math.ceil(items.length / 2),
    batchRefusedAt: delivery.batchRefusedAt ?? refusedAt,
  }));
}

/** Records what one delivery's own failure says about batches, and gives what it must remember. */
export async function recordFailedItem(
  host: Host,
  endpoint: Endpoint,
  failure: Failure,
  fault: Fault,
): Promise<BatchHistory> {
  if (fault === 'delivery') await clearBatchFailures(host, endpoint);
  // If one delivery alone gets 413, then the batches that got it may not have been too large.
  if (failure.statusCode === 413 && endpoint.status.maxBatchBytes !== undefined)
    await updateStatus(host, endpoint, { maxBatchBytes: undefined, batchFailed: true });
  // A delivery that may be bad is retried alone, so that it cannot spoil another batch.
  return endpoint.destination.limits.items > 1 && fault !== 'receiver' ? { maxBatch: 1 } : {};
}
