// Settles a message: ack, reject, requeue or delete.
import type * as z from 'zod';
import { signal } from '../../due/watch.ts';
import { eachOf } from '../../platform/batches.ts';
import { MINUTE } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import {
  asProblem,
  CONCURRENT_CHANGE,
  conflict,
  notFound,
  type Problem,
} from '../../platform/problem.ts';
import { qualifiedName } from '../../platform/team-scope.ts';
import { type Found, ledgerOf } from './ledger.ts';
import { PAGE_SIZE } from './limits.ts';
import type { ackResult } from './message-schema.ts';
import {
  endAfter,
  keyOfMessageId,
  type Lineage,
  type Message,
  type MessageView,
  queueOfMessageId,
  statusAt,
  viewOf,
} from './message.ts';
import type { Status } from './place.ts';
import { type Queue, wakeConsumer } from './queue.ts';

const VERBS = {
  ack: { from: ['processing'], to: 'deleted' },
  reject: { from: ['processing'], to: 'failed' },
  requeue: { from: ['processing', 'failed'], to: 'pending' },
  delete: { from: ['pending', 'processing', 'failed'], to: 'deleted' },
} as const;

export type Verb = keyof typeof VERBS;

export interface Settlement {
  id: string;
  receipt?: string;
  /** If given, replaces the message's lineage. */
  lineage?: Lineage;
  /** Throws to refuse the settlement. The write is conditional on the message that it is given. */
  check?: (message: MessageView) => void;
  /** For `reject`. */
  reason?: string;
  /** For `requeue`. */
  delaySeconds?: number;
}

export const unknownMessage = (id: string): Problem =>
  notFound(`message with the id ${JSON.stringify(id.slice(0, 100))}`);

function whyRefused(verb: Verb, seen: Message, now: number, receipt?: string): Problem | undefined {
  const from: readonly Status[] = VERBS[verb].from;
  const status = statusAt(seen, now);
  if (!from.includes(status)) {
    const why = status === seen.status ? '' : ', as its lease ran out';
    return conflict(
      'wrong-status',
      `The message is ${status}${why}; ${verb} needs ${from.join(' or ')}`,
    );
  }
  if (receipt !== undefined && receipt !== seen.receipt)
    return conflict(
      'stale-receipt',
      'is stale: it is not from the latest pull of the message',
      'receipt',
    );
  return undefined;
}

/**
 * The one place where a message becomes failed, by `reject` or at `maxAttempts` (which gives
 * `failures`). False means that another call changed the message first.
 */
export async function failMessage(
  host: Host,
  queue: Queue,
  seen: Message,
  why: Pick<Message, 'reason' | 'failures'>,
): Promise<boolean> {
  await signal(host, 'queue', qualifiedName(queue));
  return (await ledgerOf(host, queue.id).move(seen, { status: 'failed', ...why })) !== undefined;
}

async function requeueMessage(
  host: Host,
  queue: Queue,
  seen: Message,
  { lineage = seen.lineage, delaySeconds }: Settlement,
): Promise<boolean> {
  const now = host.clock.now();
  const delayedUntil = endAfter(delaySeconds, now);
  // Set a later wake-up first, in case we crash between the write and the immediate wake-up.
  await wakeConsumer(host, queue, now + MINUTE);
  const moved = await ledgerOf(host, queue.id).move(seen, {
    status: 'pending',
    delayedUntil,
    lineage,
    suspect: undefined,
    reason: undefined,
    // A failed message starts afresh.
    failures: seen.status === 'failed' ? undefined : seen.failures,
  });
  if (moved) await wakeConsumer(host, queue, delayedUntil);
  return moved !== undefined;
}

/** `seen` is what the ledger had for the message. Returns its new status. */
async function settleFound(
  host: Host,
  queue: Queue,
  verb: Verb,
  settlement: Settlement,
  seen: Found | undefined,
): Promise<Status | 'deleted'> {
  const { id, receipt, reason } = settlement;
  const { to } = VERBS[verb];
  if (!seen) throw unknownMessage(id);
  if (seen === 'deleted') throw conflict('wrong-status', 'The message is already deleted');
  settlement.check?.(viewOf(queue, seen, host.clock.now()));
  const problem = whyRefused(verb, seen, host.clock.now(), receipt);
  if (problem) throw problem;

  const write = {
    deleted: () => ledgerOf(host, queue.id).remove(seen),
    failed: () => failMessage(host, queue, seen, { reason }),
    pending: () => requeueMessage(host, queue, seen, settlement),
  }[to];
  if (await write()) return to;
  throw conflict(CONCURRENT_CHANGE, 'Another call changed the message at the same moment');
}

/** Returns the message's new status. */
export async function settleMessage(
  host: Host,
  queue: Queue,
  verb: Verb,
  settlement: Settlement,
): Promise<Status | 'deleted'> {
  const key = keyOfMessageId(settlement.id);
  const found = await ledgerOf(host, queue.id).find([key]);
  return settleFound(host, queue, verb, settlement, found.get(key));
}

export type AckResult = z.infer<typeof ackResult>;

/** Acknowledges each message that it can, and says of each other why it could not. */
export async function ackMessages(
  host: Host,
  queue: Queue,
  acks: Pick<Settlement, 'id' | 'receipt'>[],
): Promise<AckResult[]> {
  const keyOf = (id: string): string[] =>
    queueOfMessageId(id) === queue.name ? [keyOfMessageId(id)] : [];
  const found = await ledgerOf(host, queue.id).find(acks.flatMap(({ id }) => keyOf(id)));
  const results = new Map<Settlement, AckResult>();

  /** An id may be given more than once, and each time must see what the one before it did. */
  async function ackInTurn([id, ofOneId]: [string, Settlement[]]): Promise<void> {
    let [seen] = keyOf(id).map((key) => found.get(key));
    for (const ack of ofOneId) {
      try {
        await settleFound(host, queue, 'ack', ack, seen);
        seen = 'deleted';
        results.set(ack, { id, ok: true });
      } catch (error) {
        const { message, code } = asProblem(error, host.log);
        results.set(ack, { id, ok: false, error: message, code });
      }
    }
  }

  await eachOf(
    Map.groupBy(acks, ({ id }) => id),
    PAGE_SIZE,
    ackInTurn,
  );
  return acks.map((ack) => results.get(ack) as AckResult);
}
