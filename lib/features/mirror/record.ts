// What backfills and verifications record about an entity, in its lane's item. This file does no I/O.
import {
  describeSkip,
  type Fact,
  hasCopyAt,
  type LaneView,
  LEAVE,
  type Receiver,
  type Records,
} from '../../delivery/index.ts';
import { typeNamed } from '../../jira/events/catalogue.ts';
import { isWanted } from '../../webhooks/filter.ts';
import type { Webhook } from '../../webhooks/webhook.ts';

/** The two kinds of event whose deliveries are counted. Each is named for its key in `EventMeta`. */
export type Counted = 'backfill' | 'repair';

/** What has become of such an event. */
type Progress =
  /** `earlierParts` are the events that carry the rest of a long history. */
  | { outcome: 'waiting'; eventId: string; earlierParts?: string[]; runId?: string }
  | { outcome: 'delivered' | 'failed' | 'skipped' };

export type MirrorRecord = {
  /** The newest `fields.updated` that has been dealt with, whether it was sent or skipped. */
  seenAt?: number;
  /** For a comment or a worklog, the id of its issue. */
  issueId?: string;
  /** For a mirror that keeps history. An issue `lacks` it if it entered by an update, or its history did not arrive. */
  history?: 'enqueued' | 'lacks';
  /** About the latest event that a backfill made, and the latest that a verification made. */
  backfill?: Progress;
  repair?: Progress;
};

export const mirrorRecordOf = ({ records }: Pick<LaneView, 'records'>): MirrorRecord =>
  records.mirror ?? {};

function seenAtAfter(seenAt: number | undefined, fact: Fact): number | undefined {
  if (fact.type !== 'enqueued') return seenAt;
  const times = fact.arrivals.map(({ event }) => event.updatedAt ?? 0);
  return Math.max(seenAt ?? 0, ...times) || undefined;
}

function issueIdIn(fact: Fact): string | undefined {
  const event = fact.type === 'enqueued' ? fact.arrivals.at(-1)?.event : undefined;
  const { noun } = typeNamed(event?.eventType ?? '');
  return noun === 'comment' || noun === 'worklog' ? event?.issueIds[0] : undefined;
}

/** A bucket is a log of changes, so a mirror there is given the past ones without being asked. */
export const mirrorsHistory = ({ source, destination }: Webhook): boolean =>
  source.kind === 'mirror' && destination.kind === 's3';

export const lacksHistory = (webhook: Webhook, lane: LaneView): boolean =>
  mirrorsHistory(webhook) && mirrorRecordOf(lane).history === 'lacks';

function historyAfter(
  { history: before, backfill }: MirrorRecord,
  fact: Fact,
  receiver: Receiver,
): MirrorRecord['history'] {
  const { outcome } = progressAfter('backfill', backfill, fact) ?? {};
  if (backfill?.outcome === 'waiting' && (outcome === 'failed' || outcome === 'skipped'))
    return before && 'lacks';
  if (fact.type === 'enqueued')
    return fact.arrivals.some(({ event }) => event.hasHistory) ? 'enqueued' : before;
  if (fact.type !== 'attempted' || fact.arrived === 'no') return before;
  // The issue's changes are not sent while it is out of the mirror, so it needs them if it returns.
  if (fact.delivery.kind === LEAVE) return undefined;
  const { noun, phase } = typeNamed(fact.delivery.eventType);
  const enters =
    noun === 'issue' && phase === 'change' && !hasCopyAt(receiver, fact.request.receiverNumber);
  return before ?? (enters ? 'lacks' : undefined);
}

function progressAfter(
  kind: Counted,
  before: Progress | undefined,
  fact: Fact,
): Progress | undefined {
  if (fact.type === 'enqueued') {
    const counted = fact.arrivals.filter(({ event }) => event[kind]);
    const arrival = counted.pop();
    if (!arrival) return before;
    const { event, result, leftReason } = arrival;
    const earlierParts = counted.length > 0 ? counted.map((each) => each.event.id) : undefined;
    return isWanted(result) || leftReason
      ? { outcome: 'waiting', eventId: event.id, earlierParts, runId: event.repair }
      : { outcome: 'skipped' };
  }
  const { eventIds } = fact.type === 'dropped' ? fact : fact.delivery;
  if (before?.outcome !== 'waiting') return before;
  // An earlier part decides the outcome only if it does not arrive.
  const hasArrived = fact.type === 'attempted' && fact.arrived === 'yes';
  const deciding = [before.eventId, ...((!hasArrived && before.earlierParts) || [])];
  if (!deciding.some((id) => eventIds.includes(id))) return before;
  switch (fact.type) {
    case 'attempted':
      return fact.isLast ? { outcome: fact.arrived === 'yes' ? 'delivered' : 'failed' } : before;
    case 'skipped':
      return {
        outcome: fact.code === 'expired' || describeSkip(fact.code).final ? 'failed' : 'skipped',
      };
    case 'dropped':
      return { outcome: 'skipped' };
  }
}

export function updateMirrorRecord(
  records: Records,
  fact: Fact,
  webhook: Webhook,
  receiver: Receiver,
): Records {
  const before = mirrorRecordOf({ records });
  const { seenAt, issueId, backfill, repair } = before;
  const mirror = {
    seenAt: seenAtAfter(seenAt, fact),
    issueId: issueIdIn(fact) ?? issueId,
    history: mirrorsHistory(webhook) ? historyAfter(before, fact, receiver) : undefined,
    backfill: progressAfter('backfill', backfill, fact),
    repair: progressAfter('repair', repair, fact),
  };
  return { ...records, mirror };
}
