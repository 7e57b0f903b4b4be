import { SECOND } from '../../../lib/platform/clock.ts';
import type { SentEvent } from '../activity.ts';
import type { Hook, Run } from '../run.ts';
import { overlaps } from '../context.ts';
import { type Check, rule } from './rule.ts';
import {
  acceptanceOf,
  carries,
  entityOf,
  firstPostOf,
  idOf,
  nameOf,
  needsJira,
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
const onlyEntries = rule('announcesEachEntry/there are no more delivery ids than entries');
const noExit = rule('announcesEachEntry/nothing of an edit that left the filter is sent');

/** How long a post that is not late takes to be stored. */
const ARRIVAL_MS = 200;

/** One of an issue's events, and whether the issue truly matched before it and after it. */
interface Step {
  event: SentEvent;
  before: boolean;
  after: boolean;
}

const isEntry = ({ before, after }: Step) => !before && after;

function stepsOf({ issueStates }: Run, jql: string, events: SentEvent[]): Step[] {
  const atStart = issueStates.find(({ issueId, at }) => issueId === events[0].issueId && at === 0);
  let before = atStart?.matches.includes(jql) ?? false;
  return events.map((event) => {
    const step = { event, before, after: event.verb !== 'deleted' && event.matches.includes(jql) };
    before = step.after;
    return step;
  });
}

/** Splits the steps wherever the issue was left alone for longer than the window. */
function splitIntoBursts(steps: Step[], windowMs: number) {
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
  const cameOutOfOrder = steps.some(
    ({ event }, index) => index > 0 && firstPostOf(event) < firstPostOf(steps[index - 1].event),
  );
  const isDeleted = steps.at(-1)!.event.verb === 'deleted';

  for (const bursts of groupIntoStays(splitIntoBursts(steps, debounceSeconds * SECOND))) {
    const [first] = bursts;
    const entries = bursts.flat().filter(isEntry);
    if (entries.length === 0) continue;
    const count = idsOf(entries).size;
    const problem = `The stay from ${nameOf(first[0].event)} has ${count} delivery ids`;
    for (const entry of entries) yield noRepeat(idsOf([entry]).size <= 1, problem);
    const isSeenWhole = bursts.every(
      (burst) => !burst.some(isEntry) || wasSeenWhole(run, steps, burst),
    );
    if (first[0].before || !first.at(-1)!.after) {
      if (isSeenWhole) yield briefEntry(count === 0, problem);
      continue;
    }
    // Nothing is sent about an issue that is known to be deleted.
    if (isDeleted && count === 0) continue;
    const holds =
      idsOf(entries, hook.accepted).size > 0 && count <= (isSeenWhole ? 1 : entries.length);
    yield oneId(holds, problem);
    if (cameOutOfOrder) yield oneIdOutOfOrder(holds, problem);
    if (run.world.invocations.some(({ death }) => death)) yield oneIdAfterFaults(holds, problem);
  }
}

export const announcesEachEntry: Check = function* (run, hook) {
  const { on, jql } = hook.definition;
  if (on !== 'enter') return;
  const issueEvents = run.sent.filter(({ entity }) => entity.startsWith('issue'));
  for (const [entity, events] of Map.groupBy(issueEvents, (event) => event.entity)) {
    const steps = stepsOf(run, jql!, events);
    const requests = hook.requests.filter((request) => entityOf(request) === entity);
    const [ids, entries] = [new Set(requests.map(idOf)).size, steps.filter(isEntry).length];
    yield onlyEntries(ids <= entries, `${entity} entered ${entries} times, and has ${ids} ids`);
    // Jira evaluates the issue's current state, so it cannot say whether each earlier edit matched.
    if (needsJira(hook.definition)) continue;
    yield* checkBursts(run, hook, steps);
    for (const { event } of steps.filter(({ before, after }) => before && !after)) {
      const leak = requests.find(
        (request) => carries(request, event) || request.body.timestamp === event.at,
      );
      yield noExit(!leak, `${leak && idOf(leak)} shows ${nameOf(event)}`);
    }
  }
};
