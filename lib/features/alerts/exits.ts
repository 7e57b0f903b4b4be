// Amends a decision when an issue has left a filter in a way that the event's body does not show:
// Jira says that it no longer matches, or it has been secured.
import { type Decision, type DeliveryView, type LaneView, LEAVE } from '../../delivery/index.ts';
import { type EventCache, loadEvents } from '../../events/store.ts';
import { typeNamed } from '../../jira/events/catalogue.ts';
import { isOnSecuredIssue, loadEventRestrictions } from '../../payloads/visibility.ts';
import type { Host } from '../../platform/host.ts';
import { canEnterOrLeave } from '../../webhooks/filter.ts';
import { subscriptionOf, type Webhook } from '../../webhooks/webhook.ts';
import { recordStates } from './membership.ts';

interface Subject {
  lane: LaneView;
  delivery: DeliveryView;
  cache?: EventCache;
}

/** If Jira says that the issue does not match, records that, so that its next match is an entry. */
export function withExitRecorded(
  host: Host,
  webhook: Webhook,
  { lane, delivery }: Subject,
  decision: Decision,
): Decision {
  const isNoMatch = decision.type === 'skip' && decision.code === 'filtered';
  const keepsRecord =
    subscriptionOf(webhook).judgedBy === 'net-result' &&
    canEnterOrLeave(webhook, delivery.eventType);
  if (!isNoMatch || !keepsRecord) return decision;
  // Jira answered for the present, so the exit comes after the event, even if that was an entry.
  const { id, at, tie = 0 } = delivery.newest;
  const exit = {
    id: `after ${id}`,
    at,
    tie: tie + 1,
    receivedAt: host.clock.now(),
    wasIn: false,
    isIn: false,
  };
  return { ...decision, record: recordStates(webhook, lane, [exit]) };
}

/**
 * An edit can be skipped before its restriction is checked: its actor is ignored, it is not an
 * entry, or Jira hides the issue from the token. If the issue is now secured, the receiver must
 * still be told to drop it.
 */
export async function withLeaveNoticeIfSecured(
  host: Host,
  webhook: Webhook,
  { delivery, cache }: Subject,
  decision: Decision,
): Promise<Decision> {
  const { noun, phase } = typeNamed(delivery.eventType);
  const isEdit =
    noun === 'issue' && phase === 'change' && delivery.kind !== LEAVE && !delivery.replayId;
  if (decision.type !== 'skip' || !subscriptionOf(webhook).notifyOnLeave || !isEdit)
    return decision;
  if (decision.leftReason === 'restricted') return decision;
  if (webhook.privacy.includeRestricted || !delivery.followsCopy) return decision;
  const newest = (await loadEvents(host, delivery.eventIds, cache)).at(-1);
  if (!newest || !(decision.eventIds ?? delivery.eventIds).includes(newest.id)) return decision;
  const restrictions = await loadEventRestrictions(host, [newest]);
  const isSecured = restrictions.observations.some((seen) => isOnSecuredIssue(restrictions, seen));
  return isSecured ? { ...decision, leftReason: 'restricted' } : decision;
}
