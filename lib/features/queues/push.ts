import { sendMessage } from '../../platform/aws/sqs.ts';
import { isoTime } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import { derivedId, randomId } from '../../platform/ids.ts';
import { ledgerOf } from './ledger.ts';
import { messageId } from './message-id.ts';
import {
  endAfter,
  type Lineage,
  type Message,
  type MessageView,
  type Push,
  viewOf,
} from './message.ts';
import { storedJson } from './payload.ts';
import type { Queue } from './queue.ts';

/** The body of a message on the FIFO queue. */
export interface PushRecord {
  queue: Pick<Queue, 'name' | 'id'>;
  push: Push;
}

export interface PushRequest {
  payload?: unknown;
  priority?: number;
  /** The push is a repeat if the queue has seen this before. */
  idempotencyKey?: string;
  delaySeconds?: number;
  lineage?: Lineage;
}

export interface PreparedPush {
  /** The message as it will be, or the one that an earlier push with the same key added. */
  message: MessageView;
  /** Adds the message. Absent if the push is a repeat. */
  send?(this: void): Promise<MessageView>;
}

/** Checks a push, and gives it its id. It writes nothing. */
export async function preparePush(
  host: Host,
  queue: Queue,
  { payload, priority = 0, idempotencyKey, delaySeconds, lineage }: PushRequest,
): Promise<PreparedPush> {
  const ledger = ledgerOf(host, queue.id);
  const derivedKey = idempotencyKey && derivedId(JSON.stringify([queue.id, idempotencyKey]));
  const now = host.clock.now();
  const push: Push = {
    key: derivedKey || randomId(host),
    payload: storedJson('payload', payload),
    priority,
    pushedAt: now,
    delayedUntil: endAfter(delaySeconds, now),
    lineage,
  };

  /** A message that is not in the ledger is shown as it was pushed. */
  const view = (key: string, found: Message | 'pending' | 'deleted'): MessageView =>
    typeof found === 'string'
      ? {
          id: messageId(queue.name, key),
          payload,
          priority,
          status: found,
          attempts: 0,
          pushedAt: isoTime(now),
        }
      : viewOf(queue, found, now);

  async function send(): Promise<MessageView> {
    const record: PushRecord = { queue: { name: queue.name, id: queue.id }, push };
    const sent = await sendMessage(host, 'pushes', record, {
      MessageGroupId: queue.id,
      MessageDeduplicationId: push.key,
    });
    // SQS has the message now. The trigger, or another push with its key, may reach the ledger first.
    const stored =
      (await ledger.add(push, sent.SequenceNumber as string)) ??
      (await ledger.find([push.key])).get(push.key);
    return view(push.key, stored ?? 'deleted');
  }

  const [earlier] = await ledger.find(derivedKey ? [derivedKey] : []);
  return earlier ? { message: view(...earlier) } : { message: view(push.key, 'pending'), send };
}

/** Pushes a message. `repeat` is true if an earlier push with the same key had already added it. */
export async function pushMessage(
  host: Host,
  queue: Queue,
  request: PushRequest,
): Promise<{ message: MessageView; repeat: boolean }> {
  const { message, send } = await preparePush(host, queue, request);
  return send ? { message: await send(), repeat: false } : { message, repeat: true };
}
