// Decides when an alert is sent: by a burst's net result, on entering the filter, or after a wait.
// It only drops, delays and groups events. `decideWhatMayLeave` still checks whatever is left.
import type { Candidate, Decision, SkipCode } from '../../delivery/index.ts';
import { MAX_BURST_EVENTS } from '../../due/row.ts';
import { newestOf } from '../../events/event.ts';
import type { StoredEvent } from '../../events/store.ts';
import { typeNamed } from '../../jira/events/catalogue.ts';
import { whyCreateIsOutdated, whyUninteresting } from '../../payloads/noise.ts';
import { isDelete, wantsLeaveNotice } from '../../payloads/event-checks.ts';
import { entryPayload, eventPayload } from '../../payloads/kinds.ts';
import { MINUTE, SECOND } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import { loadConfig } from '../../webhooks/config.ts';
import { subscriptionOf, type Webhook } from '../../webhooks/webhook.ts';
import { windowNamed } from '../../webhooks/window.ts';
import {
  burstsOf,
  endsInside,
  isEntry,
  lastingEntry,
  type Period,
  periodsOf,
  recordStates,
  wasAnnounced,
} from './membership.ts';
import {
  findUnfinishedBurst,
  isUndecided,
  type LaneState,
  loadTimeline,
  type Timeline,
} from './timeline.ts';

interface Review {
  host: Host;
  webhook: Webhook;
  candidate: Candidate;
  windowMs: number;
  bursts: LaneState[][];
  /** The ids of the events in the delivery under review. */
  eventIds: Set<string>;
}

const eventsOf = (states: LaneState[]): StoredEvent[] => states.flatMap(({ event }) => event ?? []);

/** Those of the states whose events are in the delivery under review. */
const inDelivery = ({ eventIds }: Review, states: LaneState[]): LaneState[] =>
  states.filter(({ id }) => eventIds.has(id));

/** Skips events. If the last one took the issue out and none follows, a leave notice may be wanted. */
function skipStates(review: Review, states: LaneState[], code: SkipCode): Decision {
  const { webhook, candidate, bursts } = review;
  const last = states.at(-1);
  const hasLeft =
    last?.id === candidate.events.at(-1)?.id &&
    bursts.some((burst) => burst.at(-1) === last && !endsInside(burst));
  const reason = last?.event && isDelete(last.event) ? 'not-found' : 'filter';
  return {
    type: 'skip',
    code,
    eventIds: states.map(({ id }) => id),
    leftReason: hasLeft && wantsLeaveNotice(webhook, candidate.delivery) ? reason : undefined,
    record: recordStates(webhook, candidate.lane, states, bursts),
  };
}

function groupEvents(kind: string, events: StoredEvent[]): Decision {
  const [first, ...rest] = events as [StoredEvent, ...StoredEvent[]];
  return {
    type: 'group',
    kind,
    eventType: first.eventType,
    eventIds: [first, ...rest.slice(1 - MAX_BURST_EVENTS)].map(({ id }) => id),
    newest: newestOf(events),
  };
}

/** The skip code for some states of a burst that ends with the issue outside the filter. */
function whyOutside(states: LaneState[], burst: LaneState[]): SkipCode {
  if (eventsOf(states).some(isDelete)) return 'deleted-since';
  if (states.at(-1)?.isWithheld || burst.at(-1)?.isWithheld) return 'restricted';
  return states.some(({ isIn }) => isIn) ? 'left-in-window' : 'filtered';
}

// ---- on: change

async function decideChange(review: Review): Promise<Decision | undefined> {
  const { host, webhook, candidate, windowMs, bursts } = review;
  const [first] = candidate.events as [StoredEvent];
  const isCreate = typeNamed(first.eventType).phase === 'create';
  if (isCreate && windowMs > 0) {
    const isInWindow = ({ receivedAt }: StoredEvent): boolean =>
      receivedAt <= first.receivedAt + windowMs;
    const at = await findUnfinishedBurst(host, webhook, candidate, isInWindow);
    if (at !== undefined) return { type: 'wait', at };
  }

  for (const burst of bursts) {
    const own = inDelivery(review, burst);
    if (own.length === 0) continue;
    if (subscriptionOf(webhook).judgedBy === 'net-result' && !endsInside(burst))
      return skipStates(review, own, whyOutside(own, burst));
    const outside = own.filter(({ isIn }) => !isIn);
    if (outside.length > 0) {
      // The issue left and came back. If only the excluded edits were skipped, its return would look
      // like a change, so first check whether the whole burst is worth sending.
      const noise = await whyUninteresting(webhook, eventsOf(own));
      return skipStates(review, noise ? own : outside, noise ?? 'filtered');
    }
    const inside = eventsOf(burst.filter(({ isIn }) => isIn));
    const merges =
      isCreate &&
      subscriptionOf(webhook).mergesCreate &&
      inside.length > 1 &&
      inside[0]?.id === first.id;
    // A create that is going to be skipped must not take the edits with it.
    if (merges && !whyCreateIsOutdated(candidate)) return groupEvents(eventPayload.kind, inside);
  }
  return undefined;
}

// ---- on: enter

const afterMsOf = ({ source }: Webhook): number => (source.kind === 'entries' ? source.afterMs : 0);

const isSendable = ({ event, isIn, isIgnored }: LaneState): boolean =>
  event !== undefined && isIn && !isIgnored;

const isSendableEntry = (state: LaneState): boolean => isSendable(state) && isEntry(state);

/**
 * A period can have several entries, if the issue left and returned within a window. The first may
 * have been skipped by a flush that came while the issue was outside, so any that still waits counts.
 */
const needsAlert = ({ states }: Period<LaneState>): boolean =>
  states.some(isSendableEntry) && !wasAnnounced(states);

/** Groups the entry's events into one delivery, once `afterSeconds` and the window have passed. */
async function announce(
  review: Review,
  { states }: Period<LaneState>,
  entry: LaneState,
): Promise<Decision> {
  const { host, webhook, candidate, windowMs } = review;
  const afterMs = afterMsOf(webhook);
  const start = states.findLast(isSendableEntry) as LaneState;
  const sent = states.slice(states.indexOf(start)).filter(isSendable);
  // The wait runs from the event's arrival, so a Jira whose clock is behind cannot shorten it.
  const since = entry.receivedAt;
  if (afterMs > 0 && since + afterMs > host.clock.now()) {
    const at = since + afterMs;
    // With a filter that only Jira can evaluate, an issue can leave without any event.
    return sent.some(({ needsJira }) => needsJira)
      ? { type: 'ask-jira', issueIds: [candidate.lane.elementId], at }
      : { type: 'wait', at };
  }
  const arrivedBy = since + Math.max(afterMs, windowMs);
  // Edits keep the window open, so a later delete can still undo the entry. To wait for later edits too might never end.
  const isAwaited = (event: StoredEvent): boolean =>
    event.receivedAt <= arrivedBy || isDelete(event);
  const at = await findUnfinishedBurst(host, webhook, candidate, isAwaited);
  if (at !== undefined) return { type: 'wait', at };
  return {
    ...groupEvents(entryPayload.kind, eventsOf(sent)),
    record: recordStates(
      webhook,
      candidate.lane,
      [{ ...start, isAnnounced: true }, ...sent.slice(1)],
      review.bursts,
    ),
  };
}

async function decideEntry(review: Review, { states, leftOut }: Timeline): Promise<Decision> {
  const { webhook, bursts } = review;
  const [unused] = Map.groupBy(review.eventIds, (id) => leftOut.get(id))
    .entries()
    .filter(([code]) => code);
  if (unused) return { type: 'skip', code: unused[0] as SkipCode, eventIds: unused[1] };
  const ignored = inDelivery(review, states).filter(({ isIgnored, isIn }) => isIgnored && isIn);
  if (ignored.length > 0) return skipStates(review, ignored, 'ignored');

  const periods = periodsOf(bursts).filter(needsAlert);
  const periodOf = new Map(
    periods.flatMap((period) => period.states.map((state) => [state, period])),
  );
  const waiting = bursts.flatMap((burst) => {
    const own = inDelivery(review, burst);
    if (own.length === 0) return [];
    const code = endsInside(burst) ? 'not-entered' : whyOutside(own, burst);
    return { own, code, period: periodOf.get(own[0] as LaneState) };
  });
  const { period, code } = waiting[0] as (typeof waiting)[number];
  if (!period) {
    // Each decision reads every waiting event, so bursts that are skipped alike go in one decision.
    const end = waiting.findIndex((each) => each.period !== undefined || each.code !== code);
    const alike = end < 0 ? waiting : waiting.slice(0, end);
    return skipStates(
      review,
      alike.flatMap(({ own }) => own),
      code,
    );
  }

  const entry = lastingEntry(period, afterMsOf(webhook));
  return entry
    ? announce(review, period, entry)
    : skipStates(review, inDelivery(review, period.states), 'left-early');
}

/** Undefined if the delivery can go on as it is. */
export async function decideWhenToSend(
  host: Host,
  webhook: Webhook,
  candidate: Candidate,
): Promise<Decision | undefined> {
  const applies =
    subscriptionOf(webhook).judgedBy === 'net-result' || subscriptionOf(webhook).mergesCreate;
  if (!applies || !isUndecided(webhook, candidate.delivery)) return undefined;
  const { windowMs } = windowNamed(
    subscriptionOf(webhook).window,
    (await loadConfig(host)).settings,
  );
  const timeline = await loadTimeline(host, webhook, candidate);
  if (!timeline) {
    const waitedMs = host.clock.now() - candidate.delivery.heldSince;
    return { type: 'wait', at: host.clock.now() + Math.min(2 * SECOND + waitedMs / 2, 5 * MINUTE) };
  }
  const bursts = burstsOf(timeline.states, windowMs);
  const eventIds = new Set(candidate.delivery.eventIds);
  const review = { host, webhook, candidate, windowMs, bursts, eventIds };
  return webhook.source.kind === 'entries' ? decideEntry(review, timeline) : decideChange(review);
}
