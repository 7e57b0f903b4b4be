import { isDeepStrictEqual } from 'node:util';
import type { Arrival } from '../../support/world/network.ts';
import { type Check, rule } from './rule.ts';
import {
  acceptanceOf,
  adminActionsOn,
  byEntity,
  carries,
  decidedBy,
  definitionsFor,
  definitionsOf,
  elementOf,
  entityOf,
  eventsIn,
  firstPostOf,
  isComment,
  hadSecrets,
  idOf,
  isIdsOnly,
  excludesRestricted,
  isDelete,
  isLeave,
  askedForOldIssues,
  kept,
  movesOf,
  mayBeRepaired,
  nameOf,
  wasOutsideTeam,
  takesEverything,
  wasEver,
} from './queries.ts';

const jirasOrder = rule("burstsFold/the history is in Jira's order");
const newestState = rule('burstsFold/a body has the newest state');
const netChanges = rule('burstsFold/a body has the net changes');
const oneAtATime = rule('neverBackInTime/one request about an entity is in flight at a time');
const sequenceRises = rule('neverBackInTime/the sequence rises');
const noOlderState = rule('neverBackInTime/no request has older state than one before it');
const staysDeleted = rule('neverBackInTime/no request undoes a delete');
const createFirst = rule('neverBackInTime/a create goes before the updates that waited with it');
const oneBody = rule('repeatsAreRecognisable/an id always has the same body');
const oneId = rule('repeatsAreRecognisable/an event that may have landed keeps its id');
const retryIgnored = rule("repeatsAreRecognisable/Jira's retry is not queued again");

const summaryItems = ({ changelog }: any): string[][] =>
  (changelog?.items ?? [])
    .filter(({ field }: any) => field === 'summary')
    .map((item: any) => [item.fromString, item.toString]);

/** Each edit gives a new summary, so the net changes are the unbroken runs of them. */
function runsOf(steps: string[][]) {
  const runs: string[][] = [];
  for (const [from, to] of steps) {
    if (runs.at(-1)?.[1] === from) runs.at(-1)![1] = to;
    else runs.push([from, to]);
  }
  return runs;
}

/** The issue, with only the ids of its relatives. `staysInItsTeam` checks what else a team is shown of them. */
function withBareRelatives(issue: any) {
  const { parent, issuelinks } = issue?.fields ?? {};
  const linked = issuelinks?.map((link: any) => (link.inwardIssue ?? link.outwardIssue).id);
  return { ...issue, fields: { ...issue?.fields, parent: parent?.id, issuelinks: linked } };
}

export const burstsFold: Check = function* (run, hook) {
  const isWhole = definitionsOf(hook).every((each) => !each.fields && !excludesRestricted(each));
  function shownOf(issue: any) {
    if (!isWhole) return issue?.fields?.summary;
    return hook.definition.team ? withBareRelatives(issue) : issue;
  }
  for (const request of hook.requests.filter((each) => !isLeave(each) && !isIdsOnly(each))) {
    const { body } = request;
    const events = eventsIn(run, request);
    if (!entityOf(request).startsWith('issue')) continue;
    // A state from a search has an entry in the history too, with no user.
    const mayHaveSearched = askedForOldIssues(run, hook, request.at);
    const history = body.hookwell.history
      .filter(({ user }: any) => user ?? !mayHaveSearched)
      .map(({ timestamp }: any) => timestamp);
    const stamps = events.map(({ at }) => at);
    yield jirasOrder(
      isDeepStrictEqual(history, stamps),
      `${idOf(request)} has the history ${history}, not ${stamps.join()}`,
    );
    const source = run.sent.find(
      ({ entity, at }) => entity === entityOf(request) && at === body.timestamp,
    );
    // A recovered event has the state in which the issue was read, and so may a late event after it.
    const hasRecovered = hook.requests.some(
      (each) =>
        each.at <= request.at &&
        entityOf(each) === entityOf(request) &&
        each.body.hookwell.recovered,
    );
    const isReadState =
      (hasRecovered || mayHaveSearched) &&
      wasEver(
        run,
        body.hookwell.elementId,
        { from: Math.max(0, ...history), to: request.at },
        ({ issue }) => issue?.fields.summary === body.issue?.fields?.summary,
      );
    yield newestState(
      isReadState ||
        (body.timestamp >= Math.max(...history) &&
          isDeepStrictEqual(shownOf(body.issue), shownOf(source?.body.issue))),
      `${idOf(request)} does not have the state of its newest event`,
    );
    // A create has no changelog, even if later edits are merged into it.
    if (events[0]?.verb === 'created') continue;
    const net = runsOf(events.flatMap((event) => summaryItems(event.body)));
    // A move into a team has no old values.
    const hasMovedIn = events
      .flatMap((event) => movesOf(event.body))
      .some(({ fromString }) =>
        definitionsFor(run, hook, request).some(
          ({ bounds }) => bounds?.projects.includes(fromString.split(' ')[0]) === false,
        ),
      );
    const allowed = hasMovedIn ? [net, net.map(([, to]) => [null, to])] : [net];
    yield netChanges(
      allowed.some((each) => isDeepStrictEqual(summaryItems(body), each)),
      `${idOf(request)} has the changes ${JSON.stringify(summaryItems(body))}`,
    );
  }
};

/** A leave notice has no state, only the time at which the issue left. */
const stateOf = (request: Arrival): number =>
  (entityOf(request).startsWith('issue') && Date.parse(request.body.issue?.fields?.updated)) ||
  request.body.timestamp;

/** A repair of a comment or a worklog is stamped when it is read, so two of them compare by their own edits. */
function hasNewerState(a: Arrival, b: Arrival): boolean {
  // A mirror dates the notice for an issue that has not changed a millisecond after its last state.
  if (isLeave(a)) return stateOf(a) - 1 > stateOf(b);
  const isOfEntry = !entityOf(a).startsWith('issue');
  const [editOfA, editOfB] = [a, b].map(({ body }) => (body.comment ?? body.worklog)?.updated);
  return isOfEntry && editOfA && editOfB
    ? Date.parse(editOfA) > Date.parse(editOfB)
    : stateOf(a) > stateOf(b);
}

/** One of these is tried ahead of a delivery that keeps being refused, which follows it if it fails. */
const isEnding = (request: Arrival): boolean => isDelete(request) || isLeave(request);

export const neverBackInTime: Check = function* (run, hook) {
  for (const requests of byEntity(hook)) {
    for (const [index, request] of requests.entries()) {
      const [id, last] = [idOf(request), requests[index - 1]];
      if (!last) continue;
      yield oneAtATime(
        request.at >= last.endedAt,
        `${id} was sent while ${idOf(last)} was in flight`,
      );
      // An exact repeat keeps its sequence, though a refused delete or leave notice came between.
      const repeated = requests
        .slice(0, index)
        .findLast((each) => !isEnding(each) || hook.accepted.includes(each));
      const previous = repeated && idOf(repeated) === id ? repeated : last;
      const step = request.body.hookwell.sequence - previous.body.hookwell.sequence;
      yield sequenceRises(
        id === idOf(previous) ? step === 0 : step > 0,
        `It went by ${step} from ${idOf(previous)} to ${id}`,
      );
      if (isDelete(request)) continue;

      // A script whose own call timed out has thrown, which is a refusal even if the call lands later.
      const wasAccepted = (earlier: Arrival) =>
        hook.accepted.includes(earlier) && !(hook.definition.script && earlier.timedOut);
      const before = requests.slice(0, index);
      const newer = before.find(
        (earlier) =>
          (wasAccepted(earlier) || !isEnding(earlier)) && hasNewerState(earlier, request),
      );
      yield noOlderState(!newer, `${id} has older state than ${newer && idOf(newer)}`);
      const deletion = before.find((earlier) => isDelete(earlier) && wasAccepted(earlier));
      if (!isLeave(request))
        yield staysDeleted(!deletion, `${id} undoes the delete in ${deletion && idOf(deletion)}`);
    }
    const [first] = requests.flatMap((request) => eventsIn(run, request));
    const create = run.sent.find(
      ({ entity, verb }) => entity === first?.entity && verb === 'created',
    );
    const isPlain = takesEverything(run, hook) && !askedForOldIssues(run, hook);
    const cameFirst =
      create &&
      !create.recoverableAt &&
      (acceptanceOf(create)?.endedAt ?? Infinity) < firstPostOf(first);
    const isUntouched =
      !run.adminActions.some(({ what }) => what === 'delete') && run.awsFaults.length === 0;
    if (isPlain && isUntouched && (create === first || cameFirst) && create && !isComment(create))
      yield createFirst(create === first, `${nameOf(first)} came before its create`);
  }
};

const authorOf = ({ body }: Arrival) => (body.comment ?? body.worklog)?.author?.displayName;

export const repeatsAreRecognisable: Check = function* (run, hook) {
  for (const [id, requests] of Map.groupBy(hook.attempts, idOf)) {
    // A post to Slack names its thread, which may have been started meanwhile.
    if (!hook.slack && requests.length > 1)
      yield oneBody(
        requests.every(({ text }) => text === requests[0].text),
        `${id} had two bodies`,
      );
  }
  // Data Center's two webhooks for a comment are two events, if they come far apart.
  const isSingle = ({ entity }: { entity: string }) =>
    run.plan.deployment === 'cloud' || entity.startsWith('issue');
  for (const event of run.sent.filter(isSingle)) {
    const requests = mayBeRepaired(run, hook, event)
      ? []
      : hook.requests.filter((each) => carries(each, event));
    const replays = adminActionsOn(run, 'replay', hook, elementOf(event));
    // The script throws if its own call times out, and so refuses the delivery.
    const mayHaveLanded = (each: Arrival) =>
      each.timedOut ? !hook.definition.script : hook.accepted.includes(each);
    const landed = requests.findIndex(mayHaveLanded);
    const again = requests.slice(landed + 1).find(
      (each) =>
        landed >= 0 &&
        idOf(each) !== idOf(requests[landed]) &&
        // A mirror sends a comment or a worklog again once its author has a new name.
        authorOf(each) === authorOf(requests[landed]),
    );
    const parentId = event.body.issue?.fields?.parent?.id;
    const isExcused = (at: number) =>
      wasOutsideTeam(run, hook, parentId, { from: event.at, to: at }) ||
      replays.some(({ from }) => from > event.at && from < at) ||
      definitionsOf(hook, { from: decidedBy(run, requests[landed]), to: at }).length > 1 ||
      (definitionsOf(hook).some(excludesRestricted) && hadSecrets(run, event.issueId, at));
    if (landed >= 0)
      yield oneId(
        !again || isExcused(again.at),
        `${nameOf(event)} came in ${idOf(requests[landed])} and again in ${again && idOf(again)}`,
      );
    const safeAt = acceptanceOf(event)?.endedAt ?? Infinity;
    const wasDeleted = adminActionsOn(run, 'delete', hook, elementOf(event)).length > 0;
    // A busy lane forgets its older events. A retry of one is then queued again, and dropped when
    // its row fires.
    const isBusy = run.sent.filter(({ entity }) => entity === event.entity).length > 8;
    // Data Center's update can carry a comment too. If no webhook took comments the first time,
    // and one does by the retry, the comment is new to Hookwell.
    const mayCarryNewComment = (to: number) =>
      run.sent.some(({ at, entity }) => at === event.at && entity.startsWith('comment')) &&
      run.hooks.some((each) => !kept(each, ['events', 'jql', 'site'], { from: event.at, to }));
    const retries = event.posts.filter(({ at }) => at > safeAt && !mayCarryNewComment(at));
    for (const { outcome } of wasDeleted || isBusy || event.recoverableAt ? [] : retries)
      yield retryIgnored(outcome !== 'queued', nameOf(event));
  }
};
