// The backlog job works off all that a webhook's lanes still hold. Each webhook has one worker at a
// time, which gives the rate limit, and a single probe while the circuit is open.
import type { Job, JobRun } from '../due/job.ts';
import { WRITES_AT_ONCE } from '../platform/aws/table.ts';
import { allOf, eachOf } from '../platform/batches.ts';
import { MINUTE, SECOND, sleepUntil } from '../platform/clock.ts';
import type { Host } from '../platform/host.ts';
import { batchesOf, withoutFillingBatch } from './batching.ts';
import { dispatch, type DispatchOptions } from './dispatch.ts';
import { findEndpoint, heldUntil, maySend } from './endpoint.ts';
import { jiraRound } from './jira-round.ts';
import type { Endpoint, Plugins } from './plugins.ts';
import { bookRound, endRound, gapMsOf } from './rate-limit.ts';
import type { StoredLane } from './records.ts';
import { deleteStatus, updateStatus } from './status.ts';
import {
  type BacklogEntry,
  type BacklogList,
  deleteLanes,
  IDLE_CHECK_MS,
  isBacklogEmpty,
  LANES_PER_ROUND,
  loadBacklog,
  loadLanes,
  saveBacklogEntry,
} from './store.ts';
import { type SlowTurn, slowTurn } from './team-share.ts';
import { bringRetriesForward, dropExpired } from './upkeep.ts';

/** A run starts no work after this long, which leaves its last requests time to end. */
const RUN_MS = MINUTE;
/** Sleeping through a wait this short is cheaper than setting a timer for it. */
const SHORT_WAIT_MS = SECOND / 2;
/** How often a slow webhook asks for its turn, while its team has its whole share of the workers. */
const WAIT_FOR_TURN_MS = 10 * SECOND;
const MAX_PROBES_AT_ONCE = 3;
/** A round takes four batches, or fewer if they would hold more lanes than this. */
const BATCHED_LANES_PER_ROUND = 1000;
/** A round uses this much of a rate limit. */
const ROUND_MS = 2 * SECOND;
/** A delivery is prepared this long before its slot, so that its reads cost the rate nothing. */
const PREPARE_MS = SECOND / 4;

const FOR_RECEIVER: BacklogList[] = ['untried', 'failed'];

/** Dispatches the lanes, and brings their backlog entries up to date. */
export async function sendFromBacklog(
  host: Host,
  endpoint: Endpoint,
  entries: BacklogEntry[],
  options: DispatchOptions,
): Promise<void> {
  const { status, destination, webhook } = endpoint;
  const gapMs = options.divert ? 0 : gapMsOf(endpoint);
  const batches = batchesOf(
    await loadLanes(host, entries),
    options.divert ? entries.length : destination.limits.items,
  );
  let { lastRequestAt = 0 } = status;
  const nextSlot = (): number => Math.max(lastRequestAt + gapMs, host.clock.now());
  const lastSlotAt = nextSlot() + (batches.length - 1) * gapMs;
  if (gapMs > 0 && !(await bookRound(host, endpoint, lastSlotAt))) return;

  const requests: Promise<unknown>[] = [];
  const preparedAtOnce = Math.min(
    Math.ceil(((webhook.ratePerSecond ?? Infinity) * PREPARE_MS) / SECOND),
    WRITES_AT_ONCE,
  );
  const roundEndsAt = nextSlot() + ROUND_MS;

  /** Makes one request or, if the lanes' bodies are too large for one, as many as the round allows. */
  async function sendBatch(lanes: StoredLane[], cache = options.cache ?? new Map()): Promise<void> {
    await sleepUntil(host.clock, nextSlot() - PREPARE_MS);
    if (host.clock.now() > (options.stopAt ?? Infinity) || !(await maySend(host, endpoint))) return;
    const works = lanes.map((lane) => ({ lane }));
    const slotTaken = Promise.withResolvers<void>();
    async function waitForSlot(): Promise<boolean> {
      lastRequestAt = nextSlot();
      slotTaken.resolve();
      await sleepUntil(host.clock, lastRequestAt);
      return true;
    }
    const { claimed, leftOver, settled } = await dispatch(host, endpoint, works, {
      ...options,
      cache,
      ...(gapMs > 0 && { waitForSlot }),
    });
    // The entry of a lane that was left over is still right: it is due.
    const saved = settled.then((after) =>
      eachOf(
        after.filter(({ sk }) => !leftOver.has(sk)),
        WRITES_AT_ONCE,
        (lane) => saveBacklogEntry(host, lane),
      ),
    );
    saved.catch(() => {});
    requests.push(saved);
    // Otherwise the next would be prepared for this slot, and leave long after it was last checked.
    if (gapMs > 0) await Promise.race([slotTaken.promise, saved]);
    const rest = claimed.filter(({ sk }) => leftOver.has(sk));
    const hasSlot = gapMs === 0 || nextSlot() + gapMs < roundEndsAt;
    if (rest.length > 0 && rest.length < lanes.length && hasSlot) await sendBatch(rest, cache);
  }

  const started = eachOf(batches, preparedAtOnce, (lanes) => sendBatch(lanes));
  await started.finally(() => allOf(requests));
  if (gapMs > 0) await endRound(host, endpoint, lastRequestAt);
}

/**
 * The newest untried delivery is the likeliest to be good, and then the one that has failed least.
 * But a bad delivery that came late in a long outage has failed least too, and would take every
 * probe. So every second probe goes to the delivery that has waited longest.
 */
async function chooseProbe(
  host: Host,
  { webhook, status }: Endpoint,
): Promise<BacklogEntry | undefined> {
  const until = host.clock.now();
  const [untried] = await loadBacklog(host, webhook.id, ['untried'], {
    until,
    limit: 1,
    descending: true,
  });
  if (untried) return untried;
  const failed = await loadBacklog(host, webhook.id, ['failed'], {
    until,
    limit: LANES_PER_ROUND / 4,
  });
  const goesByWait = (status.failures ?? 0) % 2 === 0;
  return goesByWait ? failed[0] : failed.sort((a, b) => a.failures - b.failures)[0];
}

/**
 * Sends one delivery. If it fails in a new way, the outage may be over and the delivery a bad one,
 * so another is tried at once.
 */
async function probe(host: Host, endpoint: Endpoint, stopAt: number): Promise<void> {
  const { status } = endpoint;
  const outageStatusCode = status.lastStatusCode;
  for (let count = 1; ; count++) {
    const entry = await chooseProbe(host, endpoint);
    if (entry) await sendFromBacklog(host, endpoint, [entry], { stopAt });
    const isNewFailure =
      outageStatusCode !== undefined &&
      ![outageStatusCode, 429].includes(status.lastStatusCode ?? 0);
    const mayTryAnother = entry && count < MAX_PROBES_AT_ONCE && gapMsOf(endpoint) <= ROUND_MS;
    if (status.probeAt === undefined || !isNewFailure || !mayTryAnother) return;
    // Only the copy in memory changes, so the next round still waits for the stored time.
    status.probeAt = host.clock.now();
  }
}

/** Sends one round of requests, or one probe. Returns when there is next any to send. */
async function sendRound(
  host: Host,
  endpoint: Endpoint,
  stopAt: number,
  isAskedFor: boolean,
): Promise<number | undefined> {
  const { webhook, status, plugins } = endpoint;
  const { limits } = endpoint.destination;
  const { items, waitMs = 0 } = limits;
  const isHeld = heldUntil(endpoint) > host.clock.now();
  if (!isHeld && (await plugins.beforeRound(host, endpoint))) return host.clock.now();

  const isInDoubt = status.probeAt !== undefined || status.batchFailed;
  const requests = Math.ceil(ROUND_MS / gapMsOf(endpoint));
  const lanesPerRound = Math.max(LANES_PER_ROUND, Math.min(4 * items, BATCHED_LANES_PER_ROUND));
  const roundSize = Math.min(requests, Math.ceil(lanesPerRound / items)) * items;
  const entries = await loadBacklog(host, webhook.id, FOR_RECEIVER, {
    limit: isHeld || isInDoubt ? 1 : roundSize,
  });
  if (!entries[0]) return undefined;

  const now = host.clock.now();
  const due = entries.filter(({ nextAttemptAt }) => nextAttemptAt <= now);
  const ready = isInDoubt || isAskedFor ? due : withoutFillingBatch(due, limits, now);
  const waitsToFill = ready.length === 0 && !isInDoubt && entries[0].failures === 0;
  const startAt = Math.max(
    Math.min(
      entries[0].nextAttemptAt + (waitsToFill ? waitMs : 0),
      entries.find(({ failures }) => failures > 0)?.nextAttemptAt ?? Infinity,
    ),
    heldUntil(endpoint),
    gapMsOf(endpoint) && (status.lastRequestAt ?? 0) + gapMsOf(endpoint) - SECOND,
  );
  if (startAt > now) return Math.ceil(startAt);
  await (isInDoubt
    ? probe(host, endpoint, stopAt)
    : sendFromBacklog(host, endpoint, ready, { stopAt }));
  return now;
}

/** Does one round of each thing that a backlog can do. Returns when there is more, if there is. */
async function round(host: Host, endpoint: Endpoint, stopAt: number): Promise<number | undefined> {
  const askedBy = endpoint.status.retryNow;
  if (askedBy) {
    if (!(await bringRetriesForward(host, endpoint, askedBy, stopAt))) return host.clock.now();
    await updateStatus(host, endpoint, { retryNow: undefined });
  }
  const times = [
    await jiraRound(host, endpoint),
    await sendRound(host, endpoint, stopAt, askedBy !== undefined),
  ].filter((at) => at !== undefined);
  return times.length > 0 ? Math.min(...times, host.clock.now() + IDLE_CHECK_MS) : undefined;
}

interface State {
  expiryCheckedAt: number;
}

async function workOff(
  host: Host,
  plugins: Plugins,
  { subject: webhookId, state }: JobRun<State>,
  turn: SlowTurn,
): ReturnType<Job<State>> {
  const stopAt = host.clock.now() + RUN_MS;
  do {
    const endpoint = await findEndpoint(host, plugins, webhookId);
    if (!endpoint) {
      if (!(await deleteLanes(host, webhookId, stopAt))) break;
      await deleteStatus(host, webhookId);
      return {};
    }
    if (!(await turn.mayWork(endpoint))) return { nextAt: host.clock.now() + WAIT_FOR_TURN_MS };
    const nextAt = await round(host, endpoint, stopAt);
    if (nextAt === undefined) return {};
    const now = host.clock.now();
    if (nextAt > now + SHORT_WAIT_MS) {
      if (state && now - state.expiryCheckedAt < IDLE_CHECK_MS) return { nextAt };
      await dropExpired(host, endpoint, stopAt);
      return { nextAt, state: { expiryCheckedAt: now } };
    }
    // Most runs need one round, and this is cheaper than a second. Only a round clears a failure of Jira's.
    if (!endpoint.status.jira && (await isBacklogEmpty(host, webhookId))) return {};
    await sleepUntil(host.clock, nextAt);
  } while (host.clock.now() < stopAt);
  return { nextAt: host.clock.now() };
}

export const backlogJob =
  (plugins: Plugins): Job<State> =>
  (host, run) => {
    const turn = slowTurn(host);
    return workOff(host, plugins, run, turn).finally(() => turn.end());
  };
