// Decides when an alert is sent: by a burst's net result, on entering the filter, or after a wait.
// It only drops, delays and groups events. `decideWhatMayLeave` still checks whatever is left.
import type { Candidate, Decision, SkipCode } from '../../delivery/index.ts';
import { MAX_BURST_EVENTS } from '../../due/row.ts';
import { newestOf } from '../../events/event.ts';
import type { StoredEvent } from '../../events/store.ts';
import { typeNamed } from '../../jira/events/catalogue.ts';
import { whyCreateIsOutdated } from '../../payloads/creates.ts';
import { isDelete, wantsLeaveNotice } from '../../payloads/event-checks.ts';
import { entryPayload, eventPayload } from '../../payloads/kinds/event.ts';
import { whyUninteresting } from '../../payloads/noise.ts';
import type { Host } from '../../platform/host.ts';
import { loadConfig } from '../../webhooks/config.ts';
import { subscriptionOf, type Webhook } from '../../webhooks/webhook.ts';
import { windowNamed } from '../../webhooks/window.ts';
import {
  findUnfinishedBurst,
  isUndecided,
  type LanePoint,
  loadTimeline,
  notesWith,
} from './history.ts';
import { burstsOf, endsInside, isEntry, lastingEntry, type Stay, staysOf } from './timeline.ts';

interface Review {
  host: Host;
  webhook: Webhook;
  candidate: Candidate;
  windowMs: number;
  bursts: LanePoint[][];
  /** The ids of the events in the delivery under review. */
  eventIds: Set<string>;
}

const eventsOf = (points: LanePoint[]): StoredEvent[] => points.flatMap(({ event }) => event ?? []);

/** Those of the points whose events are in the delivery under review. */
const inDelivery = ({ eventIds }: Review, points: LanePoint[]): LanePoint[] =>
  points.filter(({ id }) => eventIds.has(id));

/** Skips events. If the last one took the issue out and none follows, a leave notice may be wanted. */
function skipPoints(review: Review, points: LanePoint[], code: SkipCode): Decision {
  const { webhook, candidate, bursts } = review;
  const last = points.at(-1);
  const hasLeft =
    last?.id === candidate.events.at(-1)?.id &&
    bursts.some((burst) => burst.at(-1) === last && !endsInside(burst));
  return {
    type: 'skip',
    code,
    eventIds: points.map(({ id }) => id),
    leftReason: hasLeft && wantsLeaveNotice(webhook, candidate.delivery) ? 'filter' : undefined,
    record: notesWith(webhook, candidate.lane, points),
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

/** The skip code for a burst that ends with the issue outside the filter. */
function whyOutside(points: LanePoint[]): SkipCode {
  if (eventsOf(points).some(isDelete)) return 'deleted-since';
  return points.some(({ after }) => after) ? 'left-in-window' : 'filtered';
}

// ---- on: change

async function decideChange(review: Review): Promise<Decision | undefined> {
  const { host, webhook, candidate, windowMs, bursts } = review;
  const [first] = candidate.events as [StoredEvent];
  const isCreate = typeNamed(first.eventType).phase === 'create';
  if (isCreate && windowMs > 0) {
    const at = await findUnfinishedBurst(host, webhook, candidate, first.receivedAt + windowMs);
    if (at !== undefined) return { type: 'wait', at };
  }

  for (const burst of bursts) {
    const own = inDelivery(review, burst);
    if (own.length === 0) continue;
    if (subscriptionOf(webhook).judgedBy === 'net-result' && !endsInside(burst))
      return skipPoints(review, own, whyOutside(own));
    const outside = own.filter(({ after }) => !after);
    if (outside.length > 0) {
      // The issue left and came back. If only the excluded edits were skipped, its return would look
      // like a change, so first check whether the whole burst is worth sending.
      const noise = await whyUninteresting(webhook, eventsOf(own));
      return skipPoints(review, noise ? own : outside, noise ?? 'filtered');
    }
    const inside = eventsOf(burst.filter(({ after }) => after));
    const merges =
      isCreate &&
      subscriptionOf(webhook).mergesCreate &&
      inside.length > 1 &&
      inside[0]?.id === first.id;
    // A create that is going to be skipped must not take the edits with it.
    if (merges && !(await whyCreateIsOutdated(host, candidate)))
      return groupEvents(eventPayload.kind, inside);
  }
  return undefined;
}

// ---- on: enter

const afterMsOf = ({ source }: Webhook): number => (source.kind === 'entries' ? source.afterMs : 0);

/** Any waiting entry will do, since the first was skipped if a flush saw only that the issue had left. */
const isUnannounced = ({ points }: Stay<LanePoint>): boolean =>
  points.some((point) => point.event && isEntry(point)) &&
  !points.some(({ isAnnounced }) => isAnnounced);

/** Groups the entry's events into one delivery, once `afterSeconds` and the window have passed. */
async function announce(
  review: Review,
  { points }: Stay<LanePoint>,
  entry: LanePoint,
): Promise<Decision> {
  const { host, webhook, candidate, windowMs } = review;
  const afterMs = afterMsOf(webhook);
  const start = points.findLast((point) => point.event && isEntry(point)) as LanePoint;
  const sent = points.slice(points.indexOf(start)).filter(({ event, after }) => event && after);
  // The wait runs from the event's arrival, so a Jira whose clock is behind cannot shorten it.
  const since = entry.event?.receivedAt ?? entry.at;
  if (afterMs > 0 && since + afterMs > host.clock.now()) {
    const at = since + afterMs;
    // With a filter that only Jira can evaluate, an issue can leave without any event.
    return sent.some(({ needsJira }) => needsJira)
      ? { type: 'ask-jira', issueIds: [candidate.lane.elementId], at }
      : { type: 'wait', at };
  }
  const arrivedBy = since + Math.max(afterMs, windowMs);
  const at = await findUnfinishedBurst(host, webhook, candidate, arrivedBy);
  if (at !== undefined) return { type: 'wait', at };
  return {
    ...groupEvents(entryPayload.kind, eventsOf(sent)),
    record: notesWith(webhook, candidate.lane, [{ ...start, isAnnounced: true }]),
  };
}

async function decideEntry(review: Review): Promise<Decision> {
  const { webhook, bursts } = review;
  const stays = staysOf(bursts).filter(isUnannounced);
  const stayOf = new Map(stays.flatMap((stay) => stay.points.map((point) => [point, stay])));
  const waiting = bursts.flatMap((burst) => {
    const own = inDelivery(review, burst);
    if (own.length === 0) return [];
    const code = endsInside(burst) ? 'not-entered' : whyOutside(own);
    return { own, code, stay: stayOf.get(own[0] as LanePoint) };
  });
  const { stay, code } = waiting[0] as (typeof waiting)[number];
  if (!stay) {
    // Each decision reads every waiting event, so bursts that are skipped alike go in one decision.
    const end = waiting.findIndex((each) => each.stay !== undefined || each.code !== code);
    const alike = end < 0 ? waiting : waiting.slice(0, end);
    return skipPoints(
      review,
      alike.flatMap(({ own }) => own),
      code,
    );
  }

  const entry = lastingEntry(stay, afterMsOf(webhook));
  return entry
    ? announce(review, stay, entry)
    : skipPoints(review, inDelivery(review, stay.points), 'left-early');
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
  const bursts = burstsOf(await loadTimeline(host, webhook, candidate), windowMs);
  const eventIds = new Set(candidate.delivery.eventIds);
  const review = { host, webhook, candidate, windowMs, bursts, eventIds };
  return webhook.source.kind === 'entries' ? decideEntry(review) : decideChange(review);
}
