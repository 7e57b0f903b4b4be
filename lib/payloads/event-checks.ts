// The first step in deciding what may leave: whether a burst's events may be sent at all, under the
// webhook's present team and filter, and the newest known restrictions.
import type {
  Candidate,
  Decision,
  DeliveryView,
  LeftReason,
  Permission,
  SkipCode,
} from '../delivery/index.ts';
import type { EventMeta } from '../events/event.ts';
import {
  hasMovedOut,
  isDeletedComment,
  issueEntity,
  loadRestrictions,
} from '../events/restrictions.ts';
import { loadEvents, type StoredEvent } from '../events/store.ts';
import { typeNamed } from '../jira/events/catalogue.ts';
import { filterEvaluator } from '../jira/jql/evaluate.ts';
import type { Answer } from '../jira/jql/predicate.ts';
import { explainRejection } from '../jira/jql/rejection.ts';
import { siteOf } from '../jira/site.ts';
import { eachOf } from '../platform/batches.ts';
import type { Host } from '../platform/host.ts';
import { evaluatorFor, type Match, teamEvaluator } from '../webhooks/filter.ts';
import { mirroredNounsOf, subscriptionOf, type Webhook } from '../webhooks/webhook.ts';
import type { Inputs } from './kinds.ts';
import { whyCreateIsOutdated, whyNoise } from './noise.ts';
import {
  answersSinceOf,
  type EventRestrictions,
  isOnSecuredIssue,
  loadEventRestrictions,
  type Observation,
  strictestOf,
  visibilityOf,
} from './visibility.ts';

/** Undefined means that the check passed. `ids-only` sends a delete with none of its content. */
type CheckResult = Decision | 'ids-only' | undefined;

export const isDelete = ({ eventType }: { eventType: string }): boolean =>
  typeNamed(eventType).phase === 'delete';

/** A receiver that has an entity must be told of its delete, even if no content may be sent. */
const mustSendDelete = ({ delivery, lane }: Candidate): boolean =>
  isDelete(delivery) && lane.receiver.has === 'copy';

export function wantsLeaveNotice(webhook: Webhook, { eventType, replayId }: DeliveryView): boolean {
  const { noun } = typeNamed(eventType);
  if (replayId || !subscriptionOf(webhook).notifyOnLeave) return false;
  return noun === 'issue' || mirroredNounsOf(webhook).some((each) => each === noun);
}

/** Skips some events. If the newest is among them, `leftReason` tells a mirror to drop the issue. */
function skipEvents(
  webhook: Webhook,
  { delivery, events }: Candidate,
  skipped: StoredEvent[],
  code: SkipCode,
  leftReason?: LeftReason,
): Decision & { type: 'skip' } {
  const sendsNotice =
    wantsLeaveNotice(webhook, delivery) && skipped.includes(events.at(-1) as StoredEvent);
  return {
    type: 'skip',
    code,
    eventIds: skipped.map(({ id }) => id),
    leftReason: sendsNotice ? leftReason : undefined,
  };
}

const issueIdsOf = (events: StoredEvent[]): string[] => [
  ...new Set(events.flatMap(({ issueIds }) => issueIds)),
];

/** Evaluates the webhook's present filter on each event, holding one body at a time. */
export const loadMatches = (webhook: Webhook, events: StoredEvent[]): Promise<Match[]> =>
  eachOf(events, 1, async (event) =>
    evaluatorFor({ ...event, body: await event.loadBody() }).match(webhook),
  );

/** What each event's own body says about whether it is for the webhook's team. */
export const loadTeamAnswers = (webhook: Webhook, events: StoredEvent[]): Promise<Answer[]> =>
  eachOf(events, 1, async (event) =>
    teamEvaluator({ ...event, body: await event.loadBody() })(webhook),
  );

/** Those of the events that are not the team's, or whose issue has since moved out of its projects. */
async function findOutsideTeam(
  host: Host,
  webhook: Webhook,
  events: StoredEvent[],
): Promise<StoredEvent[]> {
  const { projects } = webhook.privacy;
  if (!projects) return [];
  const answers = await loadTeamAnswers(webhook, events);
  const records = await loadRestrictions(host, webhook, issueIdsOf(events).map(issueEntity));
  const hasLeft = ({ issueIds, updatedAt, at }: StoredEvent): boolean =>
    issueIds.length > 0 &&
    issueIds.every((id) => hasMovedOut(records.get(issueEntity(id)), projects, updatedAt ?? at));
  return events.filter((event, index) => answers[index] === 'no' || hasLeft(event));
}

async function checkTeam(host: Host, webhook: Webhook, candidate: Candidate): Promise<CheckResult> {
  const { delivery, events } = candidate;
  const outside = await findOutsideTeam(host, webhook, events);
  if (!mustSendDelete(candidate))
    return outside.length > 0
      ? skipEvents(webhook, candidate, outside, 'outside-team', 'filter')
      : undefined;
  // A delete goes without Jira's word that it matches, so only its body can show that it is the team's.
  const needsProof = webhook.privacy.projects && delivery.filterVersion < webhook.filterVersion;
  const isUnproven = needsProof && (await loadTeamAnswers(webhook, events)).includes('unknown');
  return outside.length > 0 || isUnproven ? 'ids-only' : undefined;
}

/** Evaluates the filter only if its present version has not already admitted the events. */
async function checkFilter(
  host: Host,
  webhook: Webhook,
  candidate: Candidate,
): Promise<CheckResult> {
  const { delivery, events } = candidate;
  if (delivery.filterVersion >= webhook.filterVersion) return undefined;
  const matches = await loadMatches(webhook, events);
  const code = (
    [
      'not-subscribed',
      'outside-team',
      'filtered',
      'outside-team-then',
      'filtered-then',
      'ignored',
    ] as const
  ).find((each) => matches.includes(each));
  if (!code) {
    return matches.includes('unknown') && !mustSendDelete(candidate)
      ? { type: 'ask-jira', issueIds: issueIdsOf(events), at: host.clock.now() }
      : undefined;
  }
  if (code !== 'not-subscribed' && mustSendDelete(candidate)) return 'ids-only';
  const skipped = events.filter((_, index) => matches[index] === code);
  if (code !== 'filtered') return skipEvents(webhook, candidate, skipped, code);
  const newest = skipped.at(-1) as StoredEvent;
  const rejection =
    webhook.source.filter &&
    explainRejection(webhook.source.filter, { ...newest, body: await newest.loadBody() });
  return { ...skipEvents(webhook, candidate, skipped, code, 'filter'), rejection };
}

/** Whether this deletes an entity that was only ever withheld. To send it would reveal that it existed. */
function deletesWithheldEntity(
  { lane, delivery }: Candidate,
  { records }: EventRestrictions,
): boolean {
  if (!isDelete(delivery) || lane.receiver.has !== 'withheld') return false;
  if (typeNamed(delivery.eventType).noun !== 'issue') return true;
  // On Data Center, what was withheld from an issue's lane may have been only a comment on it.
  const { learnt, check } = records.get(issueEntity(lane.elementId)) ?? {};
  return learnt !== undefined || check?.result === 'restricted';
}

async function checkRestrictions(
  host: Host,
  webhook: Webhook,
  candidate: Candidate,
): Promise<CheckResult> {
  const { delivery, events } = candidate;
  if (webhook.privacy.includeRestricted) return undefined;
  const restrictions = await loadEventRestrictions(host, events, answersSinceOf(delivery));
  const visibilities = restrictions.observations.map((seen) => visibilityOf(restrictions, seen));
  const strictest = strictestOf(visibilities);
  if (strictest === 'open') {
    const securedThen = restrictions.observations.flatMap((seen) =>
      seen.wasSecured ? seen.event : [],
    );
    if (securedThen.length > 0)
      return mustSendDelete(candidate)
        ? 'ids-only'
        : skipEvents(webhook, candidate, securedThen, 'restricted-then');
    return deletesWithheldEntity(candidate, restrictions)
      ? { type: 'skip', code: 'restricted' }
      : undefined;
  }

  const issueIds = issueIdsOf(events);
  const isIssueGone = isDelete(delivery) && typeNamed(delivery.eventType).noun === 'issue';
  if (strictest === 'unknown' && issueIds.length > 0 && !isIssueGone) {
    const filterVersion = webhook.filterVersion;
    return { type: 'ask-jira', issueIds, filterVersion, at: host.clock.now() };
  }
  if (mustSendDelete(candidate)) return 'ids-only';
  const whyUnknown = isIssueGone ? 'never-delivered' : 'no-issue';
  const code = strictest === 'unknown' ? whyUnknown : strictest;
  const affected = events.filter((_, index) => visibilities[index] === strictest);
  // On Data Center an internal comment comes as an update of its issue, and the issue has not left.
  const isEntry = typeNamed(delivery.eventType).noun !== 'issue';
  const newest = restrictions.observations.at(-1) as Observation;
  const hasLeft = (code === 'restricted' && isEntry) || isOnSecuredIssue(restrictions, newest);
  const isDeleted =
    isEntry && isDeletedComment(restrictions.records.get(newest.commentOrWorklog?.entity ?? ''));
  const reason = isDeleted ? 'not-found' : 'restricted';
  return skipEvents(webhook, candidate, affected, code, hasLeft ? reason : undefined);
}

/** A late event is sent with a newer event's state. That state must pass the same checks. */
async function maySendState(
  host: Host,
  webhook: Webhook,
  { events, stateId, cache }: Candidate,
): Promise<boolean> {
  if (!stateId) return true;
  const [state] = await loadEvents(host, [stateId], cache);
  if (!state || (await findOutsideTeam(host, webhook, [state])).length > 0) return false;
  if ((state.filterVersions?.[webhook.id] ?? 0) < webhook.filterVersion) {
    const [ofState, ofEvent] = await eachOf([state, ...events.slice(-1)], 1, async (event) =>
      filterEvaluator({ ...event, body: await event.loadBody() })(webhook.source.filter),
    );
    // If the event's own body decided the filter, Jira has not been asked about any newer state.
    if (ofState === 'no' || (ofState === 'unknown' && ofEvent === 'yes')) return false;
  }
  if (webhook.privacy.includeRestricted) return true;
  const restrictions = await loadEventRestrictions(host, [state]);
  return restrictions.observations.every((seen) => visibilityOf(restrictions, seen) === 'open');
}

/** Gives permission to send the events, or a decision to skip them or to ask Jira first. */
export async function checkEvents(
  host: Host,
  webhook: Webhook,
  candidate: Candidate,
): Promise<Decision | Permission> {
  const { lane, delivery } = candidate;
  const result =
    (await checkTeam(host, webhook, candidate)) ??
    (await checkFilter(host, webhook, candidate)) ??
    (await checkRestrictions(host, webhook, candidate));
  if (result === 'ids-only') {
    const inputs: Inputs = { idsOnly: true, issueKey: lane.receiver.issueKey };
    return { type: 'send', filterVersion: delivery.filterVersion, inputs };
  }
  if (result) return result;
  const code = whyCreateIsOutdated(candidate) ?? (await whyNoise(host, webhook, candidate));
  if (code) return { type: 'skip', code };
  const filterVersion = webhook.filterVersion;
  if (await maySendState(host, webhook, candidate))
    return { type: 'send', filterVersion, stateId: candidate.stateId };
  // A delete must arrive, so it goes with its own older state.
  return isDelete(delivery)
    ? { type: 'send', filterVersion }
    : { type: 'skip', code: 'superseded' };
}

/**
 * Why the webhook's Jira may not be asked about these events. Undefined if they came from it.
 * A waiting delivery's webhook may be moved to another site, or its site connected to another Jira,
 * where the delivery's ids mean other things.
 */
export function whyFromOtherJira(
  webhook: Webhook,
  events: EventMeta[],
): Extract<SkipCode, 'other-site' | 'jira-replaced'> | undefined {
  const sites = events.map(siteOf);
  if (sites.some(({ site }) => site !== webhook.site)) return 'other-site';
  return sites.some(({ siteId }) => siteId !== webhook.siteId) ? 'jira-replaced' : undefined;
}
