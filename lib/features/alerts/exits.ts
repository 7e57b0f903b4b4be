// Amends a decision when an issue has left a filter in a way that the event's body does not show:
// Jira says that it no longer matches, or it has been secured.
import {
  type Decision,
  type DeliveryView,
  type LaneView,
  LEAVE,
  NOT_EVALUATED,
} from '../../delivery/index.ts';
import { type EventCache, loadEvents } from '../../events/store.ts';
import { ISSUE_UPDATED, typeNamed } from '../../jira/events/catalogue.ts';
import { loadMatches } from '../../payloads/event-checks.ts';
import { isOnSecuredIssue, loadKnowledge } from '../../payloads/visibility.ts';
import type { Host } from '../../platform/host.ts';
import { canEnterOrLeave } from '../../webhooks/filter.ts';
import { subscriptionOf, type Webhook } from '../../webhooks/webhook.ts';
import { isUndecided, notedPoints, notesWith } from './history.ts';
import { matchedAtSave } from './recorded-matches.ts';

interface Subject {
  lane: LaneView;
  delivery: DeliveryView;
  cache?: EventCache;
}

/** If Jira says that the issue no longer matches, records the exit, so that it can enter again. */
export async function withExitNoted(
  host: Host,
  webhook: Webhook,
  { lane, delivery }: Subject,
  decision: Decision,
): Promise<Decision> {
  const isNoMatch = decision.type === 'skip' && decision.code === 'filtered';
  if (
    !isNoMatch ||
    subscriptionOf(webhook).judgedBy === 'each-event' ||
    !canEnterOrLeave(webhook, delivery.eventType)
  )
    return decision;
  const wasInside =
    lane.deliveries.some((each) => isUndecided(webhook, each)) ||
    (notedPoints(webhook, lane).at(-1)?.after ??
      (await matchedAtSave(host, webhook, lane.elementId)));
  if (!wasInside) return decision;
  // Jira answered for the present, so the exit comes after the event, even if that was an entry.
  const { id, at, tie = 0 } = delivery.newest;
  const exit = { id: `after ${id}`, at, tie: tie + 1, before: true, after: false };
  return { ...decision, record: notesWith(webhook, lane, [exit]) };
}

/** Jira is asked about an ignored actor's edit only in case it was an exit. If it was not, it is skipped. */
export async function withIgnoredSkipped(
  host: Host,
  webhook: Webhook,
  { delivery, cache }: Subject,
  decision: Decision,
): Promise<Decision> {
  const isAdmitted = decision.type === 'admit' && delivery.filterVersion === NOT_EVALUATED;
  if (!isAdmitted || !subscriptionOf(webhook).ignoreActors || delivery.eventType !== ISSUE_UPDATED)
    return decision;
  const events = await loadEvents(host, delivery.eventIds, cache);
  const matches = await loadMatches(webhook, events);
  const eventIds = events.filter((_, index) => matches[index] === 'ignored').map(({ id }) => id);
  return eventIds.length > 0 ? { type: 'skip', code: 'ignored', eventIds } : decision;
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
  const knowledge = await loadKnowledge(host, [newest]);
  const isSecured = knowledge.observations.some((seen) => isOnSecuredIssue(knowledge, seen));
  return isSecured ? { ...decision, leftReason: 'restricted' } : decision;
}
