import type * as z from 'zod';
import { isoTime, optionalTime, SECOND } from '../../platform/clock.ts';
import { parseJson } from '../../platform/json.ts';
import type { messageView } from './message-schema.ts';
import type { Placement, Status, Turn } from './place.ts';
import type { Queue } from './queue.ts';

const MESSAGE_ID = /^([\w.-]{1,64})~([\w-]{16})$/;

export const messageId = (queueName: string, key: string): string => `${queueName}~${key}`;

/** The name of the queue that a message id belongs to, or undefined if it is no message id. */
export const queueOfMessageId = (id: string): string | undefined => MESSAGE_ID.exec(id)?.[1];

export const keyOfMessageId = (id: string): string => id.slice(id.indexOf('~') + 1);

/** Traces a message that a consumer pushed back to the outside message that began its chain. */
export interface Lineage {
  /** The number of consumer runs between the original message and this one. */
  hops: number;
}

/** For a payload that a webhook rendered from a template, what erasure could otherwise read in the payload. */
export interface Origin {
  site: string;
  deliveryId: string;
  elementId: string;
  /** Such as `issue:10001`. */
  entity: string;
  /** The issues and people in the body that it was rendered from. */
  mentions: string[];
}

/** The content of a push. It travels through SQS FIFO, which adds the sequence number. */
export interface Push {
  key: string;
  /** It had no idempotency key. An earlier release's messages count as having one. */
  unkeyed?: true;
  /** JSON text. */
  payload: string;
  priority: number;
  pushedAt: number;
  delayedUntil?: number;
  lineage?: Lineage;
  origin?: Origin;
}

/** The failed consumer runs that held this message and no other. */
interface Failures {
  count: number;
  lastError: string;
  /** At the first of these failures: the id of the consumer's latest run that had acknowledged a message. */
  ackRunBefore?: string;
}

export interface Message extends Push, Placement {
  attempts: number;
  /** The receipt of the latest pull. */
  receipt?: string;
  /** A consumer's run failed while it held the message, so the consumer now gets it by itself. */
  suspect?: boolean;
  failures?: Failures;
  /** Why it is failed. */
  reason?: string;
  /** Changes with each write. */
  token: string;
}

/** What a caller is shown of a message is known before the message is stored. */
type Shown = Omit<Message, keyof Turn | 'token'>;

export const statusAt = ({ status, leaseUntil = Infinity }: Shown, now: number): Status =>
  leaseUntil <= now ? 'pending' : status;

/** When a lease or a delay ends. With no seconds there is none. */
export const endAfter = (seconds: number | undefined, now: number): number | undefined =>
  seconds ? now + Math.ceil(seconds * SECOND) : undefined;

export type MessageView = z.infer<typeof messageView>;

export function viewOf(queue: Queue, message: Shown, now: number): MessageView {
  const { key, payload, priority, attempts, pushedAt, failures, reason } = message;
  const ifAhead = (at = 0): string | undefined => optionalTime(at > now ? at : undefined);
  return {
    id: messageId(queue.name, key),
    payload: parseJson(payload),
    priority,
    status: statusAt(message, now),
    attempts,
    pushedAt: isoTime(pushedAt),
    leaseUntil: ifAhead(message.leaseUntil),
    delayedUntil: ifAhead(message.delayedUntil),
    failures: failures?.count,
    error: failures?.lastError,
    reason,
  };
}
