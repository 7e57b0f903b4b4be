import type { Arrival } from '../../support/world/network.ts';
import type { CommentVersion } from '../activity.ts';
import type { Hook, Run } from '../run.ts';
import { overlaps } from '../context.ts';
import { type Check, rule } from './rule.ts';
import {
  decidedBy,
  definitionsFor,
  definitionsOf,
  entityOf,
  eventsIn,
  idOf,
  isIdsOnly,
  isLeave,
  issueIdOf,
  statesByIssue,
  wasEver,
  wasReceivedBefore,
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
const issueTakenBack = rule('takesBack/nothing of a secured issue is left in Slack');
const commentTakenBack = rule(
  'takesBack/nothing of a restricted or deleted comment is left in Slack',
);

/** Since when the issue has had a security level without a break, if it had one at that time. */
function securedSince({ issueStates }: Run, issueId: string, at: number) {
  const own = issueStates.filter(
    (state) => state.issueId === issueId && state.at <= at && !state.deleted,
  );
  return own[own.findLastIndex(({ secured }) => !secured) + 1]?.at ?? Infinity;
}

/** Whether the issue is secured at `at`, and a webhook that Hookwell had by `knownBy` showed that. */
const wasKnownSecured = (run: Run, issueId: string, at: number, knownBy = at) =>
  run.sent.some(
    (event) =>
      event.issueId === issueId &&
      event.body.issue?.fields?.security &&
      event.at >= securedSince(run, issueId, at) &&
      wasReceivedBefore(event, knownBy),
  );

function* checkSecurityLevel(run: Run, hook: Hook, request: Arrival, issueId: string) {
  if (!run.issueStates.some((state) => state.issueId === issueId && state.secured)) return;
  const id = idOf(request) ?? request.url;
  const since = securedSince(run, issueId, request.at);
  const showsLevel = (request.body.issues ?? [request.body.issue]).some(
    (issue: any) => issue?.id === issueId && issue.fields?.security,
  );
  yield knownLevel(
    !showsLevel && !wasKnownSecured(run, issueId, request.at, decidedBy(run, request)),
    `${id} shows issue ${issueId}, which was known to be secured`,
  );
  // Hookwell trusts Cloud's search to honour `reconcileIssues`, so skip the periods in which it did
  // not.
  const searchMisled = run.jiraFaults.some(
    (jiraFault) =>
      run.plan.deployment === 'cloud' &&
      jiraFault.reconciles === false &&
      overlaps(jiraFault, { from: since, to: request.at }),
  );
  if (searchMisled || !hook.requests.includes(request)) return;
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

function* checkComments(run: Run, request: Arrival) {
  const commentVersions = run.commentVersions.filter(({ at }) => at <= request.at);
  for (const version of commentVersions.filter(({ text }) => text)) {
    const shows = request.text.includes(version.text!);
    const since = commentVersions.filter(
      ({ commentId, at }) => commentId === version.commentId && at >= version.at,
    );
    const problem = `${idOf(request) ?? request.url} shows "${version.text}"`;
    // Jira is asked about a comment as it is now, so an internal version may be sent if the comment
    // was later made public.
    const wasMadePublic = since.some(({ isSecret }) => !isSecret);
    // Only a service desk has internal comments, so elsewhere one with no mark is an ordinary one.
    const wasOutsideDesk =
      version.isOnlyInternal &&
      wasEver(
        run,
        version.issueId,
        { from: version.at, to: request.at },
        ({ issue }) => issue && issue.fields.project.projectTypeKey !== 'service_desk',
      );
    const mayLookOpen = run.plan.deployment === 'datacenter' && (wasMadePublic || wasOutsideDesk);
    if (version.isSecret && !mayLookOpen) yield secretComment(!shows, problem);
    else if (since.some((each) => wasKnownSecret(run, each, decidedBy(run, request))))
      yield withdrawnComment(!shows, problem);
  }
}

/** The texts that only this issue has ever had: its summaries and its comments. */
export const textsOf = (run: Run, issueId: string): string[] => [
  ...run.issueStates.flatMap((state) =>
    state.issueId === issueId && state.issue ? state.issue.fields.summary : [],
  ),
  ...run.commentVersions.flatMap((each) => (each.issueId === issueId && each.text) || []),
];

/** The issues of which the request has any content. */
function issuesShownBy(run: Run, hook: Hook, request: Arrival) {
  const isAbout = (issueId: string) =>
    hook.requests.includes(request) &&
    issueIdOf(run, entityOf(request)) === issueId &&
    !isLeave(request) &&
    !isIdsOnly(request);
  return [...statesByIssue(run).keys()].filter(
    (id) => isAbout(id) || textsOf(run, id).some((text) => request.text.includes(text)),
  );
}

export const keepsSecrets: Check = function* (run, hook) {
  for (const request of hook.attempts) {
    if (!definitionsFor(run, hook, request).every(excludesRestricted)) continue;
    yield* checkComments(run, request);
    for (const issueId of issuesShownBy(run, hook, request))
      yield* checkSecurityLevel(run, hook, request, issueId);
  }
};

/** At the end, Slack shows nothing that Hookwell knows to be restricted, or a trouble says so. */
export const takesBack: Check = function* (run, hook) {
  if (!hook.slack || !definitionsOf(hook).every(excludesRestricted)) return;
  const readable = hook.slack.readable().join();
  const wasPosted = (text: string) => hook.attempts.some((call) => call.text.includes(text));
  const isReported = run.troubles.some(
    ({ id, code }) => id === hook.id && code === 'not-taken-back',
  );
  for (const issueId of statesByIssue(run).keys()) {
    const texts = wasKnownSecured(run, issueId, run.endedAt) ? textsOf(run, issueId) : [];
    for (const text of texts.filter(wasPosted))
      yield issueTakenBack(
        isReported || !readable.includes(text),
        `Slack still shows "${text}" of the secured issue ${issueId}`,
      );
  }
  for (const [, versions] of Map.groupBy(run.commentVersions, ({ commentId }) => commentId)) {
    if (!wasKnownSecret(run, versions.at(-1)!, run.endedAt)) continue;
    for (const text of versions.flatMap((version) => version.text ?? []).filter(wasPosted))
      yield commentTakenBack(isReported || !readable.includes(text), `Slack still shows "${text}"`);
  }
};
