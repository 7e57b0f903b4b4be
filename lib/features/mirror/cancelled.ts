// Keeps back the old issues that were still waiting when a backfill was cancelled, or `mirror` turned off.
import type { Candidate, Decision } from '../../delivery/index.ts';
import { table } from '../../platform/aws/table.ts';
import { SECOND } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import type { Webhook } from '../../webhooks/webhook.ts';
import type { Backfill } from './backfill.ts';

/** A backfill looks for a cancel just before it stores each page, so an event this new needs no read. */
const JUST_CHECKED_MS = 5 * SECOND;

/**
 * A delivery is still sent if a live event has merged into it, or if it is a leave notice, a replay,
 * or the repeat of a request that may have landed.
 */
export async function skipCancelled(
  host: Host,
  webhook: Webhook,
  { delivery, events }: Candidate,
): Promise<Decision | undefined> {
  if (delivery.leftReason || delivery.replayId || delivery.unconfirmed) return undefined;
  const isMirror = webhook.source.kind === 'mirror';
  const asked = events.filter(({ byMirror }) => isMirror || !byMirror);
  const oldBefore = host.clock.now() - JUST_CHECKED_MS;
  if (asked.some(({ backfill, receivedAt }) => !backfill || receivedAt > oldBefore))
    return undefined;
  // Every function that sends is granted this record, but only in a batch read.
  const keys = asked.length > 0 ? [{ pk: 'backfill', sk: webhook.id }] : [];
  const [run] = await table<Backfill>(host, 'config').getMany(keys);
  const isCancelled = asked.every(({ backfill = '' }) => run?.cancelledIds?.includes(backfill));
  return isCancelled ? { type: 'skip', code: 'cancelled' } : undefined;
}
