import type { Arrival } from '../../support/world/network.ts';
import type { Entry, SentEvent } from '../activity.ts';
import type { Definition } from '../purposes.ts';
import type { Hook, Run } from '../run.ts';
import { overlaps, type Span } from '../context.ts';
import { type Check, rule } from './rule.ts';
import {
  byEntity,
  definitionsFor,
  definitionsOf,
  entityNamedBy,
  entityOf,
  eventsIn,
  idOf,
  ignores,
  INDEX_LAG_MS,
  isEntry,
  isDelete,
  isIdsOnly,
  isLeave,
  issueIdOf,
  logOf,
  nameOf,
  needsJira,
  projectOf,
  statesDuring,
  subscribes,
  wasEver,
  wasHidden,
} from './queries.ts';

const bareLeave = rule('obeysFilters/a leave notice or an excluded delete has no content');
const neededLeave = rule('obeysFilters/a leave notice follows a delivery');
const admittedState = rule('obeysFilters/the state has matched the filter');
const admittedEvent = rule('obeysFilters/each event passes the current filter');
const trueLeave = rule('noFalseNoMatch/a leave notice gives a true reason');
const trueNoMatch = rule('noFalseNoMatch/only an issue that did not match is logged as filtered');
const trueHidden = rule('noFalseNoMatch/only an issue that was hidden is logged as hidden');

function matchesFilter(
  run: Run,
  hook: Hook,
  definition: Definition,
  event: SentEvent,
  request: Arrival,
) {
  const { jql } = definition;
  if (!jql || event.matches.includes(jql)) return true;
  const isDecidedByBody = !needsJira(definition) && event.body.issue?.fields;
  // An issue that enters a mirror brings the comments and worklogs that it got while it was outside.
  if (isDecidedByBody && !(definition.mirror && isEntry(event))) return false;
  // A delete goes to a receiver that has the entity, whichever filter let it in.
  if (event.verb === 'deleted' && hook.isEdited) return true;
  // A comment's event has no `updated` time for the issue, so a stale answer from the index may be
  // used.
  const askedFrom = isEntry(event) ? event.at - INDEX_LAG_MS : event.at;
  const span = { from: event.verb === 'deleted' ? 0 : askedFrom, to: request.at };
  return wasEver(run, event.issueId, span, ({ matches }) => matches.includes(jql));
}

export const obeysFilters: Check = function* (run, hook) {
  for (const requests of byEntity(hook)) {
    for (const [index, request] of requests.entries()) {
      const { body } = request;
      const id = idOf(request);
      if (isLeave(request) || isIdsOnly(request)) {
        yield bareLeave(!body.issue?.fields && !body.comment?.body, `${id} has content`);
        // A worker that died before its request cannot know that the request was never made.
        if (run.plan.faultRate === 'none' && hook.messages.length === 0)
          yield neededLeave(index > 0, `${id} is about something that was never delivered`);
        continue;
      }
      const current = definitionsFor(run, hook, request);
      const updatedAt = Date.parse(body.issue?.fields?.updated);
      if (
        updatedAt &&
        !isDelete(request) &&
        !body.comment &&
        !body.worklog &&
        current.every(({ jql }) => jql)
      ) {
        const matched = wasEver(
          run,
          body.issue.id,
          { from: updatedAt, to: request.at },
          ({ matches }) => current.some(({ jql }) => matches.includes(jql!)),
        );
        yield admittedState(matched, `${id} shows a state that has never matched`);
      }
      const source = run.sent.find(
        ({ entity, at }) => entity === entityOf(request) && at === body.timestamp,
      );
      const events = eventsIn(run, request);
      for (const event of new Set([...events, ...(source ? [source] : [])])) {
        const admits = (definition: Definition) =>
          subscribes(definition, event) &&
          !(events.includes(event) && ignores(definition, event)) &&
          matchesFilter(run, hook, definition, event, request);
        yield admittedEvent(current.some(admits), `${id} shows ${nameOf(event)}`);
      }
    }
  }
};

/**
 * Jira answers alike for a deleted issue and a hidden one. So a hidden issue may be taken for deleted,
 * unless what the receiver was given explains why it is hidden: a security level, or its project.
 */
function lookedDeleted(run: Run, hook: Hook, notice: Arrival) {
  const { issue, timestamp } = notice.body;
  const span = { from: timestamp, to: notice.at };
  const given = hook.requests.findLast(
    (each) => each.at < notice.at && entityOf(each) === `issue ${issue.id}` && !isLeave(each),
  );
  const from = given?.body.timestamp ?? 0;
  const states = statesDuring(run, issue.id, { from: from + 10, to: notice.at });
  if (states.every(({ secured }) => secured)) return false;
  const hasMoved = new Set(states.map((state) => projectOf(state.issue))).size > 1;
  return hasMoved
    ? wasHidden(run, issue.id, span)
    : run.jiraFaults.some((fault) => fault.hidden?.has(issue.id) && overlaps(fault, span));
}

/** A notice or a log row may say "no match" only if Jira showed the issue and it did not match. */
export const noFalseNoMatch: Check = function* (run, hook) {
  const filters = definitionsOf(hook).flatMap(({ jql }) => jql ?? []);
  const failedToMatch = (issueId: string, span: Span) =>
    wasEver(
      run,
      issueId,
      span,
      ({ matches, deleted, archived }) =>
        !deleted && !archived && filters.some((jql) => !matches.includes(jql)),
    );
  for (const request of hook.requests.filter(isLeave)) {
    const { issue, timestamp, hookwell } = request.body;
    const span = { from: timestamp, to: request.at };
    // Leave notices merge, and so one may have the time of one cause and the name of another.
    const wasSecured = (from: number) =>
      wasEver(run, issue.id, { ...span, from }, ({ secured }) => secured);
    const entity = entityOf(request);
    const wasEntry = (wanted: (entry?: Entry) => unknown) =>
      !entity.startsWith('issue') &&
      wasEver(run, issue.id, span, ({ entries }) => Boolean(wanted(entries?.get(entity))));
    const reasons: Record<string, boolean> = {
      filter: failedToMatch(issue.id, span) || wasSecured(timestamp),
      restricted:
        (wasSecured(0) && (wasSecured(timestamp) || failedToMatch(issue.id, span))) ||
        wasEntry((entry) => entry?.isSecret),
      'not-found':
        wasEver(run, issue.id, span, ({ deleted, archived }) => deleted ?? archived) ||
        wasEntry((entry) => !entry) ||
        definitionsOf(hook, span).some(({ site }) => site !== run.site.name) ||
        lookedDeleted(run, hook, request),
    };
    yield trueLeave(
      reasons[hookwell.leftReason],
      `${idOf(request)} says that ${entity} left: ${hookwell.leftReason}`,
    );
  }
  for (const row of logOf(run, hook)) {
    const issueId = issueIdOf(run, entityNamedBy(row));
    const span = { from: 0, to: Date.parse(row.at) };
    if (row.code === 'filtered')
      yield trueNoMatch(failedToMatch(issueId, span), `Issue ${issueId} had always matched`);
    // Jira does not show a deleted comment either.
    const isCommentDeleted = run.commentVersions.some(
      ({ issueId: id, text, at }) => id === issueId && !text && at <= span.to,
    );
    if (row.code === 'hidden')
      yield trueHidden(
        isCommentDeleted || wasHidden(run, issueId, span),
        `Issue ${issueId} was never hidden`,
      );
  }
};
