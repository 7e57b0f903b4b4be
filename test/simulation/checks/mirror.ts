// What a receiver that stores issues holds, against what Jira holds.
import type { Arrival } from '../../support/world/network.ts';
import type { IssueState } from '../activity.ts';
import type { Definition } from '../purposes.ts';
import { presentDefinitionOf } from '../context.ts';
import type { Hook, Run } from '../run.ts';
import { isClean, type Verification } from '../verification.ts';
import { type Check, rule } from './rule.ts';
import {
  acceptanceOf,
  admits,
  askedForOldIssues,
  definitionsOf,
  entityOf,
  excludesRestricted,
  hadSecrets,
  idOf,
  INDEX_LAG_MS,
  isDelete,
  isLeave,
  issueIdOf,
  kept,
  landingOf,
  projectOf,
  statesByIssue,
  statesDuring,
  wasDropped,
  wasHidden,
} from './queries.ts';

const followsEvents = rule("endsEqualToJira/a receiver has the state of each issue's last event");
const catchesUp = rule('endsEqualToJira/a mirror catches up with no admin');
const equal = rule("endsEqualToJira/a mirror that has been verified has Jira's issues");
const lostDelete = rule('endsEqualToJira/an issue whose delete was lost is removed');
const hiddenRow = rule('endsEqualToJira/an issue that is only hidden from the token keeps its row');
const nothingToRepair = rule('endsEqualToJira/the last verification finds nothing to repair');
const trulyClean = rule(
  "cleanMeansEqual/after a clean verification the receiver has Jira's content",
);
const onlyChanged = rule(
  'sendsNoOldIssues/an issue that has not changed is sent only if asked for',
);

/** The keys that decide what a mirror must hold. */
const DECIDING: (keyof Definition)[] = [
  'site',
  'url',
  'mirror',
  'jql',
  'fields',
  'template',
  'includeRestricted',
];

/**
 * The request that gave each row, at a receiver that stores each issue and ignores a request with an
 * older `sequence`.
 */
function rowsOf(accepted: Arrival[]) {
  const rows = new Map<string, Arrival>();
  const sequences = new Map<string, number>();
  for (const request of accepted) {
    const { issue, hookwell } = request.body;
    if (!hookwell || hookwell.eventType.includes('comment')) continue;
    if (hookwell.sequence <= (sequences.get(issue.id) ?? 0)) continue;
    sequences.set(issue.id, hookwell.sequence);
    if (isLeave(request) || isDelete(request)) rows.delete(issue.id);
    else rows.set(issue.id, request);
  }
  return rows;
}

/** The issues that such a receiver has, by id. */
export const copyOf = ({ accepted }: { accepted: Arrival[] }) =>
  new Map([...rowsOf(accepted)].map(([id, { body }]) => [id, body.issue]));

/** What a user would compare, of the fields that the webhook is sent. */
function contentOf(issue: any, { fields }: Definition) {
  if (!issue) return 'nothing';
  const values = ['summary', 'description', 'priority', 'security']
    .filter((field) => fields?.includes(field) ?? true)
    .map((field) => issue.fields[field]?.name ?? issue.fields[field] ?? '-');
  return `${issue.key} [${values.join()}]`;
}

/** The webhook's definition at a time, and the rows that its destination then had. */
function receiverAt(hook: Hook, time: number) {
  const definition = definitionsOf(hook, { from: time, to: time }).at(-1)!;
  const rows = rowsOf(
    hook.accepted.filter(
      (request) => landingOf(request) <= time && request.url === (definition.url ?? request.url),
    ),
  );
  /** Whether the row agrees with the state, and what to say if it does not. */
  function compare(state: IssueState): [agrees: boolean, problem: string] {
    const row = rows.get(state.issueId);
    const held = contentOf(row?.body.issue, definition);
    const wanted = contentOf(admits(definition, state) && state.issue, definition);
    // A row from before the webhook was pointed elsewhere and back, or made a mirror, is its owner's.
    const isLeftOver =
      row &&
      wanted === 'nothing' &&
      !kept(hook, ['url', 'site', 'mirror'], { from: row.at, to: time });
    const problem = `For issue ${state.issueId} the receiver holds ${held}, and Jira ${wanted}`;
    return [held === wanted || Boolean(isLeftOver), problem];
  }
  return { rows, compare };
}

/** The issue's state at `to`, if it has been the same for long enough for a search at `from` to show. */
function steadyState(run: Run, issueId: string, from: number, to: number) {
  const states = statesDuring(run, issueId, { from: from - INDEX_LAG_MS, to });
  return states.length === 1 && states[0].at < from - INDEX_LAG_MS ? states[0] : undefined;
}

/** Nobody can tell that an issue was deleted if it was secured, and so may only be hidden. */
const mayOnlyBeHidden = (states: IssueState[]) => states.at(-1)!.deleted && states.at(-2)!.secured;

/** A webhook that is no mirror is sent only events, so it has the issues whose last event came. */
function* checkLastEvents(run: Run, hook: Hook) {
  const { jql, notifyOnLeave, on, schedule } = hook.definition;
  const isSelective = jql !== undefined || excludesRestricted(hook.definition);
  if (hook.isEdited || hook.slack || on || schedule || (isSelective && !notifyOnLeave)) return;
  const { compare } = receiverAt(hook, run.endedAt);
  for (const issueId of statesByIssue(run).keys()) {
    const last = run.sent.findLast(({ entity }) => entity === `issue ${issueId}`);
    if (!last || !acceptanceOf(last) || wasDropped(run, hook, issueId)) continue;
    // On Data Center a comment comes as an update too, which is skipped if the comment is restricted.
    const mayBeWithheld = last.body.comment && hadSecrets(run, issueId, run.endedAt);
    if (mayBeWithheld && excludesRestricted(hook.definition)) continue;
    const couldAskJira =
      last.state.deleted ?? !wasHidden(run, issueId, { from: 0, to: run.settledAt });
    const wasDeletedUnseen = statesDuring(run, issueId, { from: last.at, to: Infinity }).some(
      (state) => state.deleted && state !== last.state,
    );
    if ((couldAskJira || !isSelective) && !wasDeletedUnseen)
      yield followsEvents(...compare(last.state));
  }
}

function* checkMirror(run: Run, hook: Hook) {
  const [settled, final] = [receiverAt(hook, run.settledAt), receiverAt(hook, run.endedAt)];
  for (const [issueId, states] of statesByIssue(run)) {
    const state = states.findLast(({ at }) => at < run.settledAt)!;
    // Only a verification finds a lost delete, and what was dropped or could not be seen.
    const needsVerifying =
      wasDropped(run, hook, issueId) || wasHidden(run, issueId, { from: 0, to: run.settledAt - 1 });
    if (!needsVerifying && kept(hook, ['ignoreActors', 'watchFields', 'events', 'on', 'preset']))
      yield catchesUp(...settled.compare(state));

    if (mayOnlyBeHidden(states)) continue;
    const wasDeletedUnseen = states.at(-1)!.deleted && settled.rows.has(issueId);
    yield (wasDeletedUnseen ? lostDelete : equal)(...final.compare(states.at(-1)!));
  }

  const hiding = run.jiraFaults.find(({ from }) => from >= run.settledAt)!;
  const whileHidden = receiverAt(hook, hiding.to);
  for (const [issueId, { body }] of settled.rows) {
    const state = steadyState(run, issueId, run.settledAt, run.endedAt);
    const isKnownHidden =
      state?.issue?.key === body.issue.key &&
      settled.compare(state!)[0] &&
      admits(presentDefinitionOf(hook), state!) &&
      (state!.secured || hiding.hiddenProjects!.has(projectOf(body.issue)!));
    if (isKnownHidden)
      yield hiddenRow(whileHidden.rows.has(issueId), `Issue ${issueId} was removed`);
  }

  const last = run.verifications.findLast(({ webhookId }) => webhookId === hook.id);
  const mayBeHidden = [...statesByIssue(run).values()].filter(mayOnlyBeHidden).length;
  yield nothingToRepair(
    last &&
      last.view.hidden <= mayBeHidden &&
      isClean({ ...last, view: { ...last.view, hidden: 0 } }),
    `It gives ${JSON.stringify(last?.view)}`,
  );
}

export const endsEqualToJira: Check = (run, hook) =>
  presentDefinitionOf(hook).mirror ? checkMirror(run, hook) : checkLastEvents(run, hook);

function* checkClean(run: Run, hook: Hook, { view, readAt }: Verification) {
  const span = { from: Date.parse(view.startedAt), to: readAt };
  const [{ mirror, site }] = definitionsOf(hook, span);
  if (!mirror || site !== run.site.name || hook.slack || !kept(hook, DECIDING, span)) return;
  const { rows, compare } = receiverAt(hook, readAt);
  for (const issueId of statesByIssue(run).keys()) {
    const state = steadyState(run, issueId, span.from, span.to);
    // Hookwell cannot know of an issue that the token does not see, and that it has not sent.
    const isUnknowable = !rows.has(issueId) && wasHidden(run, issueId, span);
    if (state && !isUnknowable) yield trulyClean(...compare(state));
  }
}

export const cleanMeansEqual: Check = function* (run, hook) {
  for (const verification of run.verifications.filter(isClean))
    if (verification.webhookId === hook.id) yield* checkClean(run, hook, verification);
};

export const sendsNoOldIssues: Check = function* (run, hook) {
  if (hook.definition.schedule) return;
  for (const [issueId, states] of statesByIssue(run)) {
    const changedAt = states.find(({ at }) => at >= hook.savedAt)?.at ?? Infinity;
    const shows = (request: Arrival) =>
      hook.requests.includes(request)
        ? issueIdOf(run, entityOf(request)) === issueId
        : request.text.includes(states[0].issue.fields.summary);
    const early = hook.attempts.find((request) => request.at < changedAt && shows(request));
    if (!askedForOldIssues(run, hook, early?.at))
      yield onlyChanged(!early, `${early && idOf(early)} has the unchanged issue ${issueId}`);
  }
};
