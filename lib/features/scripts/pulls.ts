// A script pulls each message under a lease that just outlasts its run, so the message comes back
// even if the function dies. Only a run that succeeds leaves its unsettled messages as processing.
import { functions } from '../../platform/aws/resources.ts';
import { eachOf } from '../../platform/batches.ts';
import type { Host } from '../../platform/host.ts';
import { ledgerOf } from '../queues/ledger.ts';
import { PAGE_SIZE } from '../queues/limits.ts';
import type { Message } from '../queues/message.ts';
import { type Queue, wakeConsumer } from '../queues/queue.ts';

export interface Pull {
  queue: Queue;
  message: Message;
  /** When the queue's own lease ends, if it has one. */
  leaseUntil?: number;
}

/** The messages that one run has pulled and not yet settled, by their ids. */
export type Pulls = Map<string, Pull>;

const RUN_LEASE_SECONDS = functions.script.timeoutSeconds + 5;

/** The lease under which a run pulls from this queue. */
export const runLeaseSeconds = (queue: Queue): number =>
  Math.min(queue.leaseSeconds ?? Infinity, RUN_LEASE_SECONDS);

/** If a write fails, the run's lease returns the message. So the run's result stands. */
export async function writeAfterRun<T>(
  host: Host,
  items: Iterable<T>,
  write: (item: T) => Promise<unknown>,
): Promise<void> {
  await eachOf(items, PAGE_SIZE, write).catch((error: unknown) =>
    host.log.error("A run's messages were left to their leases", { error }),
  );
}

/** After a run that succeeded: replaces the run's lease with the queue's own lease, or with none. */
export const keepPulls = (host: Host, pulls: Pulls): Promise<void> =>
  writeAfterRun(host, pulls.values(), async ({ queue, message, leaseUntil }) => {
    if (runLeaseSeconds(queue) === queue.leaseSeconds) return;
    await ledgerOf(host, queue.id).move(message, { status: 'processing', leaseUntil });
  });

/** After a run that failed: makes the messages pending again. */
export async function returnPulls(host: Host, pulls: Pull[]): Promise<void> {
  await writeAfterRun(host, pulls, ({ queue, message }) =>
    ledgerOf(host, queue.id).move(message, { status: 'pending' }),
  );
  const queues = new Set(pulls.map(({ queue }) => queue));
  await writeAfterRun(host, queues, (queue) => wakeConsumer(host, queue));
}
