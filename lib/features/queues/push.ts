// Checks pushes, gives them their ids, and leaves out those that repeat an idempotency key.
import type { Host } from '../../platform/host.ts';
import { derivedId, randomId } from '../../platform/ids.ts';
import { nestsDeeper } from '../../platform/json.ts';
import { invalid, Problem } from '../../platform/problem.ts';
import { KB } from '../../platform/sizes.ts';
import { type SendPushes, sendPushes } from './admit.ts';
import { type Found, ledgerOf } from './ledger.ts';
import { MAX_PAYLOAD_BYTES, MAX_PAYLOAD_DEPTH } from './limits.ts';
import {
  endAfter,
  type Lineage,
  type MessageView,
  type Origin,
  type Push,
  viewOf,
} from './message.ts';
import type { Queue } from './queue.ts';

/** The stored form of a message's payload, or of a value in the store, that arrived as JSON. */
export function storedJson(
  kind: 'payload' | 'value',
  value: unknown,
  field: string = kind,
): string {
  if (value === undefined) throw invalid(field, 'is required, and must be a JSON value');
  if (nestsDeeper(value, MAX_PAYLOAD_DEPTH))
    throw invalid(field, `is nested deeper than the limit of ${MAX_PAYLOAD_DEPTH} levels`);
  const text = JSON.stringify(value);
  const bytes = Buffer.byteLength(text);
  if (bytes <= MAX_PAYLOAD_BYTES) return text;
  const cause = `is ${Math.ceil(bytes / KB)} KB as JSON, over the ${kind} size limit of ${MAX_PAYLOAD_BYTES / KB} KB`;
  throw new Problem(413, cause, field);
}

export interface PushRequest {
  payload?: unknown;
  priority?: number;
  /** A push with a key that the queue has already seen adds nothing. */
  idempotencyKey?: string;
  delaySeconds?: number;
  lineage?: Lineage;
  origin?: Origin;
}

/** One message, or a batch. The two differ only in how an error names the payload at fault. */
export type PushRequests = PushRequest | PushRequest[];

export interface PreparedPushes {
  /** The pushes that repeat no idempotency key. */
  fresh: Push[];
  /** For each request, its message as it will be, or the one that was added earlier with its key. */
  preview(this: void): MessageView[];
  /** Adds the fresh pushes in their order, and gives each request's message. */
  send(this: void): Promise<MessageView[]>;
}

/** The key of the message that a push with this idempotency key adds. */
export const keyFor = (queue: Queue, idempotencyKey: string): string =>
  derivedId(JSON.stringify([queue.id, idempotencyKey]));

/** Checks every push, and gives each its id. It writes nothing. */
export async function preparePushes(
  host: Host,
  queue: Queue,
  requests: PushRequests,
  send: SendPushes = sendPushes,
): Promise<PreparedPushes> {
  const now = host.clock.now();
  const pushes = [requests].flat().map((request, index): Push => {
    const { payload, priority = 0, idempotencyKey, delaySeconds, lineage, origin } = request;
    const field = Array.isArray(requests) ? `messages.${index}.payload` : 'payload';
    return {
      key: idempotencyKey ? keyFor(queue, idempotencyKey) : randomId(host),
      unkeyed: idempotencyKey ? undefined : true,
      payload: storedJson('payload', payload, field),
      priority,
      pushedAt: now,
      delayedUntil: endAfter(delaySeconds, now),
      lineage,
      origin,
    };
  });
  const keyed = pushes.filter(({ unkeyed }) => !unkeyed);
  const earlier = await ledgerOf(host, queue.id).find(keyed.map(({ key }) => key));
  const firstWithKey = new Map(pushes.toReversed().map((push) => [push.key, push]));
  const fresh = pushes.filter(
    (push) => !earlier.has(push.key) && firstWithKey.get(push.key) === push,
  );

  /** A message that is not in the ledger is shown as it was pushed. */
  const viewsOf = (added?: Map<string, Found>): MessageView[] =>
    pushes.map(({ key }) => {
      const found = earlier.get(key) ?? added?.get(key);
      if (typeof found === 'object') return viewOf(queue, found, now);
      const push = firstWithKey.get(key) as Push;
      const view = viewOf(queue, { ...push, status: 'pending', attempts: 0 }, now);
      return found ? { ...view, status: found, delayedUntil: undefined } : view;
    });

  return {
    fresh,
    preview: () => viewsOf(),
    send: async () => viewsOf(await send(host, queue, fresh)),
  };
}

/** If any request is invalid, nothing is pushed. */
export const pushMessages = async (
  host: Host,
  queue: Queue,
  requests: PushRequests,
  send?: SendPushes,
): Promise<MessageView[]> => (await preparePushes(host, queue, requests, send)).send();

/** Keeps the reply to a batch within a size: each message past it is given without its long parts. */
export function shortenedTo(maxBytes: number, messages: MessageView[]): MessageView[] {
  let bytesLeft = maxBytes;
  return messages.map((message) =>
    (bytesLeft -= Buffer.byteLength(JSON.stringify(message))) >= 0
      ? message
      : { ...message, payload: undefined, error: undefined, reason: undefined },
  );
}
