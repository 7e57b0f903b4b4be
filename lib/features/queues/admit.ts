// A push goes to SQS FIFO, which orders it, and then to the ledger. The FIFO queue's trigger writes
// it to the ledger if the pusher died between the two. A webhook's push leaves no copy in SQS.
import type { SQSBatchResponse, SQSEvent, SQSRecord } from 'aws-lambda';
import { MAX_MESSAGE_BYTES, messageBody, sendMessage } from '../../platform/aws/sqs.ts';
import { upgradePushRecord } from '../../platform/aws/upgrade.ts';
import type { Host } from '../../platform/host.ts';
import { derivedId } from '../../platform/ids.ts';
import { KB } from '../../platform/sizes.ts';
import type { Reference } from './definitions.ts';
import { type Found, type Ledger, ledgerOf } from './ledger.ts';
import { UNKEYED_COPY_MS } from './limits.ts';
import type { Push } from './message.ts';
import { laterTurn, nextTurn, type Turn } from './place.ts';
import { type Queue, queueStore, wakeConsumer } from './queue.ts';

/** The body of a message on the FIFO queue. A batch shares one, and so shares its sequence number. */
interface PushRecord {
  queue: Reference;
  sentAt: number;
  pushes: Push[];
}

/** It leaves room for the record's other keys. */
const RECORD_BYTES = MAX_MESSAGE_BYTES - KB;

/** How long the trigger leaves a pusher to write each message of a batch. */
const PUSHER_WRITE_MS = 20;
const PUSHER_POLL_MS = 100;

/** Cuts a batch into as few parts as SQS takes. */
function splitBySize(pushes: Push[]): Push[][] {
  const parts: Push[][] = [];
  let bytesLeft = 0;
  for (const push of pushes) {
    const bytes = Buffer.byteLength(messageBody(push)) + ','.length;
    if (bytes > bytesLeft) {
      parts.push([]);
      bytesLeft = RECORD_BYTES;
    }
    parts.at(-1)?.push(push);
    bytesLeft -= bytes;
  }
  return parts;
}

/**
 * Writes the pushes that are not yet in `stored`, and adds them to it. They are written one after
 * another, so a pull in the meantime, or after a crash, never gets a message ahead of an earlier one.
 */
async function storeInOrder(
  ledger: Ledger,
  pushes: Push[],
  sequence: string,
  stored: Map<string, Found>,
): Promise<void> {
  let turn: Turn = { sequence };
  for (const push of pushes) {
    // The trigger, or another push with the same key, may reach the ledger first.
    const found =
      stored.get(push.key) ??
      (await ledger.add(push, turn)) ??
      (await ledger.find([push.key])).get(push.key) ??
      'deleted';
    stored.set(push.key, found);
    // A retry of the batch stores messages under a later sequence number. The rest must follow those.
    turn = nextTurn(found === 'deleted' ? turn : laterTurn(turn, found));
  }
}

const referenceTo = ({ team, name, id }: Queue): Reference => ({ team, name, id });

/** Sends one record with `copies` in it, and stores the pushes under its sequence number. */
async function sendAndStore(
  host: Host,
  queue: Queue,
  { pushes, copies }: Record<'pushes' | 'copies', Push[]>,
  stored: Map<string, Found>,
): Promise<void> {
  const record: PushRecord = {
    queue: referenceTo(queue),
    sentAt: host.clock.now(),
    pushes: copies,
  };
  const { SequenceNumber } = await sendMessage(host, 'pushes', record, {
    MessageGroupId: queue.id,
    MessageDeduplicationId: derivedId(pushes.map(({ key }) => key).join()),
  });
  await storeInOrder(ledgerOf(host, queue.id), pushes, SequenceNumber as string, stored);
}

/** The pusher's side. It gives what the ledger has for each key, once it has them all. */
export type SendPushes = (host: Host, queue: Queue, pushes: Push[]) => Promise<Map<string, Found>>;

export const sendPushes: SendPushes = async (host, queue, all) => {
  const stored = new Map<string, Found>();
  for (const pushes of splitBySize(all))
    await sendAndStore(host, queue, { pushes, copies: pushes }, stored);
  return stored;
};

/**
 * For a pusher that repeats its push until it has succeeded, as a webhook's lane does. SQS gives it only
 * a sequence number, since erasure could not reach a copy in the dead-letter queue. The trigger then cannot
 * tell when the ledger has the messages, so the pusher wakes the consumer, even for a repeat that adds none.
 */
export const sendWithoutCopies: SendPushes = async (host, queue, pushes) => {
  const stored = new Map<string, Found>();
  if (pushes.length > 0) await sendAndStore(host, queue, { pushes, copies: [] }, stored);
  // The queue may have been given a consumer, or been moved, since it was read.
  const current = await queueStore(host).follow(referenceTo(queue));
  if (current) await wakeConsumer(host, current);
  return stored;
};

/** Without this wait, the trigger would race a living pusher, and each write would be paid for twice. */
async function waitForPusher(
  host: Host,
  ledger: Ledger,
  { sentAt, pushes }: PushRecord,
): Promise<void> {
  const last = pushes.slice(-1).map(({ key }) => key);
  let msLeft = sentAt + pushes.length * PUSHER_WRITE_MS - host.clock.now();
  for (; msLeft >= PUSHER_POLL_MS; msLeft -= PUSHER_POLL_MS) {
    if ((await ledger.find(last)).size > 0) return;
    await host.clock.sleep(PUSHER_POLL_MS);
  }
}

/** All of the records must belong to one queue. */
async function admitToQueue(host: Host, received: SQSRecord[]): Promise<void> {
  const records = received.map(({ body, attributes }) => ({
    ...(upgradePushRecord(JSON.parse(body)) as unknown as PushRecord),
    sequence: attributes.SequenceNumber as string,
  }));
  if (records.every(({ pushes }) => pushes.length === 0)) return;
  const queue = await queueStore(host).follow((records[0] as PushRecord).queue);
  if (!queue) return;

  const ledger = ledgerOf(host, queue.id);
  for (const record of records) await waitForPusher(host, ledger, record);
  // Read first: nearly all are already in the ledger, and a read costs less than a failed write.
  const stored = await ledger.find(records.flatMap(({ pushes }) => pushes.map(({ key }) => key)));
  // Such a message may have been handled since, and its tombstone may have expired.
  const isTooOld = ({ key, unkeyed, pushedAt }: Push): boolean =>
    unkeyed === true && !stored.has(key) && host.clock.now() > pushedAt + UNKEYED_COPY_MS;
  for (const { pushes, sequence } of records) {
    const { old = [], current = [] } = Object.groupBy(pushes, (push) =>
      isTooOld(push) ? 'old' : 'current',
    );
    if (old.length > 0)
      host.log.warn('Pushes over a day old were left out: they were handled, or never confirmed', {
        queueId: queue.id,
        count: old.length,
      });
    await storeInOrder(ledger, current, sequence, stored);
  }
  await wakeConsumer(host, queue);
}

/** The FIFO queue's trigger. It stores any push whose sender crashed, and wakes consumers. */
export async function admitPushes(host: Host, { Records }: SQSEvent): Promise<SQSBatchResponse> {
  const groups = Map.groupBy(Records, ({ attributes }) => attributes.MessageGroupId);
  const failures = [...groups.values()].map(async (records) => {
    try {
      await admitToQueue(host, records);
      return [];
    } catch (error) {
      // Have SQS send the whole message group again, so that its order is kept.
      host.log.error('Pushes could not be stored, so SQS will send them again', { error });
      return records.map(({ messageId }) => ({ itemIdentifier: messageId }));
    }
  });
  return { batchItemFailures: (await Promise.all(failures)).flat() };
}
