// Evaluates a webhook's `events`, `jql`, `ignoreActors` and team against one event, from its body alone.
import type { Body } from '../jira/events/body.ts';
import { COMMENTED, ISSUE_UPDATED, typeNamed } from '../jira/events/catalogue.ts';
import { actorOf, isAboutAnIssue, type Named, subscriptionNames } from '../jira/events/naming.ts';
import { changesSince } from '../jira/changes-since.ts';
import { factsJustAfter, matchedBefore } from '../jira/jql/before.ts';
import { evaluate, factsOfEvent, filterEvaluator } from '../jira/jql/evaluate.ts';
import type { Answer } from '../jira/jql/predicate.ts';
import { isInProjects } from '../jira/jql/projects.ts';
import { isSecuredIssue, isCommentOnlyUpdate, showsOpenIssue } from '../jira/restriction.ts';
import { idAt } from '../platform/json.ts';
import { memoized } from '../platform/memoized.ts';
import { sendsTo, subscriptionOf, type Webhook } from './webhook.ts';

/**
 * Why an event goes to a webhook's lane.
 * - `yes`: it matches.
 * - `unknown`: only Jira can say whether it matches.
 * - `may-be-restricted`: it matches, but only Jira can say whether its issue has a security level.
 * - `left`: the issue does not match, so the receiver may need a leave notice.
 * - `exit`: it is not wanted, but it may have taken the issue out of the filter or secured it, or it
 *   is an ignored actor's entry into an alert. It can cancel other events or cause a leave notice. The filter is evaluated again before it
 *   could leave, so it is skipped.
 * - `seen`: it is sent nowhere, but a backfill or a verification must know that it was dealt with.
 */
export type FilterResult = 'yes' | 'unknown' | 'may-be-restricted' | 'left' | 'exit' | 'seen';

/** Whether the event itself may be sent. A lane takes events with other results for its own uses. */
export const isWanted = (result: FilterResult | undefined): boolean =>
  result === 'yes' || needsJira(result);

export const needsJira = (result: FilterResult | undefined): boolean =>
  result === 'unknown' || result === 'may-be-restricted';

/** What `events`, `jql`, `ignoreActors` and the webhook's team say about an event. */
export type Match =
  | 'yes'
  | 'unknown'
  | 'not-subscribed'
  | 'outside-team'
  | 'filtered'
  | 'ignored'
  /** A recovered event's issue matches now, but was outside when the event happened. */
  | 'outside-team-then'
  | 'filtered-then';

type Event = Pick<Named, 'eventType' | 'issueIds' | 'twin' | 'recovered' | 'team' | 'body'>;

export interface Evaluator {
  /** Whether the webhook's `events` names the event. */
  isSubscribed(webhook: Webhook): boolean;
  match(webhook: Webhook): Match;
  /** Undefined if the webhook's lane has no use for the event. */
  result(webhook: Webhook): FilterResult | undefined;
}

const takesAnyOf = (webhook: Webhook, names: string[]): boolean =>
  subscriptionOf(webhook).events.some((name) => names.includes(name));

/** Whether a webhook's `events` names this event. Without a body, any of the type's names counts. */
export const subscribesTo = (webhook: Webhook, eventType: string, body: Body = {}): boolean =>
  takesAnyOf(webhook, subscriptionNames({ eventType, body }));

/** Whether an event of this type can show an issue entering or leaving the webhook's filter. */
export function canEnterOrLeave({ source }: Webhook, eventType: string): boolean {
  const { noun, phase } = typeNamed(eventType);
  if (noun !== 'issue') return false;
  return (
    eventType === ISSUE_UPDATED ||
    phase === 'create' ||
    (phase === 'delete' && source.kind === 'entries')
  );
}

/**
 * Gives a function that says whether the event is for a webhook's team. `unknown` means that the body
 * has only the id of an issue, so Jira must say which project that is in.
 */
export function teamEvaluator(event: Event): (webhook: Webhook) => Answer {
  const { family } = typeNamed(event.eventType);
  const facts = factsOfEvent(event);
  return ({ team, privacy: { projects } }) => {
    if (event.team !== undefined && event.team !== team) return 'no';
    if (!projects) return 'yes';
    if (family === 'custom') return event.team === team ? 'yes' : 'no';
    if (family === 'hookwell') return idAt(event.body, 'data', 'team') === team ? 'yes' : 'no';
    const answer = isInProjects(projects, facts);
    return answer === 'unknown' && event.issueIds.length === 0 ? 'no' : answer;
  };
}

/** Reads the body once, however many webhooks are then evaluated. */
export function evaluatorFor(event: Event): Evaluator {
  const { body, eventType } = event;
  const { noun, phase } = typeNamed(eventType);
  const aboutAnIssue = isAboutAnIssue(event);
  const evaluateFilter = filterEvaluator(event);
  const isForTeam = teamEvaluator(event);
  const factsThen = changesSince(event).length > 0 ? factsJustAfter(event) : undefined;
  const actor = actorOf(body, eventType);
  const actorNames = ['accountId', 'key', 'name', 'emailAddress'].map((key) =>
    idAt(actor, key)?.toLowerCase(),
  );
  const isSecured = isSecuredIssue(body.issue);
  const isSecurityLevelUnknown = aboutAnIssue && !isSecured && !showsOpenIssue(body, event.twin);

  const names = subscriptionNames(event);
  const isSubscribed = (webhook: Webhook): boolean => takesAnyOf(webhook, names);
  const match = memoized(findMatch);

  function findMatch(webhook: Webhook): Match {
    const { filter, ignoreActors } = subscriptionOf(webhook);
    const { projects } = webhook.privacy;
    if (!isSubscribed(webhook)) return 'not-subscribed';
    // A webhook gets no events about itself. A receiver that refused its own `recovered` event
    // would otherwise fail and recover for ever.
    if (noun === 'hookwell:webhook' && idAt(body, 'elementId') === webhook.id)
      return 'not-subscribed';
    // The same holds for a queue whose consumer fails on the queue's own `recovered` event.
    const isAboutItsQueue =
      sendsTo(webhook, 'queue', idAt(body, 'elementId') ?? '') &&
      idAt(body, 'data', 'team') === webhook.team;
    if (eventType === 'hookwell:queue.recovered' && isAboutItsQueue) return 'not-subscribed';
    if (webhook.source.kind === 'entries') {
      if (phase === 'delete' || !canEnterOrLeave(webhook, eventType)) return 'not-subscribed';
    } else if (
      webhook.body.kind === 'preset' &&
      isCommentOnlyUpdate(body) &&
      subscribesTo(webhook, COMMENTED)
    ) {
      // A chat channel gets the comment as a message of its own.
      return 'not-subscribed';
    }
    if (isForTeam(webhook) === 'no') return 'outside-team';
    const answer = evaluateFilter(filter);
    if (answer === 'no') return 'filtered';
    if (factsThen && projects && isInProjects(projects, factsThen) === 'no')
      return 'outside-team-then';
    if (factsThen && filter && evaluate(filter.predicate, factsThen) === 'no')
      return 'filtered-then';
    return ignoreActors?.some((name) => actorNames.includes(name.toLowerCase()))
      ? 'ignored'
      : answer;
  }

  function isExit(webhook: Webhook, matched: Match): boolean {
    if (subscriptionOf(webhook).judgedBy === 'each-event' || !canEnterOrLeave(webhook, eventType))
      return false;
    if (phase === 'delete') return evaluateFilter(webhook.source.filter) !== 'no';
    return (
      ['filtered', 'filtered-then', 'outside-team', 'outside-team-then'].includes(matched) &&
      !['no', 'same'].includes(matchedBefore(event, webhook.source.filter))
    );
  }

  function result(webhook: Webhook): FilterResult | undefined {
    // One team's request must not even cause a leave notice for another.
    if (event.team !== undefined && event.team !== webhook.team) return undefined;
    const wantsLeaveNotice =
      subscriptionOf(webhook).notifyOnLeave && noun === 'issue' && phase !== 'create';
    const withholds = !webhook.privacy.includeRestricted;
    const matched = match(webhook);
    if (isExit(webhook, matched)) return 'exit';
    switch (matched) {
      case 'not-subscribed':
      case 'outside-team-then':
      case 'filtered-then':
        return undefined;
      case 'outside-team':
      case 'filtered':
        return wantsLeaveNotice ? 'left' : undefined;
      case 'ignored':
        // Whoever secured the issue, a mirror must drop it.
        if (wantsLeaveNotice && withholds && isSecured) return 'exit';
        // An ignored edit can still take the issue out of the filter, and only Jira can say if it did.
        if (
          webhook.source.kind === 'entries' &&
          eventType === ISSUE_UPDATED &&
          evaluateFilter(webhook.source.filter) === 'unknown'
        )
          return 'unknown';
        return undefined;
      case 'yes':
        return withholds && isSecurityLevelUnknown ? 'may-be-restricted' : 'yes';
      case 'unknown':
        return matched;
    }
  }

  return { isSubscribed, match, result };
}
