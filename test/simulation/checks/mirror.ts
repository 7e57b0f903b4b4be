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
  decidedBy,
  definitionsOf,
  entityOf,
  excludesRestricted,
  hadSecrets,
  idOf,
  INDEX_LAG_MS,
  isChat,
  isDelete,
  isEntry,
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
const followsChanges = rule(
  'endsEqualToJira/a mirror follows a renamed sprint, user or project with no admin',
);
const archives = rule('endsEqualToJira/an archived issue leaves, and returns when it is restored');
const equalEntries = rule(
  "endsEqualToJira/a mirror that has been verified has Jira's comments and worklogs",
);
const lostDelete = rule('endsEqualToJira/an issue whose delete was lost is removed');
const hiddenRow = rule('endsEqualToJira/an issue that is only hidden from the token keeps its row');
const nothingToRepair = rule('endsEqualToJira/the last verification finds nothing to repair');
const saysClean = rule('cleanMeansEqual/a verification says clean only if it counts nothing');
const trulyClean = rule(
  "cleanMeansEqual/after a clean verification the receiver has Jira's content",
);
const entriesTrulyClean = rule(
  "cleanMeansEqual/after a clean verification the receiver has Jira's comments and worklogs",
);
const onlyChanged = rule(
  'sendsNoOldIssues/an issue that has not changed is sent only if asked for',
);

/**
 * The request that gave each row, by entity, at a receiver that stores each issue, comment and worklog,
 * and ignores a request with an older `sequence`.
 */
function rowsOf(accepted: Arrival[]) {
  const rows = new Map<string, Arrival>();
  const sequences = new Map<string, number>();
  for (const request of accepted.filter(({ body }) => body.hookwell?.elementId)) {
    const [entity, { sequence }] = [entityOf(request), request.body.hookwell];
    if (sequence <= (sequences.get(entity) ?? 0)) continue;
    sequences.set(entity, sequence);
    if (isLeave(request) || isDelete(request)) rows.delete(entity);
    else rows.set(entity, request);
  }
  return rows;
}

const issuesAmong = (rows: Map<string, Arrival>) =>
  [...rows].flatMap(([entity, { body }]) => (entity.startsWith('issue') ? body.issue : []));

/** The issues that such a receiver has, by id. */
export const copyOf = ({ accepted }: { accepted: Arrival[] }) =>
  new Map(issuesAmong(rowsOf(accepted)).map((issue) => [issue.id, issue]));

const EDITED_FIELDS = ['summary', 'description', 'priority', 'security'];
/** These also change with no edit to the issue. The last is its sprint. */
const ALL_FIELDS = [...EDITED_FIELDS, 'project', 'reporter', 'customfield_10020'];

function textOf(value: any): string {
  if (Array.isArray(value)) return value.map(({ name, state }) => `${name} ${state}`).join();
  return value?.displayName ?? value?.name ?? value ?? '-';
}

/** What a user would compare, of the fields that the webhook is sent. */
function contentOf(issue: any, { fields }: Definition, compared: string[]) {
  if (!issue) return 'nothing';
  const sent = compared.filter((field) => fields?.includes(field) ?? true);
  return `${issue.key} [${sent.map((field) => textOf(issue.fields?.[field])).join()}]`;
}

function entryContentOf({ body }: Arrival) {
  const { author, body: text, timeSpentSeconds } = body.comment ?? body.worklog;
  return `${author.displayName}: ${text ?? timeSpentSeconds}`;
}

type Result = [agrees: boolean, problem: string];

/** The rows that the webhook's destination had at a time, and how they compare with a state in Jira. */
function receiverAt(
  run: Run,
  hook: Hook,
  time: number,
  definition = definitionsOf(hook, { from: time, to: time }).at(-1)!,
) {
  const rows = rowsOf(
    hook.accepted.filter(
      (request) => landingOf(request) <= time && request.url === (definition.url ?? request.url),
    ),
  );
  const belongs = (state: IssueState) =>
    definition.site === run.site.name && admits(definition, state);
  const resultOf = (entity: string, held: string, wanted: string): Result => [
    held === wanted,
    `For ${entity} the receiver holds ${held}, and Jira ${wanted}`,
  ];

  function compare(state: IssueState, fields = ALL_FIELDS) {
    const entity = `issue ${state.issueId}`;
    const held = contentOf(rows.get(entity)?.body.issue, definition, fields);
    return resultOf(entity, held, contentOf(belongs(state) && state.issue, definition, fields));
  }

  function compareEntry(state: IssueState, entity: string) {
    const [row, entry] = [rows.get(entity), state.entries?.get(entity)];
    const isWanted = entry && belongs(state) && !(entry.isSecret && excludesRestricted(definition));
    return resultOf(
      entity,
      row ? entryContentOf(row) : 'nothing',
      isWanted ? entry.content : 'nothing',
    );
  }

  /** Every comment and worklog that the issue has ever had, if the webhook mirrors its kind. */
  function mirroredEntriesOf(issueId: string) {
    const all = run.sent.filter((event) => event.issueId === issueId && isEntry(event));
    const isMirrored = (entity: string) =>
      definition.mirror && definition.events?.includes(entity.split(' ')[0]);
    return [...new Set(all.map(({ entity }) => entity))].filter(isMirrored);
  }
  return { rows, compare, compareEntry, mirroredEntriesOf };
}

/** The issue's state at `to`, if it has been the same for long enough for a search at `from` to show. */
function steadyState(run: Run, issueId: string, from: number, to: number) {
  const states = statesDuring(run, issueId, { from: from - INDEX_LAG_MS, to });
  return states.length === 1 && states[0].at < from - INDEX_LAG_MS ? states[0] : undefined;
}

/** Nobody can tell that an issue was deleted if it was secured, and so may only be hidden. */
const mayOnlyBeHidden = (states: IssueState[]) => states.at(-1)!.deleted && states.at(-2)!.secured;

/** The same holds for a restricted comment. */
function entryMayOnlyBeHidden(states: IssueState[], entity: string) {
  const last = states.findLast(({ entries }) => entries?.has(entity))!;
  return last.entries!.get(entity)!.isSecret && !states.at(-1)!.entries?.has(entity);
}

/** A webhook that is no mirror is sent only events, so it has the issues whose last event came. */
function* checkLastEvents(run: Run, hook: Hook) {
  const { jql, notifyOnLeave, on, schedule } = hook.definition;
  const isSelective = jql !== undefined || excludesRestricted(hook.definition);
  if (hook.isEdited || hook.slack || on || schedule || (isSelective && !notifyOnLeave)) return;
  const { compare } = receiverAt(run, hook, run.endedAt);
  for (const issueId of statesByIssue(run).keys()) {
    const last = run.sent.findLast(({ entity }) => entity === `issue ${issueId}`);
    if (!last || !acceptanceOf(last) || wasDropped(run, hook, issueId)) continue;
    // On Data Center a comment comes as an update too, which is skipped if the comment is restricted.
    const mayBeWithheld = last.body.comment && hadSecrets(run, issueId, run.endedAt);
    if (mayBeWithheld && excludesRestricted(hook.definition)) continue;
    const couldAskJira =
      last.state.deleted ?? !wasHidden(run, issueId, { from: 0, to: run.settledAt });
    const wasDeletedUnseen = statesDuring(run, issueId, { from: last.at, to: Infinity }).some(
      (state) => (state.deleted ?? state.archived) && state !== last.state,
    );
    if ((couldAskJira || !isSelective) && !wasDeletedUnseen)
      yield followsEvents(...compare(last.state, EDITED_FIELDS));
  }
}

function* checkMirror(run: Run, hook: Hook) {
  const [settled, final] = [run.settledAt, run.endedAt].map((at) => receiverAt(run, hook, at));
  const wereReported = run.silentChanges.every(({ isReported }) => isReported);
  let mayBeHidden = 0;
  for (const [issueId, states] of statesByIssue(run)) {
    const state = states.findLast(({ at }) => at < run.settledAt)!;
    // Only a verification finds a lost delete, and what was dropped or could not be seen.
    const needsVerifying =
      wasDropped(run, hook, issueId) || wasHidden(run, issueId, { from: 0, to: run.settledAt - 1 });
    if (!needsVerifying && kept(hook, ['ignoreActors', 'watchFields', 'events', 'on', 'preset'])) {
      yield catchesUp(...settled.compare(state, EDITED_FIELDS));
      if (state.isSilent && wereReported && kept(hook, ['mirror']))
        yield followsChanges(...settled.compare(state));
    }

    const [last, entries] = [states.at(-1)!, final.mirroredEntriesOf(issueId)];
    if (mayOnlyBeHidden(states)) {
      mayBeHidden += 1 + entries.length;
      continue;
    }
    const wasDeletedUnseen = last.deleted && settled.rows.has(`issue ${issueId}`);
    const endsEqual = states.some(({ archived }) => archived) ? archives : equal;
    yield (wasDeletedUnseen ? lostDelete : endsEqual)(...final.compare(last));
    for (const entity of entries) {
      if (entryMayOnlyBeHidden(states, entity)) mayBeHidden += 1;
      else yield equalEntries(...final.compareEntry(last, entity));
    }
  }

  const hiding = run.jiraFaults.find(({ from }) => from >= run.settledAt)!;
  const whileHidden = receiverAt(run, hook, hiding.to);
  for (const issue of issuesAmong(settled.rows)) {
    const issueId = issue.id;
    const state = steadyState(run, issueId, run.settledAt, run.endedAt);
    const isKnownHidden =
      state?.issue?.key === issue.key &&
      settled.compare(state!, EDITED_FIELDS)[0] &&
      admits(presentDefinitionOf(hook), state!) &&
      (state!.secured || hiding.hiddenProjects!.has(projectOf(issue)!));
    if (isKnownHidden)
      yield hiddenRow(whileHidden.rows.has(`issue ${issueId}`), `Issue ${issueId} was removed`);
  }

  const last = run.verifications.findLast(({ webhookId }) => webhookId === hook.id);
  yield nothingToRepair(
    last &&
      last.view.hidden <= mayBeHidden &&
      isClean({ ...last, view: { ...last.view, hidden: 0 } }),
    `It gives ${JSON.stringify(last?.view)}`,
  );
}

export const endsEqualToJira: Check = (run, hook) =>
  presentDefinitionOf(hook).mirror ? checkMirror(run, hook) : checkLastEvents(run, hook);

/**
 * A run takes time. A row that stood still in Jira must be right when the run ends. One that changed
 * meanwhile must have been right at some moment of it.
 */
function* checkClean(run: Run, hook: Hook, { view }: Verification) {
  const span = { from: Date.parse(view.startedAt), to: Date.parse(view.finishedAt!) };
  // An edit starts the run again, so only one at its very end may not have been obeyed.
  const lastMoment = { from: decidedBy(run, { at: span.to } as Arrival), to: span.to };
  const definitions = definitionsOf(hook, lastMoment);
  const receiversAt = (times: number[]) =>
    times.flatMap((time) => definitions.map((each) => receiverAt(run, hook, time, each)));
  const landings = hook.accepted.map(landingOf).filter((at) => at > span.from && at < span.to);
  const [atTheEnd, throughout] = [receiversAt([span.to]), receiversAt([span.from, ...landings])];

  for (const issueId of statesByIssue(run).keys()) {
    const states = statesDuring(run, issueId, { ...span, from: span.from - INDEX_LAG_MS });
    const isSteady = steadyState(run, issueId, span.from, span.to) !== undefined;
    const receivers = isSteady ? atTheEnd : [...atTheEnd, ...throughout];
    // To the token, an issue does not exist before it is indexed, or while it is hidden.
    const wasAbsent =
      states[0]?.at >= span.from - INDEX_LAG_MS &&
      states[0] === statesByIssue(run).get(issueId)![0];
    if (wasAbsent || wasHidden(run, issueId, span))
      states.push({ issueId, at: span.to, matches: [], deleted: true });
    function anyOf(compare: (receiver: (typeof receivers)[number], state: IssueState) => Result) {
      const results = receivers.flatMap((receiver) =>
        states.map((state) => compare(receiver, state)),
      );
      return results.find(([agrees]) => agrees) ?? results[0];
    }
    if (states.length === 0) continue;
    yield trulyClean(...anyOf((receiver, state) => receiver.compare(state)));
    const entries = atTheEnd[0].mirroredEntriesOf(issueId);
    for (const entity of entries.filter((each) =>
      atTheEnd.at(-1)!.mirroredEntriesOf(issueId).includes(each),
    ))
      yield entriesTrulyClean(...anyOf((receiver, state) => receiver.compareEntry(state, entity)));
  }
}

export const cleanMeansEqual: Check = function* (run, hook) {
  // A chat message has none of Jira's structure, so no rows can be made from it.
  if (definitionsOf(hook).some(isChat)) return;
  for (const verification of run.verifications.filter(({ webhookId }) => webhookId === hook.id)) {
    const { view } = verification;
    yield saysClean(view.clean === isClean(verification), `It gives ${JSON.stringify(view)}`);
    if (isClean(verification)) yield* checkClean(run, hook, verification);
  }
};

export const sendsNoOldIssues: Check = function* (run, hook) {
  if (hook.definition.schedule) return;
  for (const [issueId, states] of statesByIssue(run)) {
    const changedAt =
      states.find(({ at, isSilent }) => at >= hook.savedAt && !isSilent)?.at ?? Infinity;
    const shows = (request: Arrival) =>
      hook.requests.includes(request)
        ? issueIdOf(run, entityOf(request)) === issueId
        : request.text.includes(states[0].issue.fields.summary);
    const early = hook.attempts.find((request) => request.at < changedAt && shows(request));
    if (!askedForOldIssues(run, hook, early?.at))
      yield onlyChanged(!early, `${early && idOf(early)} has the unchanged issue ${issueId}`);
  }
};
