// One attempt, from start to end: load, prepare, claim, send, settle.
import { byPosition, newestOf } from '../events/event.ts';
import { isChunkReference } from '../events/id-lists.ts';
import {
  type EventCache,
  EventUnavailable,
  loadEvents,
  type StoredEvent,
} from '../events/store.ts';
import { WRITES_AT_ONCE } from '../platform/aws/table.ts';
import { eachOf } from '../platform/batches.ts';
import { alongside, SECOND } from '../platform/clock.ts';
import type { Host } from '../platform/host.ts';
import { randomFraction, randomId } from '../platform/ids.ts';
import { byteLengthOf } from '../platform/long-text.ts';
import { logDelivery } from './abandoned.ts';
import { maxBytesOf, recordFailedBatch, recordFailedItem } from './batching.ts';
import { reserveCapacity } from './capacity.ts';
import { faultOf, recordFailure, recordSuccess, retryOf, SLOW_MS } from './circuit.ts';
import { checkDestination } from './destination-check.ts';
import { heldUntil, maySend } from './endpoint.ts';
import {
  basisOf,
  contentOf,
  type Delivery,
  dueDelivery,
  type Lease,
  newerStateId,
  requestFor,
  type Retry,
  type Settlement,
  unconfirmedRequestOf,
  type Waiting,
  whyOutdated,
} from './lane.ts';
import { describeSkip, type SkipCode } from './log/codes.ts';
import type { PreparedRequest } from './log/content.ts';
import type { LogEntry } from './log/row.ts';
import {
  type Decision,
  type Endpoint,
  type Failure,
  type Message,
  type NotSent,
  type Outcome,
  Unsendable,
} from './plugins.ts';
import { applyInputs, type Input, type StoredLane } from './records.ts';
import { updateStatus } from './status.ts';
import { commit, unpackLane } from './store.ts';
import { type DeliveryView, viewDeliveryAt } from './view.ts';

/** A lane as it was read, and what must be applied to it in the same write as the claim. */
export interface Work {
  lane: StoredLane;
  inputs?: Input[];
}

/** A piece of work, with the lane as it will be once its inputs are applied. */
type Drafted = Required<Work> & { draft: StoredLane };

/** A delivery that may leave, with the request that will carry it. */
interface Prepared {
  delivery: Waiting;
  events: StoredEvent[];
  claim: Omit<Extract<Input, { type: 'claim' }>, 'lease'>;
  message?: Message;
}

/** The sole right to send a lane's first delivery. */
interface Claim extends Prepared {
  lane: StoredLane;
  lease: Lease;
}

/** A delivery that has been claimed for something other than its destination. */
export interface Diverted {
  delivery: DeliveryView;
  events: StoredEvent[];
  request: PreparedRequest;
}

export interface DispatchOptions {
  cache?: EventCache;
  /** Nothing is claimed after this time. */
  stopAt?: number;
  /** Waits for the rate limit. False means that there is no slot, and the request is not made. */
  waitForSlot?(this: void): Promise<boolean>;
  /** Takes the deliveries in place of the destination. They are logged as skipped, with this code. */
  divert?: {
    code: SkipCode;
    /** A delivery that it does not want stays in its lane, unclaimed. */
    wants(delivery: Pick<Delivery, 'eventType' | 'leftReason'>): boolean;
    take(deliveries: Diverted[]): Promise<void>;
  };
}

/** Beyond the request's own time, a lease allows for the rate limit and for getting a token. */
const LEASE_MARGIN_MS = 30 * SECOND;
/** A request ends this long before its lease does, since clocks differ a little. */
const CLOCK_SLACK_MS = 2 * SECOND;

// ---- Load

/** Finds events that have expired or cannot be read. A replay may use any that are still stored. */
export function unavailableEvents(
  delivery: Waiting,
  events: StoredEvent[],
  now: number,
): Decision | undefined {
  const usable = events.filter(({ expiresAt }) => delivery.replayId || expiresAt > now);
  const usableIds = new Set(usable.map(({ id }) => id));
  const eventIds = delivery.eventIds.filter((id) => !usableIds.has(id));
  if (eventIds.length === 0) return undefined;
  const hasExpired = usable.length < events.length || delivery.expiresAt <= now;
  return { type: 'skip', code: hasExpired ? 'expired' : 'event-unreadable', eventIds };
}

// ---- Prepare

export async function prepareDelivery(
  host: Host,
  { webhook, plugins, destination }: Endpoint,
  lane: StoredLane,
  delivery: Waiting,
  { cache = new Map(), divert }: DispatchOptions,
): Promise<Prepared | Decision> {
  const now = host.clock.now();
  const events = await loadEvents(host, delivery.eventIds, cache);
  const unavailable = unavailableEvents(delivery, events, now);
  if (unavailable) return unavailable;

  const newest = newestOf(events);
  const outdated = whyOutdated(lane, delivery, newest);
  if (outdated) return { type: 'skip', code: outdated };

  const review = await plugins.review(host, webhook, {
    // If a lease has run out, the lane still shows this delivery as in flight.
    ...viewDeliveryAt({ ...lane, deliveries: lane.deliveries.with(0, delivery) }, 0, now),
    events,
    stateId: newerStateId(lane, newest),
    cache,
  });
  if (review.type !== 'send') return review;

  const { stateId, inputs, filterVersion } = review;
  const wanted = {
    formatId: webhook.formatId,
    destinationVersion: webhook.destinationVersion,
    receiverNumber: webhook.receiverNumber,
    stateId,
    inputs,
  };
  const request =
    (review.isRepeat && unconfirmedRequestOf(delivery)) ||
    requestFor(lane, delivery, wanted, { newId: newDeliveryId(host), now });
  const claim = { type: 'claim', basis: basisOf(lane), request, newest, filterVersion } as const;
  if (divert) return { delivery, events, claim };

  const { elementId } = lane;
  const built = await plugins.buildBody(host, webhook, {
    content: delivery,
    request,
    elementId,
    cache,
  });
  if (byteLengthOf(built.body) > destination.limits.bytes)
    return { type: 'skip', code: 'too-large' };
  const message = {
    ...built,
    deliveryId: request.deliveryId,
    eventType: delivery.eventType,
    elementId,
    preparedAt: now,
  };
  await destination.check?.(message);
  return { delivery, events, claim, message };
}

export const newDeliveryId = (host: Host): string => `msg_${host.randomBytes(12).toString('hex')}`;

export function asSkip(error: unknown): Decision {
  if (error instanceof EventUnavailable) return { type: 'skip', code: 'event-unreadable' };
  if (error instanceof Unsendable)
    return { type: 'skip', code: 'template-failed', privateError: error.message };
  throw error;
}

/** Works through a lane's due deliveries, without writing it, until one of them may leave. */
async function prepare(
  host: Host,
  endpoint: Endpoint,
  work: Drafted,
  options: DispatchOptions,
): Promise<Required<Work> & { prepared?: Prepared }> {
  if (!dueDelivery(work.draft, host.clock.now())) return work;
  const inputs = [...work.inputs];
  const lane = await unpackLane(host, work.lane);
  const redraft = (): StoredLane => applyInputs(lane, inputs, host.clock.now()).lane;
  for (let draft = lane === work.lane ? work.draft : redraft(); ; draft = redraft()) {
    const delivery = dueDelivery(draft, host.clock.now());
    if (!delivery || options.divert?.wants(delivery) === false) return { lane, inputs };
    const result = await prepareDelivery(host, endpoint, draft, delivery, options).catch(asSkip);
    if ('claim' in result) return { lane, inputs, prepared: result };
    inputs.push({ ...result, target: delivery });
  }
}

// ---- Claim

/** Commits every lane, and claims as many deliveries as fit in one request. The rest are left over. */
async function claimAll(
  host: Host,
  endpoint: Endpoint,
  works: Drafted[],
  options: DispatchOptions,
): Promise<{ lanes: StoredLane[]; claims: Claim[]; leftOver: Set<string> }> {
  const { limits } = endpoint.destination;
  const maxBytes = maxBytesOf(endpoint);
  // Another batch may have failed while this one waited for its turn.
  const mustGoAlone = endpoint.status.batchFailed && !options.divert;
  const mayStart =
    !(mustGoAlone && works.length > 1) &&
    host.clock.now() <= (options.stopAt ?? Infinity) &&
    (await maySend(host, endpoint));
  let usedBytes = 0;
  let isFull = false;
  const leftOver = new Set<string>();
  const reviewed = await eachOf(works, WRITES_AT_ONCE, async (work) => {
    if (isFull) leftOver.add(work.lane.sk);
    if (!mayStart || isFull) return { ...work, prepared: undefined };
    const result = await prepare(host, endpoint, work, options);
    const { message, delivery } = result.prepared ?? {};
    if (!message) return result;
    const bytes = byteLengthOf(message.body);
    const hasRoom = usedBytes === 0 || usedBytes + bytes <= maxBytes;
    if (hasRoom && works.length <= (delivery?.maxBatch ?? Infinity)) {
      usedBytes += bytes;
      return result;
    }
    isFull ||= !hasRoom;
    leftOver.add(work.lane.sk);
    return { ...result, prepared: undefined };
  });

  const lease = {
    token: randomId(host),
    until: host.clock.now() + limits.timeMs + LEASE_MARGIN_MS,
  };
  const claims: Claim[] = [];
  const lanes = await eachOf(reviewed, WRITES_AT_ONCE, async ({ lane: read, inputs, prepared }) => {
    const lane = await commit(
      host,
      endpoint,
      read,
      prepared ? [...inputs, { ...prepared.claim, lease }] : inputs,
    );
    const [first] = lane.deliveries;
    if (prepared && first?.state === 'in-flight' && first.lease.token === lease.token)
      claims.push({ ...prepared, lane, lease });
    return lane;
  });
  // Oldest first, so that the same deliveries always make the same body.
  claims.sort((a, b) => byPosition(a.claim.newest, b.claim.newest));
  return { lanes, claims, leftOver };
}

// ---- Send

/** Says that the receiver is slow as soon as it is, and not only once its reply has come. */
function send(host: Host, endpoint: Endpoint, claims: Claim[]): Promise<Outcome | Outcome[]> {
  const deadline = (claims[0] as Claim).lease.until - CLOCK_SLACK_MS;
  const isStillWanted = (): Promise<boolean> => maySend(host, endpoint);
  return alongside(
    () =>
      endpoint.destination.send(
        claims.map(({ message }) => message as Message),
        { deadline, isStillWanted },
      ),
    async (ended) => {
      await host.clock.sleep(SLOW_MS, ended);
      if (!ended.aborted) await updateStatus(host, endpoint, { slow: true });
    },
  );
}

// ---- Settle

/** What came of the attempt for one delivery. Without `row`, nothing is logged. */
interface Result extends Settlement {
  row?: Partial<LogEntry> & Pick<LogEntry, 'status' | 'code'>;
}

/** Puts a delivery back as it was, having used none of its attempts. */
const unchanged = ({ at, attempts, failures, isRequested }: Waiting): Retry => ({
  at,
  attempts,
  failures,
  isRequested,
});

/** What the log says about an outcome. */
export function rowOf(outcome: Exclude<Outcome, NotSent>): NonNullable<Result['row']> {
  const { statusCode, response, sent } = outcome;
  if (outcome.kind === 'accepted')
    return { status: 'success', code: 'delivered', statusCode, response, sent };
  const { code, error, privateError } = outcome;
  return { status: 'failed', code, statusCode, error, privateError, response, sent };
}

const failedResult = (failure: Failure, retry: Retry | undefined): Result => ({
  arrived: failure.mayHaveLanded ? 'maybe' : 'no',
  retry,
  row: { ...rowOf(failure), final: retry ? undefined : true },
});

async function assessFailure(
  host: Host,
  endpoint: Endpoint,
  { lane, delivery }: Claim,
  failure: Failure,
  { wasProbe, acceptedAny }: { wasProbe: boolean; acceptedAny: boolean },
): Promise<Result> {
  // All of a schedule's lists share one lane, but each list counts as an element of its own.
  const element = delivery.merge === 'replace' ? delivery.newest.id : lane.sk;
  const { failures, batchRefusedAt } = delivery;
  const isRefusal = failure.kind === 'refused';
  const earlier =
    failures ?? (isRefusal && batchRefusedAt ? { lastAt: batchRefusedAt } : undefined);
  // A reply that accepts some items and refuses this one shows at once who is at fault.
  const fault =
    isRefusal && acceptedAny ? 'delivery' : faultOf(failure, element, earlier, endpoint.status);
  const circumstances = {
    settings: endpoint.settings,
    now: host.clock.now(),
    random: randomFraction(host),
  };
  await recordFailure(host, endpoint, { failure, fault, element, wasProbe });
  const retry = retryOf(delivery, failure, fault, circumstances);
  const history = await recordFailedItem(host, endpoint, failure, fault);
  return {
    ...failedResult(failure, retry && { ...retry, ...history }),
    isRefusedAgain: isRefusal && failures && (fault !== 'receiver' || failure.isAboutContent),
  };
}

/** A failed batch uses no item's attempt. */
async function assessFailedBatch(
  host: Host,
  endpoint: Endpoint,
  claims: Claim[],
  failure: Failure,
): Promise<Result[]> {
  const histories = await recordFailedBatch(host, endpoint, claims, failure);
  return claims.map(({ delivery }, index) =>
    failedResult(
      { ...failure, code: 'batch-failed' },
      { ...unchanged(delivery), ...histories[index] },
    ),
  );
}

async function sendAndAssess(
  host: Host,
  endpoint: Endpoint,
  claims: Claim[],
  waitForSlot = (): Promise<boolean> => Promise.resolve(true),
): Promise<Result[]> {
  // Claiming took time. The wait for the rate limit comes last, so that nothing upsets its spacing.
  await endpoint.destination.warmUp?.();
  const { failure: missing, checkedAt } = await checkDestination(host, endpoint);
  const mayStart = (await maySend(host, endpoint)) && (await waitForSlot());
  const wasProbe = endpoint.status.probeAt !== undefined;
  const startedAt = host.clock.now();
  const reply: Outcome | Outcome[] =
    mayStart && heldUntil(endpoint) <= startedAt
      ? (missing ?? (await send(host, endpoint, claims)))
      : { kind: 'not-sent' };
  const durationMs = host.clock.now() - startedAt;
  const outcomes = Array.isArray(reply) ? reply : claims.map(() => reply);
  const acceptedAny = outcomes.some(({ kind }) => kind === 'accepted');

  async function assess(claim: Claim, outcome: Outcome): Promise<Result> {
    if (outcome.kind === 'accepted') return { arrived: 'yes', row: rowOf(outcome) };
    if (outcome.kind !== 'not-sent')
      return assessFailure(host, endpoint, claim, outcome, { wasProbe, acceptedAny });
    const { pause } = outcome;
    if (pause && heldUntil(endpoint) <= host.clock.now())
      await updateStatus(host, endpoint, {
        pause: { until: host.clock.now() + pause.ms, cause: pause.cause },
      });
    return { arrived: 'no', retry: unchanged(claim.delivery) };
  }

  const results =
    claims.length > 1 && 'error' in reply
      ? await assessFailedBatch(host, endpoint, claims, reply)
      : await eachOf(claims.entries(), 1, ([index, claim]) =>
          assess(claim, outcomes[index] as Outcome),
        );
  if (acceptedAny) await recordSuccess(host, endpoint, startedAt);
  const isBatch = 'batch' in endpoint.webhook.destination && endpoint.webhook.destination.batch;
  const requestId = (claims[0] as Claim).lease.token;
  return results.map((result, index) => {
    const batch = isBatch ? { requestId, index, size: claims.length } : undefined;
    return { ...result, row: result.row && { ...result.row, durationMs, checkedAt, batch } };
  });
}

async function settle(
  host: Host,
  endpoint: Endpoint,
  claim: Claim,
  { row, ...settlement }: Result,
): Promise<StoredLane> {
  const { lane, lease, events } = claim;
  const delivery = lane.deliveries[0] as Delivery;
  if (row) {
    const entry = {
      eventType: delivery.eventType,
      elementId: lane.elementId,
      issueKey: lane.issueKey,
      entity: lane.sk,
      content: contentOf(delivery),
      replayId: delivery.replayId,
      ...(claim.message && { request: claim.claim.request, attempt: delivery.attempts }),
      ...row,
    };
    await logDelivery(host, endpoint, entry, events);
  }
  const issueKey = claim.claim.request.stateId ? undefined : events.at(-1)?.issueKey;
  const shown = { issueKey, fingerprint: claim.message?.fingerprint };
  return commit(host, endpoint, lane, [
    { type: 'settle', token: lease.token, shown, ...settlement },
  ]);
}

async function finish(
  host: Host,
  endpoint: Endpoint,
  claims: Claim[],
  { divert, waitForSlot }: DispatchOptions,
): Promise<StoredLane[]> {
  if (claims.length === 0) return [];
  await divert?.take(
    claims.map(({ lane, events, claim: { request } }) => {
      return { delivery: viewDeliveryAt(lane, 0, host.clock.now()).delivery, events, request };
    }),
  );
  const results: Result[] = divert
    ? claims.map(() => ({
        arrived: 'yes',
        row: { ...describeSkip(divert.code), code: divert.code },
      }))
    : await sendAndAssess(host, endpoint, claims, waitForSlot);
  return eachOf(claims.entries(), WRITES_AT_ONCE, ([index, claim]) =>
    settle(host, endpoint, claim, results[index] as Result),
  );
}

/**
 * Makes one request for some lanes: one lane, or several for a destination that takes batches.
 * It returns once the lanes are committed. The caller must then wait for `settled`.
 * `leftOver` names the lanes whose deliveries are due, but did not fit in the request.
 */
export async function dispatch(
  host: Host,
  endpoint: Endpoint,
  works: Work[],
  { cache = new Map(), ...rest }: DispatchOptions,
): Promise<{ claimed: StoredLane[]; leftOver: Set<string>; settled: Promise<StoredLane[]> }> {
  const options = { cache, ...rest };
  const drafted = works.map(({ lane, inputs = [] }) => {
    return { lane, inputs, draft: applyInputs(lane, inputs, host.clock.now()).lane };
  });
  const release = await reserveCapacity(host, endpoint, await estimateBytes(host, drafted, cache));
  try {
    const { lanes, claims, leftOver } = await claimAll(host, endpoint, drafted, options);
    const settled = finish(host, endpoint, claims, options)
      .then((after) => [...new Map([...lanes, ...after].map((lane) => [lane.sk, lane])).values()])
      .finally(release);
    // The caller may not wait for it at once, and a failure meanwhile must not end the process.
    settled.catch(() => {});
    return { claimed: lanes, leftOver, settled };
  } catch (error) {
    release();
    throw error;
  }
}

/** The size of the largest event in each lane's due delivery, which it reads into the cache. */
async function estimateBytes(host: Host, works: Drafted[], cache: EventCache): Promise<number[]> {
  const idLists = works.map(({ draft }) =>
    (dueDelivery(draft, host.clock.now())?.eventIds ?? []).filter((id) => !isChunkReference(id)),
  );
  await loadEvents(host, idLists.flat(), cache);
  return idLists.map((ids) => Math.max(0, ...ids.map((id) => cache.get(id)?.bytes ?? 0)));
}
