// A lane is the ordered queue of deliveries for one webhook and one entity, such as an issue.
// This file has every transition and ordering rule. It does no I/O: time is passed in. Each step
// reports what happened as facts, from which `records.ts` keeps whatever else must be remembered.
import { MAX_BURST_EVENTS } from '../due/row.ts';
import {
  byPosition,
  type EventMeta,
  isBehind,
  newerOf,
  newestOf,
  type Position,
  positionOf,
} from '../events/event.ts';
import { countEvents } from '../events/id-lists.ts';
import { leaveTypeOf, rankOf, typeNamed } from '../jira/events/catalogue.ts';
import { HOUR, SECOND } from '../platform/clock.ts';
import { type FilterResult, needsJira } from '../webhooks/filter.ts';
import { describeSkip, type SkipCode } from './log/codes.ts';
import {
  type Content,
  type LeftReason,
  NOT_EVALUATED,
  type PreparedRequest,
} from './log/content.ts';
import type { LogEntry } from './log/row.ts';

export const LEAVE = 'leave';

export interface Lease {
  token: string;
  until: number;
}

export interface Failures {
  count: number;
  lastAt: number;
  /** How many of the waits in `retrySeconds` have been used. */
  retriesUsed: number;
  /** Set while the evidence says that the delivery is at fault, and not the receiver. */
  isAtFault?: true;
  /** The last failure was a refusal of the kind that one record usually causes. */
  isAboutContent?: true;
}

interface Common extends Content {
  /** Whether a later delivery of the same type joins this one, takes its place, or follows it. */
  merge: 'coalesce' | 'replace' | 'never';
  eventType: string;
  newest: Position;
  heldSince: number;
  /** When the first of its events reaches the end of its retention period. */
  expiresAt: number;
  /** How many requests have been made under its present delivery id. */
  attempts?: number;
  failures?: Failures;
  /** Set after it was part of a batch that failed. Its next batch has at most this many items. */
  maxBatch?: number;
  /** When a batch that it was in was first refused. */
  batchRefusedAt?: number;
  /** Its next attempt is out of turn, as when an admin asks for one, and so uses no retry. */
  isRequested?: true;
  /** Set on a delete or a leave notice while it is tried ahead of a delivery that was refused. */
  overtakes?: true;
  /**
   * Jira's index was behind it. Later events wait apart, and it is sent without waiting for their
   * answer. Otherwise an issue that is edited faster than it is indexed would never be sent.
   */
  outranIndex?: true;
  /** Set on a replay, to the id of the admin's request. A replay merges with nothing. */
  replayId?: string;
}

type State =
  /** Jira must be asked about these issues. With `request`, it is unconfirmed as well. */
  | { state: 'awaiting-filter'; issueIds: string[]; at: number; request?: PreparedRequest }
  /** Later events can merge in. If none do, a retry keeps the id of the `refused` request. */
  | { state: 'pending'; at: number; refused?: PreparedRequest }
  | { state: 'in-flight'; request: PreparedRequest; lease: Lease; wasUnconfirmed?: true }
  /** The request may have landed, so it is repeated exactly. */
  | { state: 'unconfirmed'; request: PreparedRequest; at: number };

export type Delivery = Common & State;
export type Waiting = Exclude<Delivery, { state: 'in-flight' }>;

export interface LaneKey {
  /** The webhook's id. */
  pk: string;
  /** The entity. */
  sk: string;
}

export interface Lane extends LaneKey {
  /** Rises with each write. */
  revision: number;
  /** The earliest time at which the store may forget the lane. */
  keptUntil?: number;
  elementId: string;
  issueKey?: string;
  /** The `fields.updated` of the newest state that has come in, from which `issueKey` was taken. */
  issueKeyAt?: number;
  /** In the order of sending. */
  deliveries: Delivery[];
  /** The events of the last few enqueues, each group with the arrival of its latest event. */
  recentEventIds: [receivedAt: number, ids: string[]][];
  /** An event that arrived by this time may have been enqueued, and left `recentEventIds` since. */
  forgottenThrough?: number;
  sequence: number;
  /** The newest state that has been sent. */
  highWaterMark?: Position;
  /** Set once the entity has gone, so that nothing older brings it back. */
  tombstone?: { cause: 'delete' | 'remove' | 'leave'; position: Position };
}

export type PayloadKind = Pick<Common, 'kind' | 'merge'>;

/** An event on its way into a lane. */
export interface Arrival {
  event: EventMeta & { expiresAt: number };
  result: FilterResult;
  filterVersion: number;
  payload: PayloadKind;
  leftReason?: LeftReason;
  /** The earliest time to send it, if that is not at once. */
  notBefore?: number;
}

/** Picks out a delivery in a lane that may have changed since the delivery was read. */
export type Target = Pick<Common, 'kind' | 'eventIds' | 'replayId' | 'newest'>;

export interface Skip {
  code: SkipCode;
  /** By default, all of the delivery's events. */
  eventIds?: string[];
  /** Sends a leave notice in their place, if the receiver has the issue. */
  leftReason?: LeftReason;
  privateError?: string;
  rejection?: LogEntry['rejection'];
}

export type Decision = {
  /** The key that Jira gave for an issue whose events did not have it. */
  issueKey?: string;
} & (
  | ({ type: 'skip' } & Skip)
  /** Without `filterVersion`, Jira must evaluate the filter too. */
  | {
      type: 'ask-jira';
      issueIds: string[];
      filterVersion?: number;
      at: number;
      isIndexBehind?: true;
    }
  | { type: 'admit'; filterVersion: number }
  /** Reviews the delivery again at this time. Later events merge in meanwhile. */
  | { type: 'wait'; at: number }
  /** Moves these events out of their pending deliveries, into one that merges with nothing. */
  | ({ type: 'group' } & Group)
);

type Group = Pick<Common, 'kind' | 'eventType' | 'eventIds' | 'newest'>;

export type Retry = Pick<
  Common,
  'failures' | 'attempts' | 'isRequested' | 'maxBatch' | 'batchRefusedAt'
> & {
  at: number;
};

export interface Settlement {
  /** Whether the receiver has the request for certain, may have it, or cannot have it. */
  arrived: 'yes' | 'maybe' | 'no';
  /** Without this, the delivery has ended. */
  retry?: Retry;
  /** The receiver refused a delivery that had failed before, and does not seem to be down. */
  isRefusedAgain?: boolean;
}

/** What a request told the receiver about its entity. The lane passes it on in a fact. */
export interface Shown {
  issueKey?: string;
  fingerprint?: string;
}

type SettleInput = Settlement & { token: string; shown?: Shown };

export type LaneInput =
  | { type: 'enqueue'; arrivals: Arrival[]; forgottenThrough?: number }
  | {
      type: 'replay';
      content: Content;
      events: EventMeta[];
      replayId: string;
      expiresAt: number;
      /** Whether the events have been delivered, and so are wanted once more in any case. */
      wasDelivered: boolean;
      /** The request that the destination dropped. Its id is kept if its body is still current. */
      dropped?: PreparedRequest;
    }
  | (Decision & { target: Target })
  | {
      type: 'claim';
      basis: string;
      request: PreparedRequest;
      newest: Position;
      filterVersion: number;
      lease: Lease;
    }
  | ({ type: 'settle' } & SettleInput)
  | { type: 'retry-now'; askedBy: 'admin' | 'recovery' }
  | { type: 'drop'; eventIds: string[] }
  /** Its last request can no longer be repeated, since an erasure has changed the events. */
  | { type: 'forget-request'; target: Target }
  /** Every worker is known to have stopped, so no lease need be waited for. */
  | { type: 'workers-stopped' };

/** The part of a delivery that a fact is about. */
type Subject = Pick<Common, 'kind' | 'eventType' | 'eventIds' | 'newest' | 'leftReason'>;

/** Something that happened in a step. */
export type Fact =
  | { type: 'enqueued'; arrivals: Arrival[] }
  | {
      type: 'attempted';
      delivery: Subject;
      request: PreparedRequest;
      /** The state that the request carried. */
      state: Position;
      shown?: Shown;
      /** `maybe` if this attempt, or an earlier one with the same request, may have landed. */
      arrived: Settlement['arrived'];
      /** Whether the delivery has ended. */
      isLast: boolean;
    }
  | { type: 'skipped'; delivery: Subject; code: SkipCode; leftReason?: LeftReason }
  | { type: 'dropped'; eventIds: string[] };

export interface Step {
  facts: Fact[];
  /** The same object if nothing changed. */
  lane: Lane;
  /** Rows that must be written before the lane is. */
  log: (LogEntry & { replayId?: string })[];
}

const KEPT_EVENT_IDS = 8;
/**
 * How often to check a leased lane. A lease usually ends early, and its holder may not know that
 * anyone is waiting.
 */
const LEASE_CHECK_MS = 2 * SECOND;
/** A new event may fix or overtake a refused delivery, so the two never wait longer than this. */
const MAX_MERGED_WAIT_MS = HOUR;

export const emptyLane = ({ pk, sk }: LaneKey): Lane => ({
  pk,
  sk,
  revision: 0,
  elementId: '',
  deliveries: [],
  recentEventIds: [],
  sequence: 0,
});

// ---- Questions about a lane

const knownEventIds = ({ recentEventIds, deliveries }: Lane): Set<string> =>
  new Set([
    ...recentEventIds.flatMap(([, ids]) => ids),
    ...deliveries.flatMap(({ eventIds }) => eventIds),
  ]);

/** `maybe` means that only the log can say. */
export function wasEnqueued(lane: Lane, { id, receivedAt }: EventMeta): 'yes' | 'no' | 'maybe' {
  if (knownEventIds(lane).has(id)) return 'yes';
  return receivedAt <= (lane.forgottenThrough ?? -1) ? 'maybe' : 'no';
}

/** The request that may have landed, if there is one. */
export const unconfirmedRequestOf = (delivery: Delivery): PreparedRequest | undefined =>
  delivery.state === 'pending' ? undefined : delivery.request;

export const contentOf = ({ kind, eventIds, filterVersion, leftReason }: Content): Content => ({
  kind,
  eventIds,
  filterVersion,
  leftReason,
});

/** A later delivery that takes the place of the first, as a schedule's next list does. */
function replacementOf({ deliveries: [first, ...rest] }: Lane): Waiting | undefined {
  if (first?.merge !== 'replace') return undefined;
  return rest.findLast(({ merge }) => merge === 'replace') as Waiting | undefined;
}

/** What a lane waits for, and until when. Undefined if it is empty. */
export function nextAttempt(
  lane: Lane,
  now: number,
): { waitsFor: 'receiver' | 'jira'; at: number; failures: number } | undefined {
  const [first] = lane.deliveries;
  if (!first) return undefined;
  const failures = first.failures?.count ?? 0;
  // While any delivery waits for Jira the whole lane does, since the answer can change the order.
  const askTimes = lane.deliveries.flatMap((each) =>
    each.state === 'awaiting-filter' ? each.at : [],
  );
  const goesAhead = first.outranIndex && first.state !== 'awaiting-filter' && first.kind !== LEAVE;
  if (askTimes.length > 0 && !goesAhead)
    return { waitsFor: 'jira', at: Math.min(...askTimes), failures };
  const at =
    first.state === 'in-flight'
      ? Math.min(first.lease.until, now + LEASE_CHECK_MS)
      : (replacementOf(lane) ?? first).at;
  return { waitsFor: 'receiver', at, failures };
}

/** The first delivery, if it is due. */
export function dueDelivery(lane: Lane, now: number): Waiting | undefined {
  const next = nextAttempt(lane, now);
  if (next?.waitsFor !== 'receiver' || next.at > now) return undefined;
  return endExpiredLease(lane, now).lane.deliveries[0] as Waiting;
}

/** Whether a delivery gives the receiver its entity, as opposed to telling it that the entity has gone. */
export const givesEntity = ({ kind, eventType }: Subject): boolean =>
  kind !== LEAVE && ['create', 'change'].includes(typeNamed(eventType).phase);

/** Why the first delivery must not be sent, given what has been sent before and what follows it. */
export function whyOutdated(lane: Lane, delivery: Waiting, newest: Position): SkipCode | undefined {
  const { tombstone, highWaterMark } = lane;
  const { phase } = typeNamed(delivery.eventType);
  if (replacementOf(lane)) return 'replaced';
  if (delivery.state === 'unconfirmed' || delivery.kind === LEAVE) return undefined;
  // A removal, such as a move to the trash, can be undone, so a late one must not be sent.
  if (phase === 'remove' && highWaterMark && isBehind(newest, highWaterMark)) return 'superseded';
  if (!tombstone) return undefined;
  const isOlder = isBehind(newest, tombstone.position);
  if (tombstone.cause === 'leave') return isOlder ? 'left-since' : undefined;
  // A delete is final, even against an edit that Jira stamped later.
  const editsTheDeleted =
    tombstone.cause === 'delete' && (phase === 'change' || phase === 'remove');
  return isOlder || editsTheDeleted ? 'deleted-since' : undefined;
}

/**
 * The oldest state that the next request may carry. That is the newest state sent, except for a
 * create that was refused for its content. An edit may have corrected that content, but cannot merge
 * into a create, so the create takes the state of the edit that waits behind it.
 */
function stateFloorOf({ deliveries: [first, next], highWaterMark }: Lane): Position | undefined {
  const isRefusedCreate =
    first?.state === 'pending' &&
    typeNamed(first.eventType).phase === 'create' &&
    (first.failures?.isAtFault ?? first.failures?.isAboutContent);
  const takesNextState =
    isRefusedCreate &&
    next?.state === 'pending' &&
    next.kind === first.kind &&
    next.filterVersion >= first.filterVersion &&
    typeNamed(next.eventType).phase === 'change';
  return takesNextState ? newerOf(highWaterMark ?? next.newest, next.newest) : highWaterMark;
}

/** A late event goes out with the state of this newer event, so that the receiver never goes back. */
export function newerStateId(lane: Lane, newest: Position): string | undefined {
  const floor = stateFloorOf(lane);
  return floor && isBehind(newest, floor) ? floor.id : undefined;
}

/** All that a prepared request depends on. A claim is void if this has changed in the meantime. */
export function basisOf(lane: Lane): string {
  const {
    deliveries: [first],
    sequence,
    tombstone,
  } = lane;
  return JSON.stringify([
    first?.kind,
    first?.replayId,
    first?.eventIds.toSorted(),
    first?.attempts,
    sequence,
    tombstone,
    stateFloorOf(lane)?.id,
  ]);
}

/**
 * A retry of the same body to the same receiver keeps its id, and anything else is a new delivery.
 * `sequence` follows the clock, so it keeps rising after a lane expires or a webhook is made again.
 */
export function requestFor(
  lane: Lane,
  delivery: Waiting,
  wanted: Omit<PreparedRequest, 'deliveryId' | 'sequence'>,
  { newId, now }: { newId: string; now: number },
): PreparedRequest {
  const { deliveryId, sequence, ...last } =
    (delivery.state === 'pending' && delivery.refused) || {};
  if (deliveryId && sequence === lane.sequence && JSON.stringify(last) === JSON.stringify(wanted))
    return { deliveryId, sequence, ...wanted };
  return { deliveryId: newId, sequence: Math.max(lane.sequence + 1, Math.floor(now)), ...wanted };
}

// ---- Order and merging

/**
 * A delivery that overtakes goes first, and then a request that may have landed. The rest go as
 * creates, changes and deletes, oldest first.
 */
const bySendingOrder = (a: Delivery, b: Delivery): number =>
  Number(Boolean(b.overtakes)) - Number(Boolean(a.overtakes)) ||
  Number(Boolean(unconfirmedRequestOf(b))) - Number(Boolean(unconfirmedRequestOf(a))) ||
  rankOf(a.eventType) - rankOf(b.eventType) ||
  byPosition(a.newest, b.newest);

/** Deliveries with the same key can merge. */
function mergeKeyOf(delivery: Delivery): string | undefined {
  if (delivery.merge !== 'coalesce' || delivery.replayId || unconfirmedRequestOf(delivery))
    return undefined;
  const issueIds = delivery.state === 'awaiting-filter' ? delivery.issueIds : null;
  if (issueIds && delivery.outranIndex) return undefined;
  return JSON.stringify([delivery.kind, delivery.eventType, issueIds]);
}

/** Failures carry over, with their wait, so an issue that is edited every minute still backs off. */
function merged(a: Waiting, b: Waiting, now: number): Waiting {
  const failures = a.failures ?? b.failures;
  const latest = Math.max(a.at, b.at);
  const stillWaits = a.state === 'pending' && latest > now;
  const waitEndsAt = Math.min(latest, (failures?.lastAt ?? Infinity) + MAX_MERGED_WAIT_MS);
  return {
    ...a,
    ...(a.state === 'pending' && { refused: undefined }),
    eventIds: [...a.eventIds, ...b.eventIds],
    newest: newerOf(a.newest, b.newest),
    leftReason: b.leftReason,
    filterVersion: Math.min(a.filterVersion, b.filterVersion),
    heldSince: Math.min(a.heldSince, b.heldSince),
    expiresAt: Math.min(a.expiresAt, b.expiresAt),
    at: stillWaits ? waitEndsAt : Math.min(a.at, b.at),
    isRequested: a.isRequested ?? b.isRequested,
    maxBatch: a.maxBatch ?? b.maxBatch,
    batchRefusedAt: a.batchRefusedAt ?? b.batchRefusedAt,
    outranIndex: a.outranIndex ?? b.outranIndex,
    failures,
  };
}

/** Merges what can be merged, and puts the rest in the order of sending. */
function withDeliveries(lane: Lane, deliveries: Delivery[], now: number): Lane {
  const result: Delivery[] = [];
  const openIndex = new Map<string | undefined, number>();
  for (const delivery of deliveries.toSorted(bySendingOrder)) {
    const key = mergeKeyOf(delivery);
    const index = openIndex.get(key) ?? -1;
    const open = key === undefined ? undefined : result[index];
    if (open && countEvents(open.eventIds) + countEvents(delivery.eventIds) <= MAX_BURST_EVENTS)
      result[index] = merged(open as Waiting, delivery as Waiting, now);
    else openIndex.set(key, result.push(delivery) - 1);
  }
  return { ...lane, deliveries: result.sort(bySendingOrder) };
}

const replacing = (lane: Lane, old: Delivery, replacements: Delivery[], now: number): Lane =>
  withDeliveries(
    lane,
    lane.deliveries.flatMap((each) => (each === old ? replacements : [each])),
    now,
  );

type StateKey = 'state' | 'at' | 'issueIds' | 'request' | 'refused' | 'lease' | 'wasUnconfirmed';

function inState(delivery: Delivery, state: State): Delivery {
  const {
    state: _state,
    at,
    issueIds,
    request,
    refused,
    lease,
    wasUnconfirmed,
    ...common
  } = delivery as Common & Partial<Record<StateKey, unknown>>;
  return { ...common, ...state };
}

/** Its next request is a new one, with a new id. */
const withoutRequest = (delivery: Waiting): Delivery =>
  delivery.state === 'awaiting-filter'
    ? { ...delivery, request: undefined }
    : inState(delivery, { state: 'pending', at: delivery.at });

// ---- Transitions

const stepTo = (lane: Lane, ...facts: Fact[]): Step => ({ lane, log: [], facts });

/** Leaves a tombstone for a delete, a removal or a leave notice, whether or not it arrived. */
function withTombstone(lane: Lane, { kind, eventType, newest }: Delivery): Lane {
  const cause = kind === LEAVE ? 'leave' : typeNamed(eventType).phase;
  if (cause === 'create' || cause === 'change') return lane;
  const { tombstone, highWaterMark } = lane;
  const isStale = highWaterMark !== undefined && isBehind(newest, highWaterMark);
  if (cause !== 'delete' && (isStale || tombstone?.cause === 'delete')) return lane;
  const position = newerOf(tombstone?.position ?? newest, newest);
  return { ...lane, tombstone: { cause, position } };
}

/** The worker died, and nobody knows whether its request went out. */
function endExpiredLease(lane: Lane, now: number, expiredBy = now): Step {
  const [first] = lane.deliveries;
  if (first?.state !== 'in-flight' || first.lease.until > expiredBy) return stepTo(lane);
  const { attempts, failures, lease } = first;
  const retry = { at: Math.min(lease.until, now), attempts, failures };
  return settle(lane, { token: lease.token, arrived: 'maybe', retry }, now);
}

/** Removes leave notices that are not needed: the issue is back, or the receiver never had it. */
function withoutNeedlessLeaves(lane: Lane, receiverHasIt: boolean, now: number): Lane {
  const [first, ...rest] = lane.deliveries;
  if (first?.kind !== LEAVE || first.state !== 'pending') return lane;
  if (nextAttempt(lane, now)?.waitsFor === 'jira') return lane;
  const later = [
    lane.highWaterMark,
    ...rest.filter(({ kind }) => kind !== LEAVE).map(({ newest }) => newest),
  ];
  const isBack = later.some((position) => position && isBehind(first.newest, position));
  if (!isBack && (receiverHasIt || first.replayId)) return lane;
  const remaining = { ...lane, deliveries: rest };
  return withoutNeedlessLeaves(
    isBack ? remaining : withTombstone(remaining, first),
    receiverHasIt,
    now,
  );
}

const asLeave = (delivery: Delivery, leftReason: LeftReason, at: number): Delivery => ({
  ...inState(delivery, { state: 'pending', at }),
  kind: LEAVE,
  merge: 'coalesce',
  eventType: leaveTypeOf(delivery.eventType),
  leftReason,
  failures: undefined,
});

function deliveryOf(arrival: Arrival, now: number): Delivery {
  const { event, result, payload, leftReason = 'filter', notBefore: at = now } = arrival;
  const delivery: Delivery = {
    kind: payload.kind,
    merge: payload.merge,
    eventType: event.eventType,
    eventIds: [event.id],
    newest: positionOf(event),
    heldSince: now,
    expiresAt: event.expiresAt,
    filterVersion:
      result === 'unknown' || result === 'exit' ? NOT_EVALUATED : arrival.filterVersion,
    ...(needsJira(result)
      ? { state: 'awaiting-filter', issueIds: event.issueIds, at }
      : { state: 'pending', at }),
  };
  return result === 'left' ? asLeave(delivery, leftReason, at) : delivery;
}

/** Keeps the newest group whole, and older groups while they are few, so that the lane stays small. */
function remembering(
  lane: Lane,
  events: EventMeta[],
): Pick<Lane, 'recentEventIds' | 'forgottenThrough'> {
  const groups = [...lane.recentEventIds];
  groups.push([
    Math.max(...events.map(({ receivedAt }) => receivedAt)),
    events.map(({ id }) => id),
  ]);
  let { forgottenThrough } = lane;
  while (groups.length > 1 && groups.flatMap(([, ids]) => ids).length > KEPT_EVENT_IDS)
    forgottenThrough = Math.max(forgottenThrough ?? 0, groups.shift()?.[0] ?? 0);
  return { recentEventIds: groups, forgottenThrough };
}

const withWaitCapped = (delivery: Delivery): Delivery =>
  delivery.state === 'in-flight' || !delivery.failures?.isAtFault
    ? delivery
    : { ...delivery, at: Math.min(delivery.at, delivery.failures.lastAt + MAX_MERGED_WAIT_MS) };

/** Takes only events that it has not had before, so firing a row twice is harmless. */
function enqueue(lane: Lane, arrivals: Arrival[], checkedThrough = -1, now: number): Step {
  const known = knownEventIds(lane);
  const fresh = arrivals.filter(({ event }) => !known.has(event.id) && known.add(event.id));
  const events = fresh.map(({ event }) => event).sort(byPosition);
  const newest = events.at(-1);
  if (!newest) return stepTo(lane);
  // The caller looked in the log for events that the lane had forgotten. If another worker has made
  // the lane forget more since then, these events may be among them, so the caller must look again.
  const { forgottenThrough = -1 } = lane;
  if (
    forgottenThrough > checkedThrough &&
    events.some(({ receivedAt }) => receivedAt <= forgottenThrough)
  )
    throw new Error(`The lane of ${lane.sk} moved on while events were being added to it`);
  const added = fresh
    .filter(({ result }) => result !== 'seen')
    .map((each) => deliveryOf(each, now));
  const held = added.length > 0 ? lane.deliveries.map(withWaitCapped) : lane.deliveries;
  // A late event may have the key that the issue had before it was moved.
  const current = events.filter(({ updatedAt = Infinity }) => updatedAt >= (lane.issueKeyAt ?? 0));
  const changed = {
    ...withDeliveries(lane, [...held, ...added], now),
    ...remembering(lane, events),
    elementId: newest.elementId,
    issueKey: current.findLast(({ issueKey }) => issueKey)?.issueKey ?? lane.issueKey,
    issueKeyAt:
      Math.max(lane.issueKeyAt ?? 0, ...events.map(({ updatedAt = 0 }) => updatedAt)) || undefined,
  };
  return stepTo(changed, { type: 'enqueued', arrivals: fresh });
}

const dueNow = (delivery: Delivery, isRequested: true | undefined, now: number): Delivery =>
  delivery.state === 'in-flight' || delivery.at <= now
    ? delivery
    : { ...delivery, at: now, isRequested };

/** If undelivered events are still on their way, their own delivery is brought forward instead. */
function replay(lane: Lane, input: LaneInput & { type: 'replay' }, now: number): Lane {
  const { content, events, replayId, expiresAt } = input;
  const { eventType, elementId } = events[0] as EventMeta;
  const hasThem = ({ kind, eventIds }: Delivery): boolean =>
    kind === content.kind && events.every(({ id }) => eventIds.includes(id));
  const queued = lane.deliveries.find((each) =>
    input.wasDelivered ? each.replayId === replayId : hasThem(each),
  );
  if (queued) return replacing(lane, queued, [dueNow(queued, true, now)], now);
  const delivery: Delivery = {
    ...content,
    merge: 'never',
    eventType: content.kind === LEAVE ? leaveTypeOf(eventType) : eventType,
    eventIds: events.map(({ id }) => id),
    newest: newestOf(events),
    heldSince: now,
    expiresAt,
    isRequested: true,
    replayId,
    state: 'pending',
    at: now,
    refused: input.dropped,
  };
  return withDeliveries({ ...lane, elementId }, [...lane.deliveries, delivery], now);
}

const skipRowOf = (
  lane: Lane,
  delivery: Delivery,
  { code, eventIds = delivery.eventIds, privateError }: Skip,
): Step['log'][number] => ({
  ...describeSkip(code),
  code,
  privateError,
  eventType: delivery.eventType,
  elementId: lane.elementId,
  issueKey: lane.issueKey,
  entity: lane.sk,
  content: { ...contentOf(delivery), eventIds },
  replayId: delivery.replayId,
});

/**
 * A skip names its events and the state that it judged. So if others have merged in since, its log row
 * is still true, and its leave notice does not undo their newer state.
 */
function skip(
  lane: Lane,
  delivery: Waiting,
  given: Skip & Pick<Target, 'eventIds' | 'newest'>,
  now: number,
): Step {
  const { code, eventIds, newest, leftReason, privateError, rejection } = given;
  const skipped = new Set(eventIds);
  const remaining = delivery.eventIds.filter((id) => !skipped.has(id));
  const kept = remaining.length > 0 ? [{ ...withoutRequest(delivery), eventIds: remaining }] : [];
  const leave = leftReason ? [{ ...asLeave(delivery, leftReason, now), eventIds, newest }] : [];
  const changed = replacing(lane, delivery, [...kept, ...leave], now);
  const row = { ...skipRowOf(lane, delivery, { code, eventIds, privateError }), rejection };
  const fact: Fact = {
    type: 'skipped',
    delivery: { ...delivery, eventIds, newest },
    code,
    leftReason,
  };
  return {
    lane: kept.length > 0 ? changed : withTombstone(changed, delivery),
    log: [row],
    facts: [fact],
  };
}

/** Does nothing unless all of the events are still pending. */
function group(lane: Lane, { kind, eventType, eventIds, newest }: Group, now: number): Lane {
  const wanted = new Set(eventIds);
  const sources = lane.deliveries.filter(
    (each): each is Waiting =>
      each.state === 'pending' &&
      each.merge === 'coalesce' &&
      each.eventIds.some((id) => wanted.has(id)),
  );
  const found = sources.flatMap((each) => each.eventIds).filter((id) => wanted.has(id));
  if (found.length < wanted.size) return lane;
  const grouped: Delivery = {
    ...inState(
      sources.reduce((a, b) => merged(a, b, now)),
      { state: 'pending', at: now },
    ),
    kind,
    eventType,
    eventIds,
    newest,
    merge: 'never',
  };
  const others = lane.deliveries.flatMap((each) => {
    if (!sources.includes(each as Waiting)) return each;
    const remaining = each.eventIds.filter((id) => !wanted.has(id));
    return remaining.length > 0 ? { ...each, eventIds: remaining, refused: undefined } : [];
  });
  return withDeliveries(lane, [grouped, ...others], now);
}

function decide(lane: Lane, input: Extract<LaneInput, { target: Target }>, now: number): Step {
  const { target } = input;
  const delivery = lane.deliveries.find(
    ({ kind, replayId, eventIds }) =>
      kind === target.kind &&
      replayId === target.replayId &&
      eventIds.includes(target.eventIds[0] as string),
  );
  if (!delivery || delivery.state === 'in-flight') return stepTo(lane);
  if (input.type === 'skip') {
    const judged = { eventIds: input.eventIds ?? target.eventIds, newest: target.newest };
    return skip(lane, delivery, { ...input, ...judged }, now);
  }
  if (input.type === 'group') return stepTo(group(lane, input, now));
  if (input.type === 'forget-request')
    return stepTo(replacing(lane, delivery, [withoutRequest(delivery)], now));
  if (input.type === 'wait')
    return stepTo(replacing(lane, delivery, [{ ...delivery, at: input.at }], now));
  // An answer from Jira says nothing about events that have merged in since it was asked.
  if (delivery.eventIds.length !== target.eventIds.length) return stepTo(lane);
  const request = unconfirmedRequestOf(delivery);
  // It was due before Jira was asked. To be due from now would start its wait for a batch again.
  const admitted: State = request
    ? { state: 'unconfirmed', request, at: now }
    : { state: 'pending', at: Math.min(delivery.heldSince, now) };
  const state: State =
    input.type === 'admit'
      ? admitted
      : { state: 'awaiting-filter', issueIds: input.issueIds, at: input.at, request };
  const changed = {
    ...inState(delivery, state),
    filterVersion: input.filterVersion ?? NOT_EVALUATED,
  };
  const awaiting = lane.deliveries.filter((each) => each.state === 'awaiting-filter');
  const isFirstToWait =
    awaiting[0] === delivery && !awaiting.some(({ outranIndex }) => outranIndex);
  if (input.type === 'ask-jira' && input.isIndexBehind && isFirstToWait) changed.outranIndex = true;
  return stepTo(replacing(lane, delivery, [changed], now));
}

/** Takes the sole right to send the first delivery. */
function claim(lane: Lane, input: LaneInput & { type: 'claim' }, now: number): Lane {
  const { request, lease, newest, filterVersion } = input;
  const delivery = dueDelivery(lane, now);
  if (!delivery || basisOf(lane) !== input.basis) return lane;
  const last = delivery.state === 'pending' ? delivery.refused : delivery.request;
  const isRetry = last?.deliveryId === request.deliveryId;
  const wasUnconfirmed = (isRetry && delivery.state === 'unconfirmed') || undefined;
  const claimed = {
    ...inState(delivery, { state: 'in-flight', request, lease, wasUnconfirmed }),
    attempts: (isRetry ? (delivery.attempts ?? 0) : 0) + 1,
    newest,
    filterVersion,
  };
  // If a delivery that overtakes is refused, those that it passed must still go with their own state.
  const keepsMark = delivery.kind === LEAVE || delivery.overtakes;
  return {
    ...lane,
    deliveries: lane.deliveries.with(0, claimed),
    sequence: Math.max(lane.sequence, request.sequence),
    highWaterMark: keepsMark ? lane.highWaterMark : newerOf(stateFloorOf(lane) ?? newest, newest),
  };
}

/**
 * Moves a delete or a leave notice to the front for one attempt, if its arrival would make every
 * delivery before it outdated.
 */
function withOvertaker(lane: Lane, receiverHasIt: boolean, now: number): Lane {
  const overtaker = lane.deliveries.find((delivery, index) => {
    if (index === 0 || delivery.state !== 'pending') return false;
    const passed = lane.deliveries.slice(0, index);
    // A leave notice for an issue that the receiver lacks, or that has come back, is never sent.
    const isBack = lane.deliveries.slice(index).some(({ kind }) => kind !== LEAVE);
    if (delivery.kind === LEAVE && (!receiverHasIt || isBack)) return false;
    const after = withTombstone({ ...lane, tombstone: undefined }, delivery);
    return passed.every(
      (each) => each.kind !== LEAVE && whyOutdated(after, asPending(each, now), each.newest),
    );
  });
  if (!overtaker) return lane;
  const ahead = { ...overtaker, overtakes: true, isRequested: true, maxBatch: 1, at: now } as const;
  return replacing(lane, overtaker, [ahead], now);
}

const asPending = (delivery: Delivery, at: number): Waiting =>
  inState(delivery, { state: 'pending', at }) as Waiting;

/** Once an overtaker may have landed, the deliveries that it passed are due, so that they are skipped. */
function withOvertakenDue(lane: Lane, overtaker: Delivery, now: number): Lane {
  const deliveries = lane.deliveries.map((each) =>
    each.failures && (each.state === 'pending' || each.state === 'unconfirmed')
      ? asPending(each, now)
      : each,
  );
  const { highWaterMark = overtaker.newest } = lane;
  return {
    ...lane,
    deliveries,
    highWaterMark:
      overtaker.kind === LEAVE ? lane.highWaterMark : newerOf(highWaterMark, overtaker.newest),
  };
}

/** Puts a delivery that was in flight back among those that wait. */
function awaitRetry(
  lane: Lane,
  delivery: Delivery & { state: 'in-flight' },
  { at, ...counts }: Retry,
  mayHaveLanded: boolean,
  now: number,
): Lane {
  const { request } = delivery;
  // An overtaker that did not land goes back to its place, and is due when its turn comes.
  const goesBack = delivery.overtakes && !mayHaveLanded;
  const state: State = mayHaveLanded
    ? { state: 'unconfirmed', request, at }
    : { state: 'pending', at: goesBack ? now : at, refused: request };
  const again = { ...inState(delivery, state), isRequested: undefined, ...counts };
  if (goesBack) again.overtakes = undefined;
  return replacing(lane, delivery, [again], now);
}

/** Removes a delivery that has had its last attempt. One that is newer than the tombstone lifts it. */
function endDelivery(lane: Lane, delivery: Delivery, now: number): Lane {
  const { tombstone } = lane;
  const isBack =
    givesEntity(delivery) && tombstone && !isBehind(delivery.newest, tombstone.position);
  const rest = replacing(isBack ? { ...lane, tombstone: undefined } : lane, delivery, [], now);
  return withTombstone(rest, delivery);
}

/** Ends a lease. It does nothing if the lease ran out and another worker has taken the lane. */
function settle(lane: Lane, input: SettleInput, now: number, receiverHasIt = true): Step {
  const { token, retry, shown } = input;
  const [delivery] = lane.deliveries;
  if (delivery?.state !== 'in-flight' || delivery.lease.token !== token) return stepTo(lane);
  const arrived = input.arrived === 'no' && delivery.wasUnconfirmed ? 'maybe' : input.arrived;
  const { request, newest, overtakes } = delivery;
  const state = (request.stateId && lane.highWaterMark) || newest;
  const fact: Fact = {
    type: 'attempted',
    delivery,
    request,
    state,
    shown,
    arrived,
    isLast: !retry,
  };

  const hasOvertaken = overtakes && (arrived !== 'no' || !retry);
  const settled = hasOvertaken ? withOvertakenDue(lane, delivery, now) : lane;
  if (!retry) return stepTo(endDelivery(settled, delivery, now), fact);
  const waiting = awaitRetry(settled, delivery, retry, arrived !== 'no', now);
  const mayBeOvertaken = input.isRefusedAgain && !overtakes;
  return stepTo(mayBeOvertaken ? withOvertaker(waiting, receiverHasIt, now) : waiting, fact);
}

/** After an outage, a delivery that was itself at fault keeps its wait. */
function retryNow(lane: Lane, askedBy: 'admin' | 'recovery', now: number): Lane {
  const deliveries = lane.deliveries.map((delivery) => {
    if (askedBy === 'admin') return dueNow(delivery, true, now);
    return delivery.failures && !delivery.failures.isAtFault
      ? dueNow(delivery, undefined, now)
      : delivery;
  });
  return deliveries.every((each, index) => each === lane.deliveries[index])
    ? lane
    : { ...lane, deliveries };
}

/** Drops these events, unless they are in flight. Any that have merged in since they were read stay. */
function drop(lane: Lane, eventIds: string[]): Step {
  const doomed = new Set(eventIds);
  const affected = lane.deliveries.filter(
    (each) => each.state !== 'in-flight' && each.eventIds.some((id) => doomed.has(id)),
  );
  if (affected.length === 0) return stepTo(lane);
  const deliveries = lane.deliveries.flatMap((each) => {
    if (!affected.includes(each)) return each;
    const remaining = each.eventIds.filter((id) => !doomed.has(id));
    return remaining.length > 0 ? { ...withoutRequest(each as Waiting), eventIds: remaining } : [];
  });
  const dropped = affected.filter((each) => each.eventIds.every((id) => doomed.has(id)));
  const gone = affected.flatMap((each) => each.eventIds).filter((id) => doomed.has(id));
  return stepTo(dropped.reduce(withTombstone, { ...lane, deliveries }), {
    type: 'dropped',
    eventIds: gone,
  });
}

function transition(lane: Lane, input: Exclude<LaneInput, { type: 'settle' }>, now: number): Step {
  switch (input.type) {
    case 'enqueue':
      return enqueue(lane, input.arrivals, input.forgottenThrough, now);
    case 'replay':
      return stepTo(replay(lane, input, now));
    case 'claim':
      return stepTo(claim(lane, input, now));
    case 'retry-now':
      return stepTo(retryNow(lane, input.askedBy, now));
    case 'workers-stopped':
      return endExpiredLease(lane, now, Infinity);
    case 'drop':
      return drop(lane, input.eventIds);
    case 'forget-request':
      return decide(lane, input, now);
    default:
      return decide(
        input.issueKey && !lane.issueKey ? { ...lane, issueKey: input.issueKey } : lane,
        input,
        now,
      );
  }
}

/** `receiverHasIt` says whether a leave notice would be needed. */
export function step(lane: Lane, input: LaneInput, receiverHasIt: boolean, now: number): Step {
  // A worker that settles late still knows more than a lease that ran out.
  if (input.type === 'settle') return settle(lane, input, now, receiverHasIt);
  const current = endExpiredLease(lane, now);
  const next = transition(current.lane, input, now);
  return { ...next, facts: [...current.facts, ...next.facts] };
}

/** A needless leave notice goes without a log row, unless an admin asked for it by a replay. */
export function dropNeedlessLeaves(lane: Lane, receiverHasIt: boolean, now: number): Step {
  const tidy = withoutNeedlessLeaves(lane, receiverHasIt, now);
  const removed = lane.deliveries.slice(0, lane.deliveries.length - tidy.deliveries.length);
  const log = removed.flatMap((delivery) =>
    delivery.replayId ? skipRowOf(lane, delivery, { code: 'superseded' }) : [],
  );
  return { lane: tidy, log, facts: [] };
}
