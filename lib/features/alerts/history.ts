// Reads an issue's timeline from its lane: the events that wait there, and notes on earlier ones.
import type { Candidate, DeliveryView, LaneView, RecordChange } from '../../delivery/index.ts';
import { eventIdsOf, loadBurstRows, windowOf } from '../../due/bursts.ts';
import { dueAtOf } from '../../due/row.ts';
import { loadWholeBurst } from '../../events/id-lists.ts';
import { byPosition } from '../../events/event.ts';
import { loadEvents, type StoredEvent } from '../../events/store.ts';
import { matchedBefore } from '../../jira/jql/before.ts';
import { filterEvaluator } from '../../jira/jql/evaluate.ts';
import { isDelete } from '../../payloads/event-checks.ts';
import { eventPayload } from '../../payloads/kinds/event.ts';
import { eachOf } from '../../platform/batches.ts';
import { SECOND } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import { derivedId } from '../../platform/ids.ts';
import { canEnterOrLeave } from '../../webhooks/filter.ts';
import { subscriptionOf, type Webhook } from '../../webhooks/webhook.ts';
import { matchedAtSave } from './recorded-matches.ts';
import type { Point } from './timeline.ts';

/** A point has its `event` while that event is still waiting in the lane. */
export interface LanePoint extends Point {
  event?: StoredEvent;
  /** Whether it was Jira, and not the body, that said that the issue matches. */
  needsJira?: boolean;
}

/** Enough to place an event that arrives after several later entries and exits. */
const MAX_NOTED_POINTS = 12;
const OVERDUE_BURST_CHECK_MS = 2 * SECOND;

/** Notes that were made under another filter say nothing about this one. */
const filterIdOf = ({ source }: Webhook): string =>
  derivedId(
    `${source.kind === 'entries' ? source.matchesId : undefined} ${source.filter?.condition}`,
  );

export const notedPoints = (webhook: Webhook, { records: { alert } }: LaneView): Point[] =>
  alert?.filterId === filterIdOf(webhook) ? (alert.points as Point[]) : [];

/** Adds points to a lane's notes. A point is dropped if it only repeats the state before it. */
export function notesWith(webhook: Webhook, lane: LaneView, added: Point[]): RecordChange {
  const points = [...notedPoints(webhook, lane), ...added]
    .map(({ id, at, tie, before, after, isAnnounced }) => ({
      id,
      at,
      tie,
      before,
      after,
      isAnnounced,
    }))
    .sort(byPosition)
    .filter(({ before, after }, index, all) => before !== after || all[index - 1]?.after !== after);
  return {
    name: 'alert',
    from: lane.records.alert,
    to: { filterId: filterIdOf(webhook), points: points.slice(-MAX_NOTED_POINTS) },
  };
}

/** Whether a delivery has events that can still be grouped, or dropped, by their net result. */
export const isUndecided = (
  webhook: Webhook,
  { canMerge, kind, eventType }: DeliveryView,
): boolean => canMerge && kind === eventPayload.kind && canEnterOrLeave(webhook, eventType);

/** `before` is undefined where the event itself does not show it. */
async function loadPoint(
  { source: { filter } }: Webhook,
  event: StoredEvent,
): Promise<Omit<LanePoint, 'before'> & { before?: boolean }> {
  const { id, at, tie } = event;
  if (isDelete(event)) return { id, at, tie, event, before: true, after: false };
  const withBody = { ...event, body: await event.loadBody() };
  const answer = filterEvaluator(withBody)(filter);
  // An event that its body does not decide is pending only because Jira said that it matches.
  const after = answer !== 'no';
  const before = { yes: true, no: false, same: after, unknown: undefined }[
    matchedBefore(withBody, filter)
  ];
  return { id, at, tie, event, before, after, needsJira: answer === 'unknown' };
}

/** Oldest first. */
export async function loadTimeline(
  host: Host,
  webhook: Webhook,
  { lane, cache }: Candidate,
): Promise<LanePoint[]> {
  const eventIds = lane.deliveries.flatMap((each) =>
    isUndecided(webhook, each) ? each.eventIds : [],
  );
  const events = await loadEvents(host, eventIds, cache);
  const waiting = await eachOf(events, 1, (event) => loadPoint(webhook, event));
  const noted = notedPoints(webhook, lane).filter(({ id }) => !eventIds.includes(id));
  // Jira's answer is about the present. So if the issue has entered or left since an event, that
  // answer does not make the event an entry.
  const lastMovement = noted.findLast(({ before, after }) => before !== after);
  for (const point of waiting)
    if (point.needsJira && lastMovement && byPosition(point, lastMovement) < 0) point.before = true;
  const timeline: LanePoint[] = [];
  for (const point of [...noted, ...waiting].sort(byPosition)) {
    const before =
      point.before ??
      timeline.at(-1)?.after ??
      (await matchedAtSave(host, webhook, lane.elementId));
    timeline.push({ ...point, before });
  }
  return timeline;
}

/**
 * A create, its edits and a delete wait in separate bursts. If one of those still holds an event
 * for this webhook that arrived by `arrivedBy`, this gives the time at which to look again.
 */
export async function findUnfinishedBurst(
  host: Host,
  webhook: Webhook,
  { lane, cache }: Candidate,
  arrivedBy: number,
): Promise<number | undefined> {
  const name = subscriptionOf(webhook).window;
  const isMissing = (event: StoredEvent): boolean =>
    event.receivedAt <= arrivedBy &&
    event.results[name]?.[webhook.id] !== undefined &&
    lane.wasEnqueued(event) === 'no';
  for (const row of await loadBurstRows(host, lane.entity)) {
    if (windowOf(row) !== name) continue;
    const events = await loadEvents(host, eventIdsOf(await loadWholeBurst(host, row)), cache);
    if (!events.some(isMissing)) continue;
    const now = host.clock.now();
    return dueAtOf(row) > now ? dueAtOf(row) : now + OVERDUE_BURST_CHECK_MS;
  }
  return undefined;
}
