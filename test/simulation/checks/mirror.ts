import type { Receiver } from '../../support/world/network.ts';
import type { SentEvent } from '../activity.ts';
import { HIDDEN_PROJECT } from '../verification.ts';
import { type Check, rule } from './rule.ts';
import {
  acceptanceOf,
  adminActionsOn,
  isDelete,
  isLeave,
  logOf,
  excludesRestricted,
} from './queries.ts';

const equal = rule("endsEqualToJira/a receiver that stores what it gets has Jira's issues");
const verified = rule('endsEqualToJira/the last verification ends as done');
const lostDelete = rule('endsEqualToJira/an issue whose delete was lost is removed');
const hiddenProject = rule('endsEqualToJira/a project that the token cannot browse keeps its rows');
const hiddenIssue = rule('endsEqualToJira/a secured issue that the token cannot see keeps its row');

/**
 * The issues that a receiver has if it stores each one, and ignores a request with an older
 * `sequence`.
 */
export function copyOf({ accepted }: Pick<Receiver, 'accepted'>) {
  const issues = new Map<string, any>();
  const sequences = new Map<string, number>();
  for (const request of accepted) {
    const { issue, hookwell } = request.body;
    if (hookwell.eventType.includes('comment')) continue;
    if (hookwell.sequence <= (sequences.get(issue.id) ?? 0)) continue;
    sequences.set(issue.id, hookwell.sequence);
    if (isLeave(request) || isDelete(request)) issues.delete(issue.id);
    else issues.set(issue.id, issue);
  }
  return issues;
}

const versionOf = (issue: any, withTime: boolean) =>
  issue
    ? `${issue.key} "${issue.fields.summary}" ${withTime ? issue.fields.updated : ''}`
    : 'nothing';

export const endsEqualToJira: Check = function* (run, hook) {
  const { jql, notifyOnLeave, reconcileSeconds } = hook.definition;
  const isGuarded = excludesRestricted(hook.definition);
  if (hook.edited || ((jql || isGuarded) && !notifyOnLeave)) return;
  const { jira } = run.site;
  const copy = copyOf(hook);
  const verification = reconcileSeconds ? run.verification : undefined;
  if (verification) yield verified(verification.status === 'done', `It is ${verification.status}`);
  const earlierCopy = copyOf({
    accepted: hook.accepted.filter(({ at }) => at < (verification?.at ?? 0)),
  });
  for (const id of new Set(run.issueStates.map(({ issueId }) => issueId))) {
    const events = run.sent.filter(({ entity }) => entity === `issue ${id}`);
    const last = events.at(-1);
    const cannotBeSent =
      logOf(run, hook, `issue ${id}`).some(({ final }) => final) ||
      adminActionsOn(run, 'delete', hook, id).length > 0 ||
      (jql && run.jiraFaults.some(({ hidden }) => hidden?.has(id)));
    const wasNeverReceived = !last || !acceptanceOf(last);
    if (!verification && (cannotBeSent || wasNeverReceived)) continue;

    const row = earlierCopy.get(id);
    // An event that was never sent, because its issue was deleted first, may have moved or secured
    // it.
    const isNewer = (event: SentEvent) =>
      acceptanceOf(event) && event.at > Date.parse(row.fields.updated);
    const known = row && (events.findLast(isNewer)?.body.issue ?? row);
    const isInHiddenProject = known?.key.startsWith(`${HIDDEN_PROJECT}-`);
    if (isInHiddenProject || known?.fields?.security) {
      const keeps = isInHiddenProject ? hiddenProject : hiddenIssue;
      yield keeps(copy.has(id), `Issue ${id} was removed`);
      // Nobody can tell that an issue was deleted if it would be hidden anyway.
      if (!jira.issue(id)) continue;
    }
    const matches = jql ? jira.matching(jql).includes(id) : jira.issue(id) !== undefined;
    const belongs = matches && !(isGuarded && jira.issue(id)?.fields?.security);
    // On Cloud a comment moves `updated` with no issue event.
    const isCommented = run.sent.findLast(({ issueId }) => issueId === id) !== last;
    const lastReported = isCommented && !reconcileSeconds ? last?.body.issue : jira.issue(id);
    // A restricted comment moves `updated` too, and nothing is sent for it.
    const [held, wanted] = [copy.get(id), belongs && lastReported].map((each) =>
      versionOf(each, !isGuarded),
    );
    const agrees = row && !jira.issue(id) ? lostDelete : equal;
    yield agrees(held === wanted, `For issue ${id} the receiver holds ${held}, and Jira ${wanted}`);
  }
};
