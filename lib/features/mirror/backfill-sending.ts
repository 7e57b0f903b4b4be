// One run of a backfill: it reads Jira, fills the lanes, and saves how far it has come.
import { type Endpoint, loadStatus, openEndpoint, sendsDirectly } from '../../delivery/index.ts';
import { allOf } from '../../platform/batches.ts';
import type { Host } from '../../platform/host.ts';
import { isAllRead, type Reading, readJira, resumed } from './backfill-reading.ts';
import { type Backfill, loadBackfill } from './backfill-store.ts';
import { waitForRoom } from './pacing.ts';
import { isStillWanted, RUN_MS, saveRun } from './runs.ts';
import { enqueueStored, type StoredArrival, storeFound } from './searched.ts';
import { updatedTally } from './tally.ts';

/** A larger batch is filled in the backlog, and not in memory. */
const MAX_GATHERED = 2000;

/** While the receiver is well, this many items can be on their way as the next page is read. */
const MAX_IN_FLIGHT = 300;

/** The record lists each delivery that is waiting, so reading pauses at this many. */
export const maxWaitingOf = ({ destination }: Endpoint): number =>
  Math.max(5000, 2 * destination.limits.items);

/** Items that go into the lanes together. */
interface Group {
  endpoint: Endpoint;
  arrivals: (StoredArrival & { isRepeat?: boolean })[];
  reading: Reading;
  /** Whether some of what has been read is left for a later group. If so, `reading` cannot be saved. */
  hasLeftOver: boolean;
}

const batchSizeOf = ({ destination }: Endpoint): number =>
  Math.min(destination.limits.items, MAX_GATHERED);

/** Stores what Jira lists, and gives it in groups of whole batches. */
async function* readGroups(
  host: Host,
  { webhook }: Endpoint,
  start: Backfill & Reading,
  loadEndpoint: () => Promise<Endpoint>,
): AsyncGenerator<Group> {
  const stopAt = host.clock.now() + RUN_MS;
  const gathered: Group['arrivals'] = [];
  let unsaved = 0;
  for await (const { found, reading } of readJira(host, webhook, start)) {
    if (!(await isStillWanted(host, webhook, start))) return;
    const endpoint = await loadEndpoint();
    const stored = await storeFound(host, endpoint, found, { origin: start.id, backfill: start });
    gathered.push(...stored.map((each, index) => ({ ...each, isRepeat: found[index]?.isRepeat })));
    unsaved += stored.length;
    const isLast =
      isAllRead(reading) || host.clock.now() > stopAt || unsaved >= maxWaitingOf(endpoint);
    const leftOver = isLast ? 0 : gathered.length % batchSizeOf(endpoint);
    const arrivals = gathered.splice(0, gathered.length - leftOver);
    if (leftOver === 0) unsaved = 0;
    yield { endpoint, arrivals, reading, hasLeftOver: leftOver > 0 };
    if (isLast) return;
  }
}

function enqueueGroup(host: Host, { endpoint, arrivals }: Group): Promise<void> {
  const areWhole = batchSizeOf(endpoint) === endpoint.destination.limits.items;
  return enqueueStored(host, endpoint, arrivals, areWhole ? 'now' : 'when-full');
}

interface Progress {
  /** Takes each group once it is in the lanes, in order. False means that reading must stop. */
  record(group: Group): Promise<boolean>;
  /** A cancelled backfill must still count what went into the lanes after its last save. */
  saveIfCancelled(): Promise<void>;
}

function progressFrom(host: Host, start: Backfill): Progress {
  let backfill = start;
  const uncounted: string[] = [];
  return {
    async record({ endpoint, arrivals, reading, hasLeftOver }) {
      uncounted.push(...arrivals.flatMap(({ event, isRepeat }) => (isRepeat ? [] : event.entity)));
      backfill = { ...backfill, ...reading };
      if (hasLeftOver) return true;
      const tally = await updatedTally(host, backfill, uncounted.splice(0));
      const enqueuedAt = host.clock.now();
      backfill = { ...backfill, tally, enqueuedAt, error: undefined, failingSince: undefined };
      if (!(await saveRun(host, backfill)) || tally.waiting >= maxWaitingOf(endpoint)) return false;
      return !(await waitForRoom(host, endpoint));
    },
    async saveIfCancelled() {
      const latest = await loadBackfill(host, backfill.sk);
      if (latest?.id !== backfill.id || latest.status !== 'cancelled') return;
      const tally = await updatedTally(host, backfill, uncounted);
      await saveRun(host, { ...latest, issues: backfill.issues, tally }, 'cancelled');
    },
  };
}

/** Jira is read while earlier groups are being sent, once the first group has gone well. */
export async function sendBackfill(host: Host, opened: Endpoint, saved: Backfill): Promise<void> {
  const start = await resumed(host, opened.webhook, saved);
  const progress = progressFrom(host, start);
  /** Each `goesOn` settles after those before it. */
  const inFlight: { size: number; goesOn: Promise<boolean> }[] = [];
  let endpoint = opened;
  let hasSent = false;

  // Groups that are in flight together share an endpoint, and so its limits and its failures.
  async function loadEndpoint(): Promise<Endpoint> {
    if (inFlight.length === 0) endpoint = await openEndpoint(host, opened.plugins, opened.webhook);
    else Object.assign(endpoint.status, await loadStatus(host, opened.webhook.id));
    return endpoint;
  }

  async function send(group: Group): Promise<boolean> {
    const earlier = inFlight.at(-1)?.goesOn ?? Promise.resolve(true);
    await allOf<unknown>([earlier, enqueueGroup(host, group)]);
    return (await progress.record(group)) && earlier;
  }

  try {
    for await (const group of readGroups(host, opened, start, loadEndpoint)) {
      const goesOn = send(group);
      // It is awaited later, and a failure meanwhile must not end the process.
      goesOn.catch(() => {});
      inFlight.push({ size: Math.max(group.arrivals.length, 1), goesOn });
      const most = hasSent && sendsDirectly(endpoint, host.clock.now()) ? MAX_IN_FLIGHT : 0;
      while (inFlight.reduce((total, { size }) => total + size, 0) > most)
        if (!(await inFlight.shift()?.goesOn)) return;
      hasSent ||= group.arrivals.length > 0;
    }
  } finally {
    await inFlight.at(-1)?.goesOn;
    await progress.saveIfCancelled();
  }
}
