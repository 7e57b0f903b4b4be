// Spaces a webhook's requests. Each request needs a slot, which is booked in the webhook's status.
// The backlog's worker books a whole round of slots. While the backlog is empty, a first attempt may
// book one slot for itself, which saves the delivery the writes and the timer of the backlog.
import { SECOND } from '../platform/clock.ts';
import type { Host } from '../platform/host.ts';
import type { Endpoint } from './plugins.ts';
import { type RateLimiter, updateStatus, updateStatusIf } from './status.ts';
import { isBacklogEmpty } from './store.ts';

/** Send slightly below the rate limit, because network jitter bunches requests at the receiver. */
const RATE_HEADROOM = 1.02;
/** Slow reads and writes can put a round's requests off by this much. */
const LATE_START_MS = 30 * SECOND;
/** A first attempt starts within this time of asking for its slot, or is left to the backlog. */
const SLOT_MS = SECOND / 4;

/** Zero for a webhook with no rate limit. */
export const gapMsOf = ({ webhook }: Endpoint): number =>
  (SECOND / (webhook.ratePerSecond ?? Infinity)) * RATE_HEADROOM;

// ---- A round of the backlog

/**
 * Books every slot up to `lastSlotAt` before any is used, so that a crash cannot break the limit.
 * False means that a first attempt has taken a slot since the status was read.
 */
export function bookRound(host: Host, endpoint: Endpoint, lastSlotAt: number): Promise<boolean> {
  const seen = endpoint.status.lastRequestAt;
  const booking: RateLimiter = { lastRequestAt: lastSlotAt + LATE_START_MS, isInRound: true };
  const isAsSeen =
    seen === undefined ? 'attribute_not_exists(#lastRequestAt)' : '#lastRequestAt = :seen';
  return updateStatusIf(host, endpoint, booking, {
    // The second part holds when the SDK repeats a write that has landed.
    condition: `${isAsSeen} OR #lastRequestAt = :lastRequestAt`,
    values: { seen },
  });
}

export const endRound = (host: Host, endpoint: Endpoint, lastRequestAt: number): Promise<void> =>
  updateStatus(host, endpoint, { lastRequestAt, isInRound: undefined });

// ---- A first attempt

/** Whether `takeSlot` is likely to succeed, and would put no waiting delivery off. */
export async function isSlotFree(host: Host, endpoint: Endpoint): Promise<boolean> {
  const { lastRequestAt = 0, isInRound } = endpoint.status;
  if (isInRound || lastRequestAt + gapMsOf(endpoint) > host.clock.now()) return false;
  return isBacklogEmpty(host, endpoint.webhook.id);
}

/** True means that one request may start, at once. */
export async function takeSlot(host: Host, endpoint: Endpoint): Promise<boolean> {
  const now = host.clock.now();
  const booking: RateLimiter = { lastRequestAt: now + SLOT_MS };
  const isBooked = await updateStatusIf(host, endpoint, booking, {
    condition:
      'attribute_not_exists(#isInRound) AND (attribute_not_exists(#lastRequestAt) OR #lastRequestAt <= :gapAgo)',
    values: { gapAgo: now - gapMsOf(endpoint) },
  });
  return isBooked && host.clock.now() <= now + SLOT_MS;
}
