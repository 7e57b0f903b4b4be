// What reconciliation and backfills record about an entity, in its lane's item. This file does no I/O.
import {
  describeSkip,
  type Fact,
  type LaneView,
  type Receiver,
  type Records,
} from '../../delivery/index.ts';
import { isWanted } from '../../webhooks/filter.ts';

export type BackfillOutcome = 'waiting' | 'delivered' | 'failed' | 'skipped';

export type MirrorRecord = {
  /** The newest `fields.updated` that has been dealt with, whether it was sent or skipped. */
  seenAt?: number;
  /** What has become of the latest event that a backfill made. */
  backfill?:
    { outcome: 'waiting'; eventId: string } | { outcome: Exclude<BackfillOutcome, 'waiting'> };
};

export const mirrorRecordOf = ({ records }: Pick<LaneView, 'records'>): MirrorRecord =>
  records.mirror ?? {};

function seenAtAfter(
  seenAt: number | undefined,
  fact: Fact,
  receiver: Receiver,
): number | undefined {
  if (fact.type === 'enqueued')
    return (
      Math.max(seenAt ?? 0, ...fact.arrivals.map(({ event }) => event.updatedAt ?? 0)) || undefined
    );
  if (fact.type !== 'skipped' || fact.code !== 'restricted' || fact.leftReason) return seenAt;
  // An edit is also skipped if only a comment in it is restricted. If it was the newest, its state is
  // still owed, and reconciliation can bring that without the comment.
  const { newest, eventIds } = fact.delivery;
  if (newest.searched || !eventIds.includes(newest.id)) return seenAt;
  return receiver.has === 'copy' ? receiver.accepted?.state.updatedAt : undefined;
}

function backfillAfter(backfill: MirrorRecord['backfill'], fact: Fact): MirrorRecord['backfill'] {
  if (fact.type === 'enqueued') {
    const arrival = fact.arrivals.findLast(({ event }) => event.backfill);
    if (!arrival) return backfill;
    return isWanted(arrival.result)
      ? { outcome: 'waiting', eventId: arrival.event.id }
      : { outcome: 'skipped' };
  }
  const { eventIds } = fact.type === 'dropped' ? fact : fact.delivery;
  if (backfill?.outcome !== 'waiting' || !eventIds.includes(backfill.eventId)) return backfill;
  switch (fact.type) {
    case 'attempted':
      return fact.isLast ? { outcome: fact.arrived === 'yes' ? 'delivered' : 'failed' } : backfill;
    case 'skipped':
      return {
        outcome: fact.code === 'expired' || describeSkip(fact.code).final ? 'failed' : 'skipped',
      };
    case 'dropped':
      return { outcome: 'skipped' };
  }
}

export function updateMirrorRecord(records: Records, fact: Fact, receiver: Receiver): Records {
  const { seenAt, backfill } = mirrorRecordOf({ records });
  const mirror = {
    seenAt: seenAtAfter(seenAt, fact, receiver),
    backfill: backfillAfter(backfill, fact),
  };
  return { ...records, mirror };
}
