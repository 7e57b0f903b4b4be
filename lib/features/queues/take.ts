import { allOf } from '../../platform/batches.ts';
import type { Host } from '../../platform/host.ts';
import { randomId } from '../../platform/ids.ts';
import { Problem } from '../../platform/problem.ts';
import { type Ledger, ledgerOf } from './ledger.ts';
import { MAX_RELEASED_PAGES, PAGE_SIZE } from './limits.ts';
import { endAfter, type Message, type MessageView, viewOf } from './message.ts';
import {
  DELAYED,
  dueAt,
  type Range,
  rangesAt,
  READY_OR_LEASED,
  RETRYING,
  waitEndOf,
  WRITTEN_READY,
} from './place.ts';
import { type Queue, queueStore } from './queue.ts';

/** How often a call that waits looks for messages. The function's time costs far more than the reads. */
const WAIT_POLL_MS = 200;

export interface Take {
  how: 'pull' | 'consume' | 'peek';
  count: number;
  /** The most payload bytes to return. */
  maxBytes: number;
  /** Without a lease, a pulled message is held until it is settled. */
  leaseSeconds?: number;
  /**
   * Whether to offer messages that the consumer failed on and is waiting to retry: `all` of them (the
   * default, since only the consumer has to wait), those that are `due`, or the due ones `last`,
   * when no other message is ready.
   */
  retries?: 'all' | 'due' | 'last';
  /** Cuts the messages that would be taken down to the first few. */
  limit?(messages: Message[]): Message[];
}

/** Makes ready the messages in a range of ended waits. Returns whether it found any. */
export async function makeReady(ledger: Ledger, range: Range): Promise<boolean> {
  let after;
  for (let pages = 0; pages < MAX_RELEASED_PAGES; pages++) {
    const page = await ledger.entries(range, { limit: PAGE_SIZE, after });
    const messages = await ledger.load(page.items);
    await allOf(messages.map((seen) => ledger.move(seen, { status: 'pending' })));
    after = page.next;
    if (!after) return pages > 0 || page.items.length > 0;
  }
  return true;
}

/** The leading messages whose payloads together fit in `maxBytes`. */
export function withinBytes(messages: Message[], maxBytes: number): Message[] {
  let bytesLeft = maxBytes;
  return messages.filter(({ payload }) => (bytesLeft -= Buffer.byteLength(payload)) >= 0);
}

/** Resolves to undefined if another caller took the message first. */
async function takeOne(
  host: Host,
  ledger: Ledger,
  seen: Message,
  { how, leaseSeconds }: Take,
): Promise<Message | undefined> {
  if (how === 'peek') return seen;
  const attempts = seen.attempts + 1;
  if (how === 'consume') return (await ledger.remove(seen)) ? { ...seen, attempts } : undefined;
  return ledger.move(seen, {
    status: 'processing',
    attempts,
    receipt: randomId(host),
    leaseUntil: endAfter(leaseSeconds, host.clock.now()),
  });
}

/** The front of the queue, once every message whose wait has ended has been made ready. */
async function loadFront(
  ledger: Ledger,
  now: number,
  { retries = 'all', count }: Take,
): ReturnType<Ledger['entries']> {
  const limit = Math.min(count, PAGE_SIZE);
  const [page, anyDue] = await Promise.all([
    ledger.entries(rangesAt(now).ready, { limit }),
    makeReady(ledger, dueAt(now, retries === 'last' ? 'none' : retries)),
  ]);
  const anyExpired = page.items.some(({ place }) => waitEndOf(place) !== undefined);
  if (anyExpired) await makeReady(ledger, rangesAt(now).expired);
  const anyRetried =
    retries === 'last' && page.items.length === 0 && (await makeReady(ledger, dueAt(now, 'due')));
  return anyDue || anyExpired || anyRetried ? ledger.entries(WRITTEN_READY, { limit }) : page;
}

/** Takes ready messages in their order. It never rereads a page, so it ends however many callers race. */
export async function takeMessages(
  host: Host,
  queue: Pick<Queue, 'id'>,
  take: Take,
): Promise<Message[]> {
  const { count, maxBytes } = take;
  const ledger = ledgerOf(host, queue.id);
  const taken: Message[] = [];
  let page = await loadFront(ledger, host.clock.now(), take);
  try {
    for (;;) {
      const offered = await ledger.load(page.items);
      const all = withinBytes([...taken, ...offered], maxBytes);
      const wanted = (take.limit?.(all) ?? all).slice(taken.length);
      const results = await Promise.allSettled(
        wanted.map((seen) => takeOne(host, ledger, seen, take)),
      );
      taken.push(...results.flatMap((one) => (one.status === 'fulfilled' && one.value) || []));
      const fault = results.find((one) => one.status === 'rejected');
      if (fault) throw fault.reason;
      if (!page.next || taken.length === count || wanted.length < offered.length) return taken;
      const limit = Math.min(count - taken.length, PAGE_SIZE);
      page = await ledger.entries(WRITTEN_READY, { limit, after: page.next });
    }
  } catch (error) {
    // Messages that were already taken must reach the caller, even if taking the others failed.
    if (taken.length === 0) throw error;
    host.log.warn('A pull failed partway, and returned only the messages that it had taken', {
      queueId: queue.id,
      error,
    });
    return taken;
  }
}

/** Takes messages as soon as there are any. It gives none if there are still none at `until`. */
export async function waitAndTake(
  host: Host,
  queue: Queue,
  take: Take,
  until: number,
): Promise<Message[]> {
  for (;;) {
    const taken = await takeMessages(host, queue, take);
    const msLeft = until - host.clock.now();
    if (taken.length > 0 || msLeft <= 0) return taken;
    await host.clock.sleep(Math.min(msLeft, WAIT_POLL_MS));
    // The caller has no right to a queue that has since moved to another team.
    if ((await queueStore(host).find(queue.name))?.id !== queue.id)
      throw new Problem(404, `The queue "${queue.name}" was deleted or moved during the wait`);
    if (host.hasClientGone?.()) return [];
  }
}

export function takenView(queue: Queue, taken: Message, { how }: Take, now: number): MessageView {
  const view = viewOf(queue, taken, now);
  if (how === 'pull') return { ...view, receipt: taken.receipt };
  return how === 'consume' ? { ...view, status: 'deleted' } : view;
}

/** When a message can next be taken, if ever. It may be in the past. */
export async function nextReadyAt(
  host: Host,
  queue: Pick<Queue, 'id'>,
  { skipRetryWaits }: { skipRetryWaits: boolean },
): Promise<number | undefined> {
  const ledger = ledgerOf(host, queue.id);
  async function soonestIn(range: Range, descending: boolean): Promise<number> {
    const [entry] = (await ledger.entries(range, { limit: 1, descending })).items;
    return entry ? (waitEndOf(entry.place) ?? 0) : Infinity;
  }
  const ready = await soonestIn(READY_OR_LEASED, true);
  if (ready === 0) return ready;
  const [retry, delay] = await Promise.all([soonestIn(RETRYING, true), soonestIn(DELAYED, false)]);
  if (skipRetryWaits && retry < Infinity) return 0;
  const soonest = Math.min(ready, retry, delay);
  return soonest < Infinity ? soonest : undefined;
}
