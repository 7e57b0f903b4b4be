// Queries on a finished run that several checks share.
import { isDeepStrictEqual } from 'node:util';
import { MINUTE, SECOND } from '../../../lib/platform/clock.ts';
import type { Arrival } from '../../support/world/network.ts';
import type { SentEvent, IssueState } from '../activity.ts';
import type { AdminAction } from '../admin.ts';
import { type Definition, FILTERS } from '../purposes.ts';
import { SPARE_SITE } from '../editing.ts';
import type { Hook, Run } from '../run.ts';
import { asWritten } from '../teams.ts';
import { overlaps, type Span } from '../context.ts';

/** The longest that the stand-in Jira's index lags. */
export const INDEX_LAG_MS = 30 * SECOND;

// ---- Requests and events

/** A post to Slack has its delivery's id as metadata. Any other call to Slack has none. */
export const idOf = ({ headers, body }: Arrival): string =>
  headers['webhook-id'] ?? body.metadata?.event_payload?.delivery_id;
export const elementOf = ({ entity }: SentEvent) => entity.split(' ')[1];
export const isComment = ({ entity }: SentEvent) => entity.startsWith('comment');
/** Jira's event for a comment or a worklog does not have the whole issue. */
export const isEntry = ({ entity }: SentEvent) => !entity.startsWith('issue');
export const isLeave = ({ body }: Arrival): boolean => body.hookwell?.left === true;
/** The leave notice of a comment or a worklog looks like a delete, but is not final. */
export const isDelete = (request: Arrival): boolean =>
  request.body.webhookEvent?.endsWith('_deleted') && !isLeave(request);
export const isIdsOnly = (request: Arrival) =>
  isDelete(request) && request.body.hookwell.history.length === 0;
export const nameOf = ({ entity, verb, at }: SentEvent) => `${entity} ${verb} @${at}`;

export const entityNamedBy = ({ eventType, elementId }: { eventType: string; elementId: string }) =>
  `${/comment|worklog/.exec(eventType)?.[0] ?? 'issue'} ${elementId}`;

export const entityOf = ({ body }: Arrival) => entityNamedBy(body.hookwell);

export const issueIdOf = ({ sent }: Run, entity: string) =>
  sent.find((event) => event.entity === entity)?.issueId ?? entity.split(' ')[1];

/**
 * Whether the request includes the event. A history entry with no user comes from a search, not an
 * event.
 */
export function carries(request: Arrival, event: SentEvent): boolean {
  if (entityOf(request) !== event.entity) return false;
  if (isDelete(request)) return event.verb === 'deleted';
  const { history } = request.body.hookwell;
  return history.some(({ timestamp, user }: any) => user && timestamp === event.at);
}

/** When a receiver that accepted the request acted on it. */
export const landingOf = ({ at, answer }: Arrival) => at + (answer.afterMs ?? 0);

export const eventsIn = ({ sent }: Run, request: Arrival) =>
  sent.filter((event) => carries(request, event));

export const byEntity = ({ requests }: Hook) => Map.groupBy(requests, entityOf).values();

/** The first post of the event that Hookwell acknowledged as stored. */
export const acceptanceOf = ({ posts }: SentEvent) =>
  posts.find(({ outcome }) => outcome === 'queued' || outcome === 'duplicate');

/** Even a post that no webhook subscribes to tells Hookwell of an issue's state. */
export const wasReceivedBefore = ({ posts }: SentEvent, time: number) =>
  posts.some(({ outcome, endedAt }) => !outcome.startsWith('failed') && endedAt < time);

/** The earliest time at which Hookwell can have had the event, from a webhook or by catch-up. */
export const firstPostOf = ({ posts, recoverableAt = Infinity }: SentEvent) =>
  Math.min(recoverableAt, ...posts.map(({ at }) => at));

/**
 * Whether catch-up may have added an event to the entity's bursts during the span. No check knows
 * when it did, but an event that the receiver already had was added before.
 */
export const mayHaveRecovered = ({ sent }: Run, hook: Hook, entity: string, { from, to }: Span) =>
  sent.some(
    (event) =>
      event.entity === entity &&
      (event.recoverableAt ?? Infinity) <= to &&
      !hook.requests.some((request) => request.at < from && carries(request, event)),
  );

// ---- Definitions

export const needsJira = (definition: Definition) =>
  ![undefined, FILTERS.local].includes(asWritten(definition).jql);

export const subscribes = ({ events = [], on, site }: Definition, { entity, verb }: SentEvent) =>
  site !== SPARE_SITE &&
  events.includes(entity.split(' ')[0]) &&
  !(on === 'enter' && (verb === 'deleted' || entity.startsWith('comment')));

export const isChat = ({ preset, slack }: Definition) => Boolean(preset ?? slack);

/** A chat channel gets a comment once, and not as an update of its issue as well. */
export const isSecondCopy = (definition: Definition, event: SentEvent) =>
  isChat(definition) && !isComment(event) && event.body.comment;

export const excludesRestricted = ({ includeRestricted }: Definition) => !includeRestricted;

/** Whether a webhook with this definition may have an issue that is in this state. */
export const admits = (
  definition: Definition,
  { deleted, archived, matches, secured }: IssueState,
) =>
  !deleted &&
  !archived &&
  (!definition.jql || matches.includes(definition.jql)) &&
  !(secured && excludesRestricted(definition));

export const ignores = ({ ignoreActors }: Definition, { actor = '' }: SentEvent) =>
  ignoreActors?.includes(actor) ?? false;

/** The definitions that may have been in force at some moment of the span. By default, all. */
export const definitionsOf = ({ versions }: Hook, span: Span = { from: 0, to: Infinity }) =>
  versions
    .filter(({ from }, index) => overlaps({ from, to: versions[index + 1]?.to ?? Infinity }, span))
    .map(({ definition }) => definition);

/** A mirror's load or repair of a comment or a worklog looks just like the entry's own event. */
export const mayBeMirrored = (hook: Hook, event: SentEvent) =>
  isEntry(event) && definitionsOf(hook).some(({ mirror }) => mirror);

/** Whether a mirror can have had cause to load or repair the event's comment or worklog. */
export function mayBeRepaired(run: Run, hook: Hook, event: SentEvent) {
  if (!mayBeMirrored(hook, event)) return false;
  const { issueId, entity } = event;
  const since = { from: event.at - INDEX_LAG_MS, to: run.settledAt - 1 };
  const cameInTime = (each: SentEvent) =>
    (acceptanceOf(each)?.endedAt ?? Infinity) < each.at + SECOND;
  return (
    hook.isEdited ||
    !run.sent.filter((each) => each.entity === entity).every(cameInTime) ||
    hook.requests.some((each) => entityOf(each) === entity && each.body.hookwell.backfill) ||
    adminActionsOn(run, 'delete', hook, elementOf(event)).length > 0 ||
    logOf(run, hook, entity).some(({ final }) => final) ||
    (excludesRestricted(hook.definition) && hadSecrets(run, issueId, Infinity)) ||
    wasHidden(run, issueId, since) ||
    wasEver(run, issueId, since, (state) => !admits(hook.definition, state))
  );
}

/** Whether the webhook is sent every event that it subscribes to, as nothing filters or withholds one. */
export const takesEverything = ({ plan }: Run, { isEdited, definition }: Hook) =>
  !isEdited && !definition.jql && !(plan.troubles.restrictions && excludesRestricted(definition));

/** Whether these keys kept their values throughout the span. By default, throughout the run. */
export function kept(hook: Hook, keys: (keyof Definition)[], span?: Span) {
  const [first, ...others] = definitionsOf(hook, span);
  return others.every((each) => keys.every((key) => isDeepStrictEqual(each[key], first[key])));
}

/** Whether an admin had asked by then for the webhook to be sent issues that have not changed. */
export const askedForOldIssues = (run: Run, hook: Hook, to = Infinity) =>
  definitionsOf(hook, { from: 0, to }).some(({ mirror }) => mirror) ||
  [...adminActionsOn(run, 'backfill', hook), ...adminActionsOn(run, 'verify', hook)].some(
    ({ from }) => from <= to,
  );

/**
 * The request must obey every edit and restriction from before this time. Each fault can delay a
 * worker.
 */
export function decidedBy({ awsFaults }: Run, { at }: Arrival) {
  const faults = awsFaults.filter((fault) => fault.at <= at && fault.at > at - MINUTE);
  return at - SECOND - faults.length * 10 * SECOND;
}

/** The definitions of which a request must obey at least one. */
export const definitionsFor = (run: Run, hook: Hook, request: Arrival) =>
  definitionsOf(hook, { from: decidedBy(run, request), to: request.at });

// ---- Jira, the admin and the log

/** Each issue's real states in Jira, oldest first, by its id. */
export const statesByIssue = ({ issueStates }: Run) =>
  Map.groupBy(issueStates, ({ issueId }) => issueId);

/** The real states that the issue had at some moment of the span. */
export function statesDuring({ issueStates }: Run, issueId: string, span: Span) {
  const own = issueStates.filter((state) => state.issueId === issueId);
  // Jira stamps an edit a millisecond later if the one before it has the same time.
  const endOf = (index: number) => (own[index + 1]?.at ?? Infinity) + 5;
  return own.filter(({ at }, index) => overlaps({ from: at, to: endOf(index) }, span));
}

/** Whether the issue's real state satisfied `wanted` at any moment of the span. */
export const wasEver = (
  run: Run,
  issueId: string,
  span: Span,
  wanted: (state: IssueState) => boolean | undefined,
) => statesDuring(run, issueId, span).some(wanted);

export const projectOf = (issue: any): string | undefined => issue?.key.split('-')[0];

/** The changelog items of a body that move its issue to another project. */
export const movesOf = ({ changelog }: any): any[] =>
  (changelog?.items ?? []).filter(({ field }: any) => field === 'project');

/** Whether the issue was outside the projects of the webhook's team at any moment of the span. */
export const wasOutsideTeam = (run: Run, hook: Hook, issueId: string, span: Span) =>
  definitionsOf(hook, span).some(
    ({ bounds }) =>
      bounds &&
      wasEver(
        run,
        issueId,
        span,
        ({ issue }) => issue && !bounds.projects.includes(projectOf(issue)!),
      ),
  );

/** Whether the issue was deleted, archived or hidden from the token, at any moment of the span. */
export const wasHidden = (run: Run, issueId: string, span: Span) =>
  wasEver(run, issueId, span, ({ deleted, archived }) => deleted ?? archived) ||
  run.jiraFaults.some(
    ({ hidden, hiddenProjects, from, to }) =>
      overlaps({ from, to }, span) &&
      (hidden?.has(issueId) ||
        wasEver(run, issueId, { from: from - INDEX_LAG_MS, to }, ({ issue }) =>
          hiddenProjects?.has(projectOf(issue)!),
        )),
  );

/** If the body does not show the project, and Jira does not show the issue, nobody knows whose it is. */
export const mayBeOfNoTeam = (run: Run, hook: Hook, { body, issueId }: SentEvent, span: Span) =>
  hook.definition.team !== undefined && !body.issue && wasHidden(run, issueId, span);

/** Whether the issue, or any comment on it, had been restricted by then. */
export const hadSecrets = (run: Run, issueId: string, to: number) =>
  wasEver(run, issueId, { from: 0, to }, ({ secured }) => secured) ||
  run.commentVersions.some((each) => each.issueId === issueId && each.isSecret && each.at <= to);

export const adminActionsOn = (
  { adminActions }: Run,
  what: AdminAction['what'],
  hook: Hook,
  elementId?: string,
) =>
  adminActions.filter(
    (action) =>
      action.what === what &&
      (action.webhookId ?? hook.id) === hook.id &&
      (action.elementId ?? elementId) === elementId,
  );

export const logOf = ({ log }: Run, hook: Hook, entity?: string) =>
  log.filter((row) => row.webhookId === hook.id && (!entity || entityNamedBy(row) === entity));

/** Whether a delivery about the issue was given up, or deleted by an admin. */
export const wasDropped = (run: Run, hook: Hook, issueId: string) =>
  logOf(run, hook, `issue ${issueId}`).some(({ final }) => final) ||
  adminActionsOn(run, 'delete', hook, issueId).length > 0;
