// Puts events into a webhook's lanes and, where the receiver is well, makes the first attempts.
import type { EventMeta } from '../events/event.ts';
import type { EventCache } from '../events/store.ts';
import { WRITES_AT_ONCE } from '../platform/aws/table.ts';
import { allOf, chunked, eachOf } from '../platform/batches.ts';
import { MINUTE } from '../platform/clock.ts';
import type { Host } from '../platform/host.ts';
import { loadFillMs } from './batching.ts';
import { dispatch, type Work } from './dispatch.ts';
import { mayBypassBacklog, sendsDirectly } from './endpoint.ts';
import { type Arrival, dueDelivery, wasEnqueued } from './lane.ts';
import { detailOf, loadElementLog } from './log/row.ts';
import type { Endpoint } from './plugins.ts';
import { isSlotFree, takeSlot } from './rate-limit.ts';
import type { Correction, Input, StoredLane } from './records.ts';
import { commit, loadLanes, saveBacklogEntry, unpackLane, wakeBacklogFor } from './store.ts';

export interface EnqueueOptions {
  /** `when-full` leaves a batch that is not full to the backlog. By default, the backlog sends all. */
  send?: 'now' | 'when-full';
  /** Under a rate limit, makes one request if its slot is free. By default, the backlog then sends all. */
  mayTakeSlot?: boolean;
  cache?: EventCache;
  /** How long to wait for a reply before leaving the lanes for the backlog to follow up. */
  patienceMs?: number;
}

/** An arrival may bring a correction, which is made in the same write and before it. */
export type CorrectingArrival = Arrival & { correction?: Correction };

/** A create, an update and a delete can all go at once. A longer lane is left to the backlog. */
const MAX_DIRECT_ATTEMPTS = 3;

/**
 * The ids of those events that the lane has had before. An event that it has forgotten is either in
 * one of its deliveries or in the log.
 */
export async function findRepeats(
  host: Host,
  lane: StoredLane,
  events: EventMeta[],
): Promise<Set<string>> {
  const { yes = [], maybe = [] } = Object.groupBy(events, (event) => wasEnqueued(lane, event));
  const repeats = new Set(yes.map(({ id }) => id));
  if (maybe.length === 0) return repeats;
  const since = Math.min(...maybe.map(({ receivedAt }) => receivedAt)) - MINUTE;
  const rows = await loadElementLog(host, lane.elementId, since, { webhookId: lane.pk });
  const contents = [
    ...(await unpackLane(host, lane)).deliveries,
    ...rows.map((row) => detailOf(row).content),
  ];
  const had = new Set(contents.flatMap((content) => content?.eventIds ?? []));
  for (const { id } of maybe) if (had.has(id)) repeats.add(id);
  return repeats;
}

async function withoutRepeats(
  host: Host,
  lane: StoredLane,
  arrivals: CorrectingArrival[],
): Promise<CorrectingArrival[]> {
  const repeats = await findRepeats(
    host,
    lane,
    arrivals.map(({ event }) => event),
  );
  return arrivals.filter(({ event }) => !repeats.has(event.id));
}

/** Gives undefined if the promise has not settled in time. */
async function within<T>(host: Host, ms: number, promise: Promise<T>): Promise<T | undefined> {
  if (ms === Infinity) return promise;
  const ended = new AbortController();
  const timeout = host.clock.sleep(ms, ended.signal).then(() => undefined);
  return Promise.race([promise, timeout]).finally(() => ended.abort('ended'));
}

/**
 * Giving the same events again does no harm. Once this returns, nothing can be stranded. Requests
 * that outlasted `patienceMs` are then still in flight, and the caller must wait for `requestsEnded`.
 */
export async function enqueue(
  host: Host,
  endpoint: Endpoint,
  arrivals: CorrectingArrival[],
  { send, mayTakeSlot = false, cache = new Map(), patienceMs = Infinity }: EnqueueOptions = {},
): Promise<{ requestsEnded: Promise<unknown> }> {
  const { limits } = endpoint.destination;
  const byEntity = Map.groupBy(arrivals, ({ event }) => event.entity);
  const stored = await loadLanes(
    host,
    [...byEntity.keys()].map((sk) => ({ pk: endpoint.webhook.id, sk })),
  );
  const groups = chunked(stored, limits.items);
  const waitForSlot = endpoint.webhook.ratePerSecond ? () => takeSlot(host, endpoint) : undefined;
  const inFlight: Promise<unknown>[] = [];
  const sendsNow = (): boolean =>
    inFlight.length === 0 && sendsDirectly(endpoint, host.clock.now());
  // Under a rate limit only one request could go, so several are all left to the backlog.
  const sendsOne = async (): Promise<boolean> =>
    mayTakeSlot &&
    groups.length === 1 &&
    mayBypassBacklog(endpoint, host.clock.now()) &&
    (await isSlotFree(host, endpoint));

  async function attempt(works: Work[], attemptsLeft: number): Promise<StoredLane[]> {
    const { claimed, settled } = await dispatch(host, endpoint, works, { cache, waitForSlot });
    const lanes = await within(host, patienceMs, settled);
    if (!lanes) {
      inFlight.push(settled);
      return claimed;
    }
    const hasMore = lanes.some((lane) => dueDelivery(lane, host.clock.now()));
    if (attemptsLeft === 1 || !hasMore || !sendsNow()) return lanes;
    return attempt(
      lanes.map((lane) => ({ lane })),
      attemptsLeft - 1,
    );
  }

  async function enqueueGroup(group: StoredLane[]): Promise<StoredLane[]> {
    const works = await eachOf(group, WRITES_AT_ONCE, async (lane) => {
      const fresh = await withoutRepeats(host, lane, byEntity.get(lane.sk) ?? []);
      const input: Input = {
        type: 'enqueue',
        arrivals: fresh,
        forgottenThrough: lane.forgottenThrough,
      };
      return { lane, inputs: [...fresh.flatMap(({ correction }) => correction ?? []), input] };
    });
    const isWorthSending =
      send === 'now' || (send && (!limits.waitMs || group.length === limits.items));
    const lanes =
      isWorthSending && (sendsNow() || (await sendsOne()))
        ? await attempt(works, MAX_DIRECT_ATTEMPTS)
        : await eachOf(works, WRITES_AT_ONCE, ({ lane, inputs }) =>
            commit(host, endpoint, lane, inputs),
          );
    await eachOf(lanes.entries(), WRITES_AT_ONCE, async ([index, lane]) => {
      const before = group[index] as StoredLane;
      // An earlier try may have written a backlog entry and then crashed, so rewrite the entry.
      const isRepeat = byEntity
        .get(lane.sk)
        ?.some(({ event }) => wasEnqueued(before, event) !== 'no');
      if (lane.deliveries.length > 0 || before.deliveries.length > 0 || isRepeat)
        await saveBacklogEntry(host, lane);
    });
    return lanes;
  }

  try {
    const lanes = await eachOf(groups, WRITES_AT_ONCE, enqueueGroup);
    await wakeBacklogFor(
      host,
      endpoint,
      lanes.flat(),
      await loadFillMs(host, endpoint, lanes.flat()),
    );
  } catch (error) {
    await Promise.allSettled(inFlight);
    throw error;
  }
  const requestsEnded = allOf(inFlight);
  requestsEnded.catch(() => {});
  return { requestsEnded };
}
