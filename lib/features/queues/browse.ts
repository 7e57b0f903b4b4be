// Counts, lists and purges a queue's messages.
import * as z from 'zod';
import { REPLY_BUDGET_BYTES, REQUEST_BUDGET_MS } from '../../platform/aws/admin-budget.ts';
import { allOf } from '../../platform/batches.ts';
import type { Host } from '../../platform/host.ts';
import { type Entry, ledgerOf, partitionOf } from './ledger.ts';
import { PAGE_SIZE } from './limits.ts';
import { type Message, type MessageView, viewOf } from './message.ts';
import { EVERY_PLACE, rangesAt, type Status } from './place.ts';
import type { Queue } from './queue.ts';
import { withinBytes, makeReady } from './take.ts';

export const queueStats = z.object({
  pending: z.number(),
  processing: z.number(),
  failed: z.number(),
  total: z.number(),
});

export type QueueStats = z.infer<typeof queueStats>;

export async function loadStats(host: Host, queue: Queue): Promise<QueueStats> {
  const ledger = ledgerOf(host, queue.id);
  const ranges = rangesAt(host.clock.now());
  const [pending, processing, failed] = await Promise.all([
    ledger.count(ranges.pending),
    ledger.count(ranges.processing),
    ledger.count(ranges.failed),
  ]);
  return { pending, processing, failed, total: pending + processing + failed };
}

export const countMessages = (host: Host, queue: Queue): Promise<number> =>
  ledgerOf(host, queue.id).count(EVERY_PLACE);

export type Position = Omit<Entry, 'pk'>;

export async function browseMessages(
  host: Host,
  queue: Queue,
  { status, limit, after }: { status?: Status; limit: number; after?: Position },
): Promise<{ items: MessageView[]; next?: Position }> {
  const ledger = ledgerOf(host, queue.id);
  const now = host.clock.now();
  await makeReady(ledger, rangesAt(now).expired);
  const range = status ? rangesAt(now)[status] : EVERY_PLACE;
  // The range of held messages shrinks as time passes, and DynamoDB refuses a cursor outside it.
  if (after && after.place > range.to) return { items: [] };
  const start = after && after.place >= range.from ? after : undefined;

  const { items: entries } = await ledger.entries(range, {
    limit: limit + 1,
    after: start && { ...start, pk: partitionOf(queue.id) },
  });
  const unread = entries.slice(0, limit);
  const loaded: Message[] = [];
  let fit: Message[] = [];
  while (unread.length > 0 && fit.length === loaded.length) {
    loaded.push(...(await ledger.load(unread.splice(0, PAGE_SIZE))));
    fit = withinBytes(loaded, REPLY_BUDGET_BYTES);
  }
  const last =
    fit.length < loaded.length
      ? entries.find(({ sk }) => sk === fit.at(-1)?.key)
      : entries[limit] && entries[limit - 1];
  return {
    items: fit.map((message) => viewOf(queue, message, now)),
    next: last && { sk: last.sk, place: last.place },
  };
}

/** Deletes messages until none is left or time runs out. `more` is true in the second case. */
export async function purgeMessages(
  host: Host,
  queue: Queue,
  status?: Status,
): Promise<{ deleted: number; more: boolean }> {
  const ledger = ledgerOf(host, queue.id);
  const startedAt = host.clock.now();
  const range = status ? rangesAt(startedAt)[status] : EVERY_PLACE;
  let deleted = 0;
  let after;
  do {
    const page = await ledger.entries(range, { limit: PAGE_SIZE, after });
    const messages = await ledger.load(page.items);
    const removed = await allOf(messages.map((message) => ledger.remove(message)));
    deleted += removed.filter(Boolean).length;
    after = page.next;
  } while (after && host.clock.now() - startedAt < REQUEST_BUDGET_MS);
  return { deleted, more: after !== undefined };
}
