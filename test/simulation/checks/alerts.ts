import { MINUTE, SECOND } from '../../../lib/platform/clock.ts';
import type { Arrival } from '../../support/world/network.ts';
import type { SentEvent } from '../activity.ts';
import type { Definition } from '../purposes.ts';
import type { Hook, Run } from '../run.ts';
import { overlaps, presentDefinitionOf } from '../context.ts';
import { type Check, rule } from './rule.ts';
import {
  acceptanceOf,
  adminActionsOn,
  admits,
  carries,
  definitionsOf,
  entityOf,
  eventsIn,
  firstPostOf,
  idOf,
  isLeave,
  kept,
  nameOf,
  needsJira,
  statesByIssue,
  wasDropped,
  wasHidden,
  wasOutsideTeam,
  wasReceivedBefore,
} from './queries.ts';

const oneId = rule(
  'announcesEachEntry/an entry that outlasts its window has exactly one delivery id',
);
const oneIdOutOfOrder = rule(
  'announcesEachEntry/an entry whose events came out of order has one delivery id',
);
const oneIdAfterFaults = rule(
  'announcesEachEntry/an entry in a run with crashes has one delivery id',
);
const noRepeat = rule('announcesEachEntry/no entry has two delivery ids');
const briefEntry = rule('announcesEachEntry/an entry that is undone within its window has none');
const lastEntry = rule('announcesEachEntry/an issue that enters and stays is announced');
const onlyEntries = rule('announcesOnlyEntries/there are no more alerts than entries');
const noExit = rule('announcesOnlyEntries/nothing of an edit that left the filter is sent');
const waited = rule('announcesOnlyEntries/an escalation follows an entry that lasted its wait');

/** The keys that decide what an alert announces. */
const DECIDING: (keyof Definition)[] = [
  'site',
  'events',
  'on',
  'afterSeconds',
  'jql',
  'includeRestricted',
  'ignoreActors',
  'watchFields',
  'preset',
  'debounceSeconds',
  'maxWaitSeconds',
  'immediate',
];

/** How long a post that is not late takes to be stored. */
const ARRIVAL_MS = 200;

/**
 * One of an issue's events, and whether the issue was truly inside before it and after it. An issue
 * is inside if it matches the filter, and may be sent.
 */
interface Step {
  event: SentEvent;
  before: boolean;
  after: boolean;
}

const isEntry = ({ before, after }: Step) => !before && after;

/** The steps of an issue, with those whose webhooks were lost. */
function stepsOf(run: Run, definition: Definition, issueId: string): Step[] {
  const atStart = run.issueStates.find((state) => state.issueId === issueId && state.at === 0);
  let before = atStart !== undefined && admits(definition, atStart);
  return run.sent
    .filter(({ entity }) => entity === `issue ${issueId}`)
    .map((event) => {
      const step = { event, before, after: admits(definition, event.state) };
      before = step.after;
      return step;
    });
}

const isReceived = ({ event }: Step) => wasReceivedBefore(event, Infinity);

const alertsAbout = (hook: Hook, issueId: string) =>
  hook.requests.filter((each) => entityOf(each) === `issue ${issueId}` && !isLeave(each));

/**
 * Splits the steps wherever the issue was left alone for longer than the window. An edit that starts
 * and ends outside the filter does not concern the alert, so it holds no window open.
 */
function splitIntoBursts(allSteps: Step[], windowMs: number) {
  const steps = allSteps.filter(({ before, after }) => before || after);
  const bursts: Step[][] = [];
  for (const [index, step] of steps.entries()) {
    if (index === 0 || step.event.at - steps[index - 1].event.at > windowMs) bursts.push([]);
    bursts.at(-1)!.push(step);
  }
  return bursts;
}

/**
 * A stay is a period inside the filter. An issue that leaves and returns within one burst keeps its
 * stay.
 */
function groupIntoStays(bursts: Step[][]) {
  const stays: Step[][][] = [];
  for (const [index, burst] of bursts.entries()) {
    if (index === 0 || !burst[0].before) stays.push([]);
    stays.at(-1)!.push(burst);
  }
  return stays;
}

/**
 * Whether Hookwell evaluated the burst in one piece. A late event, a flush or the max wait can
 * split it.
 */
function wasSeenWhole(
  { plan: { settings }, adminActions, awsFaults }: Run,
  steps: Step[],
  burst: Step[],
) {
  const times = burst.map(({ event }) => event.at);
  const [from, to] = [times[0], times.at(-1)!];
  const windowMs = settings.debounceSeconds * SECOND;
  const cameInTime = ({ event }: Step) =>
    event.at > to ||
    (acceptanceOf(event)?.endedAt ?? Infinity) < Math.max(event.at, from) + ARRIVAL_MS;
  return (
    steps.every(cameInTime) &&
    times.slice(1).every((at, index) => at - times[index] < windowMs - ARRIVAL_MS) &&
    to - from < settings.maxWaitSeconds * SECOND - SECOND &&
    !adminActions.some(
      (action) => action.what === 'flush' && overlaps(action, { from, to: to + SECOND }),
    ) &&
    !awsFaults.some(({ at }) => at < to + windowMs)
  );
}

function* checkBursts(run: Run, hook: Hook, steps: Step[]) {
  const { debounceSeconds } = run.plan.settings;
  const idsOf = (some: Step[], requests = hook.requests) =>
    new Set(
      requests.filter((request) => some.some(({ event }) => carries(request, event))).map(idOf),
    );
  const accepted = hook.requests.filter((request) => hook.accepted.includes(request));
  const cameOutOfOrder = steps.some(
    ({ event }, index) => index > 0 && firstPostOf(event) < firstPostOf(steps[index - 1].event),
  );

  for (const bursts of groupIntoStays(splitIntoBursts(steps, debounceSeconds * SECOND))) {
    const [first] = bursts;
    const entries = bursts.flat().filter(isEntry);
    if (entries.length === 0) continue;
    // If an entry comes late, the edit that overtook it is announced in its place.
    const count = idsOf(bursts.flat()).size;
    const problem = `The stay from ${nameOf(first[0].event)} has ${count} delivery ids`;
    for (const entry of entries) yield noRepeat(idsOf([entry]).size <= 1, problem);
    const isSeenWhole = bursts.every(
      (burst) => !burst.some(isEntry) || wasSeenWhole(run, steps, burst),
    );
    if (first[0].before || !first.at(-1)!.after) {
      if (isSeenWhole) yield briefEntry(count === 0, problem);
      continue;
    }
    // Nothing is sent about an issue that is known to be deleted, secured or outside the team.
    const wasWithdrawn = steps.some(
      ({ event: { at, state, issueId } }) =>
        at > first[0].event.at &&
        (!admits({ ...hook.definition, jql: undefined }, state) ||
          wasOutsideTeam(run, hook, issueId, { from: at, to: at })),
    );
    const wasAccepted = idsOf(bursts.flat(), accepted).size > 0;
    const holds = (wasAccepted || wasWithdrawn) && count <= (isSeenWhole ? 1 : entries.length);
    yield oneId(holds, problem);
    if (cameOutOfOrder) yield oneIdOutOfOrder(holds, problem);
    if (run.world.invocations.some(({ death }) => death)) yield oneIdAfterFaults(holds, problem);
  }
}

/**
 * The entry since which the issue has been inside, if Hookwell was told enough to know it for one.
 * Whatever else was lost or edited, that entry must be announced.
 */
function lastingEntryOf(run: Run, hook: Hook, issueId: string) {
  const definition = presentDefinitionOf(hook);
  const steps = stepsOf(run, definition, issueId);
  const index = steps.findLastIndex(isEntry);
  if (index < 0 || !steps.at(-1)!.after || !isReceived(steps[index])) return undefined;
  const { event } = steps[index];
  const earlier = steps.slice(0, index);
  const since = { from: event.at - 2 * MINUTE, to: Infinity };
  if (!kept(hook, DECIDING, since) || definition.ignoreActors || definition.watchFields)
    return undefined;
  if (!earlier.some(({ before, after }) => before || after)) return event;
  // Jira evaluates the issue's present state, so it may be asked too late to see an exit.
  if (needsJira(definition) || !kept(hook, DECIDING)) return undefined;
  // To leave and return within one window is no entry.
  const last = earlier.at(-1)!;
  const windowMs = (definition.debounceSeconds ?? run.plan.settings.debounceSeconds) * SECOND;
  return isReceived(last) && event.at - last.event.at > windowMs ? event : undefined;
}

export const announcesEachEntry: Check = function* (run, hook) {
  const definition = presentDefinitionOf(hook);
  if (definition.on !== 'enter' || definition.preset || hook.slack) return;
  for (const issueId of statesByIssue(run).keys()) {
    if (wasDropped(run, hook, issueId)) continue;
    const entry = lastingEntryOf(run, hook, issueId);
    const couldAskJira = !wasHidden(run, issueId, { from: entry?.at ?? 0, to: run.settledAt });
    if (entry && (couldAskJira || !needsJira(definition)))
      yield lastEntry(
        alertsAbout(hook, issueId).some(
          (alert) => alert.at >= entry.at - ARRIVAL_MS && hook.accepted.includes(alert),
        ),
        `No alert followed ${nameOf(entry)}`,
      );

    // Entries can be counted exactly only where Hookwell had every event, and could evaluate it.
    const steps = stepsOf(run, definition, issueId);
    const isExact =
      !hook.isEdited &&
      !needsJira(definition) &&
      !definition.afterSeconds &&
      steps.every(isReceived) &&
      adminActionsOn(run, 'replay', hook, issueId).length === 0;
    if (isExact) yield* checkBursts(run, hook, steps);
  }
};

/** Whether the issue entered at least the wait before the alert, with no exit that Hookwell had in time. */
function hasLasted(steps: Step[], waitMs: number, alert: Arrival) {
  return steps.filter(isEntry).some(({ event: entry }) => {
    const dueAt = entry.at + waitMs;
    const isKnownExit = ({ event, after }: Step) =>
      !after && event.at > entry.at && wasReceivedBefore(event, dueAt - SECOND);
    return dueAt <= alert.at && !steps.some(isKnownExit);
  });
}

export const announcesOnlyEntries: Check = function* (run, hook) {
  const definitions = definitionsOf(hook);
  if (!definitions.every(({ on }) => on === 'enter')) return;
  const filters = Map.groupBy(definitions, (each) => `${each.jql} ${each.includeRestricted}`);
  for (const issueId of statesByIssue(run).keys()) {
    // An admin can replay any row of the log, even one that was skipped as no entry.
    if (adminActionsOn(run, 'replay', hook, issueId).length > 0) continue;
    // A repeat has an event that an earlier request had.
    const alerts = alertsAbout(hook, issueId).filter(
      (alert, index, all) =>
        !eventsIn(run, alert).some((event) => all.slice(0, index).some((e) => carries(e, event))) &&
        all.findIndex((each) => idOf(each) === idOf(alert)) === index,
    );
    const timelines = [...filters.values()].map(([each]) => stepsOf(run, each, issueId));
    const entries = timelines.flat().filter(isEntry).length;
    // Jira leaves an issue that the token cannot see out of the list of those that already match.
    const wasUnlisted = ([definition]: Definition[]) =>
      needsJira(definition) && wasHidden(run, issueId, { from: 0, to: alerts.at(-1)?.at ?? 0 });
    yield onlyEntries(
      alerts.length <= entries + [...filters.values()].filter(wasUnlisted).length,
      `Issue ${issueId} entered ${entries} times, and has ${alerts.length} alerts`,
    );

    // Jira evaluates the issue's present state, so it cannot say whether each earlier edit matched.
    if (!kept(hook, DECIDING) || needsJira(hook.definition)) continue;
    const [steps] = timelines;
    for (const { event } of steps.filter(({ before, after }) => before && !after)) {
      const leak = alertsAbout(hook, issueId).find(
        (request) => carries(request, event) || request.body.timestamp === event.at,
      );
      yield noExit(!leak, `${leak && idOf(leak)} shows ${nameOf(event)}`);
    }
    const waitMs = (hook.definition.afterSeconds ?? 0) * SECOND;
    for (const alert of waitMs > 0 ? alerts : [])
      yield waited(hasLasted(steps, waitMs, alert), `${idOf(alert)} about issue ${issueId}`);
  }
};
