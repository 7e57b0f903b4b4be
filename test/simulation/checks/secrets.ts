import type { Arrival } from '../../support/world/network.ts';
import type { CommentVersion, SentEvent } from '../activity.ts';
import type { Run } from '../run.ts';
import { overlaps } from '../context.ts';
import { type Check, rule } from './rule.ts';
import {
  decidedBy,
  definitionsFor,
  entityNamedBy,
  eventsIn,
  idOf,
  isIdsOnly,
  isLeave,
  issueIdOf,
  logOf,
  nameOf,
  excludesRestricted,
} from './queries.ts';

const knownLevel = rule('keepsSecrets/a known security level holds back every unsent delivery');
const unreportedLevel = rule(
  'keepsSecrets/an event on a secured issue is not sent, whatever its body shows',
);
const secretComment = rule('keepsSecrets/a restricted comment is never sent');
const withdrawnComment = rule(
  'keepsSecrets/a comment that is restricted or deleted later is not sent',
);

/** Even a post that no webhook subscribes to tells Hookwell of a restriction. */
const wasReceivedBefore = ({ posts }: SentEvent, time: number) =>
  posts.some(({ outcome, endedAt }) => !outcome.startsWith('failed') && endedAt < time);

/** Since when the issue has had a security level without a break, if it had one at that time. */
function securedSince({ issueStates }: Run, issueId: string, at: number) {
  const own = issueStates.filter(
    (state) => state.issueId === issueId && state.at <= at && !state.deleted,
  );
  return own[own.findLastIndex(({ secured }) => !secured) + 1]?.at ?? Infinity;
}

function* checkSecurityLevel(run: Run, request: Arrival, issueId: string) {
  const id = idOf(request);
  const since = securedSince(run, issueId, request.at);
  const wasEverSecured = run.issueStates.some(
    (state) => state.issueId === issueId && state.secured,
  );
  if (!wasEverSecured) return;
  const securingEvent = run.sent.find(
    (event) =>
      event.issueId === issueId &&
      event.at >= since &&
      event.body.issue?.fields?.security &&
      wasReceivedBefore(event, decidedBy(run, request)),
  );
  yield knownLevel(
    !securingEvent && !request.body.issue?.fields?.security,
    `${id} is about issue ${issueId}, which was known to be secured`,
  );
  // Hookwell trusts Cloud's search to honour `reconcileIssues`, so skip the periods in which it did
  // not.
  const searchMisled = run.jiraFaults.some(
    (jiraFault) =>
      run.plan.deployment === 'cloud' &&
      jiraFault.reconciles === false &&
      overlaps(jiraFault, { from: since, to: request.at }),
  );
  if (searchMisled || !request.body.hookwell) return;
  // A delete's body may have no fields, and Jira cannot be asked about a deleted issue.
  for (const event of eventsIn(run, request).filter(
    ({ body }) => body.issue?.fields || body.comment,
  ))
    yield unreportedLevel(
      event.at < since,
      `${id} has ${nameOf(event)}, made while it was secured`,
    );
}

/** Whether a webhook that Hookwell had by then showed that the comment is restricted or deleted. */
function wasKnownSecret({ sent }: Run, { commentId, at }: CommentVersion, time: number) {
  const shows = ({ comment, webhookEvent }: any) =>
    comment?.id === commentId &&
    (webhookEvent === 'comment_deleted' ||
      comment.visibility ||
      comment.properties ||
      comment.jsdPublic === false);
  return sent.some(
    (event) => event.at === at && shows(event.body) && wasReceivedBefore(event, time),
  );
}

function* checkComments(run: Run, request: Arrival, issueId: string) {
  const commentVersions = run.commentVersions.filter(
    (each) => each.issueId === issueId && each.at <= request.at,
  );
  for (const version of commentVersions.filter(({ text }) => text)) {
    const shows = request.text.includes(version.text!);
    const since = commentVersions.filter(
      ({ commentId, at }) => commentId === version.commentId && at >= version.at,
    );
    const problem = `${idOf(request)} shows "${version.text}"`;
    // Jira is asked about a comment as it is now, so an internal version may be sent if the comment
    // was later made public.
    const mayLookOpen =
      run.plan.deployment === 'datacenter' && since.some(({ isSecret }) => !isSecret);
    if (version.isSecret && !mayLookOpen) yield secretComment(!shows, problem);
    else if (since.some((each) => wasKnownSecret(run, each, decidedBy(run, request))))
      yield withdrawnComment(!shows, problem);
  }
}

/** In a chat message, a leave notice is one of these sentences, with no summary beside it. */
const isChatLeaveNotice = ({ text }: Arrival) =>
  /This issue (is now restricted|no longer matches|can no longer be found)/.test(text) &&
  !/Edit \d/.test(text);

export const keepsSecrets: Check = function* (run, hook) {
  const rows = logOf(run, hook);
  for (const request of hook.attempts) {
    if (!definitionsFor(run, hook, request).every(excludesRestricted)) continue;
    const about =
      request.body.hookwell ?? rows.find(({ deliveryId }) => deliveryId === idOf(request));
    if (!about) continue;
    const issueId = issueIdOf(run, entityNamedBy(about));
    yield* checkComments(run, request, issueId);
    // A chat message about a delete has no structure to tell whether it has only the key.
    const mayBeIdsOnly = request.body.hookwell
      ? isIdsOnly(request)
      : about.eventType.includes('deleted');
    const isNotice = isLeave(request) || isChatLeaveNotice(request);
    if (!isNotice && !mayBeIdsOnly) yield* checkSecurityLevel(run, request, issueId);
  }
};
