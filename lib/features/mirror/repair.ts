// Repairs just the issues that one of Jira's changes concerns, such as those of a sprint that has
// closed. It compares and sends as a verification does, but it keeps no counts, and it leaves to a
// verification any removal that an admin might have to confirm.
import { type Endpoint, type LaneView, laneViewPages } from '../../delivery/index.ts';
import type { Job, JobRun } from '../../due/job.ts';
import {
  clearRequests,
  loadRequests,
  MAX_SUBJECTS,
  SEARCHED_NOUNS,
  type SearchedNoun,
  type Subject,
} from '../../events/repair-requests.ts';
import { describeConnection } from '../../jira/connection.ts';
import { JiraUnavailable } from '../../jira/errors.ts';
import type { Issue } from '../../jira/events/body.ts';
import { loadClausesHolding } from '../../jira/field-names.ts';
import {
  type Cursor,
  listIssueIds,
  patientJira,
  readIssues,
  readMatchesAmong,
} from '../../jira/reader.ts';
import { allConditions, idOf } from '../../jira/search.ts';
import { HOUR, MINUTE, SECOND } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import { randomId } from '../../platform/ids.ts';
import { mirroredNounsOf, type Webhook } from '../../webhooks/webhook.ts';
import { clearReadFailure, reportReadFailure } from '../reads/failures.ts';
import { loadBackfill } from './backfill.ts';
import { belongsInMirror, compareMatches, fieldsToCompare } from './differences.ts';
import {
  findExtra,
  isForeign,
  isRow,
  issueIdOf,
  loadIssueLanes,
  loadIssueLanesOf,
  projectKeyOf,
  removeExtra,
} from './extra.ts';
import { enqueueRepairs } from './history.ts';
import {
  BACKFILL_CHECK_MS,
  isStillCurrent,
  reopenEndpoint,
  RUN_MS,
  startRun,
  waitForRoom,
} from './runs.ts';
import type { Source } from './searched.ts';
import { loadVerification, newVerification } from './verify.ts';

// ---- The plan

/** The issues that have any of the values in any of the fields. */
interface Search {
  fields: string[];
  values: string[];
}

type Step =
  /** Compares the issues that the search and the filter both match. */
  | ({ kind: 'matches'; after?: Cursor } & Search)
  /** Asks about each row that the search matches, since the change may have taken it out of the filter. */
  | ({ kind: 'leavers'; after?: Cursor } & Search)
  | { kind: 'issues'; ids: string[] }
  /** Goes through the lanes, for the rows of issues and projects that no search lists. */
  | { kind: 'rows'; ids: string[]; projectKeys: string[]; after?: string };

/** One repair of all the subjects that were waiting. It may take several runs of the job. */
interface Pass {
  id: string;
  siteId: string;
  /** For each subject, how many passes have dealt with it before. */
  tries: Partial<Record<Subject, number>>;
  /** What is left to do. Absent until Jira has said which fields it has. */
  steps?: Step[];
}

type Later = Partial<Record<Subject, { at: number; tries: number }>>;

export interface RepairState {
  pass?: Pass;
  /** The subjects to look at again. */
  later?: Later;
  /** No pass starts before this time. */
  restUntil?: number;
  restMs?: number;
}

/** The rest after a pass doubles while requests keep coming, so that a flood starts few passes. */
const REST_MS = { least: MINUTE, most: 5 * MINUTE };
/** After a long pass, the rest is at least this many times as long as its last run. */
const REST_PER_WORK = 10;

/** The waits before an issue that could not be compared is tried again. After those, the daily verification has it. */
const RETRY_WAITS_MS = [MINUTE, 5 * MINUTE, 25 * MINUTE, 2 * HOUR];

/** Jira deletes, restores and re-indexes a project's issues in the background, so they are looked at twice. */
const PROJECT_AGAIN_MS = 15 * MINUTE;

/** The least time between the verifications that are started for the subject `all`. */
const VERIFICATION_GAP_MS = HOUR;

const FIELDS_SHOWING: Record<SearchedNoun, string[]> = {
  sprint: ['sprint'],
  project: ['project'],
  version: ['fixVersion', 'affectedVersion'],
  user: ['assignee', 'reporter', 'creator'],
  component: ['component'],
  issuetype: ['issuetype'],
  relative: ['id'],
  parent: ['parent'],
};

/** Custom fields can show these too. */
const PICKED_NOUNS: SearchedNoun[] = ['version', 'user'];

const subjectsIn = (record: Partial<Record<Subject, unknown>> = {}): Subject[] =>
  Object.keys(record) as Subject[];

const valuesOf = (subjects: Subject[], noun: string): string[] =>
  subjects.filter((each) => each.startsWith(`${noun} `)).map((each) => each.slice(noun.length + 1));

async function planSteps(host: Host, webhook: Webhook, subjects: Subject[]): Promise<Step[]> {
  const steps: Step[] = [];
  for (const noun of SEARCHED_NOUNS) {
    const values = valuesOf(subjects, noun);
    if (values.length === 0) continue;
    const fields = [...FIELDS_SHOWING[noun]];
    if (PICKED_NOUNS.includes(noun))
      fields.push(...(await loadClausesHolding(await patientJira(host, webhook), noun)));
    if (noun === 'user' && mirroredNounsOf(webhook).includes('worklog'))
      fields.push('worklogAuthor');
    steps.push({ kind: 'matches', fields, values });
    // Only a clause such as `sprint in openSprints()` depends on more than the issue's own fields.
    if (webhook.source.filter?.needsJira) steps.push({ kind: 'leavers', fields, values });
  }
  const ids = valuesOf(subjects, 'issue').filter((id) => /^\d+$/.test(id));
  if (ids.length > 0) steps.push({ kind: 'issues', ids });
  const projectKeys = valuesOf(subjects, 'gone-project');
  if (projectKeys.length > 0) steps.push({ kind: 'rows', ids: [], projectKeys });
  return steps;
}

const quoted = (value: string): string => (/^\d+$/.test(value) ? value : JSON.stringify(value));

const conditionOf = ({ fields, values }: Search): string =>
  fields.map((field) => `${field} in (${values.map(quoted).join(', ')})`).join(' OR ');

/**
 * Jira rejects a whole query for one field that it cannot search, or one object that the token may
 * not see. So a rejected search is split until that part stands alone, and is then dropped.
 */
function splitRejected(step: Step): Step[] {
  if (step.kind !== 'matches' && step.kind !== 'leavers') return [];
  const key = step.values.length > 1 ? 'values' : 'fields';
  const half = Math.ceil(step[key].length / 2);
  const halves = step[key].length > 1 ? [step[key].slice(0, half), step[key].slice(half)] : [];
  return halves.map((some) => ({ ...step, [key]: some, after: undefined }));
}

// ---- The steps

/** What one page of a step has done. */
interface Progress {
  /** The steps that take this one's place. */
  rest: Step[];
  /** The issues to look at again. */
  uncheckedIds: string[];
}

interface Work {
  host: Host;
  endpoint: Endpoint;
  source: Source;
}

/** The webhook was edited, or something erased, while Jira was answering. The page must be read again. */
class PageOutdated extends Error {}

async function freshEndpoint({ host, endpoint }: Work): Promise<Endpoint> {
  if (!(await isStillCurrent(host, endpoint))) throw new PageOutdated();
  return reopenEndpoint(host, endpoint);
}

/** Gives the ids of the issues that could not be compared. */
async function sendOutdated(work: Work, issues: Issue[]): Promise<string[]> {
  const { host, endpoint, source } = work;
  const { missing, stale, unchecked } = await compareMatches(host, endpoint.webhook, issues, {
    doubtsUnrecorded: true,
  });
  if (missing.length + stale.length > 0)
    await enqueueRepairs(host, await freshEndpoint(work), { missing, stale }, source);
  return unchecked.flatMap(({ event }) => event.issueIds);
}

/** Gives the ids of the issues whose rows may yet have to go. */
async function removeAmong(work: Work, lanes: LaneView[]): Promise<string[]> {
  const { host, endpoint, source } = work;
  const { webhook } = endpoint;
  const rows = lanes.filter((lane) => isRow(webhook, lane) && !isForeign(webhook, lane));
  if (rows.length === 0) return [];
  const { removals, unchecked } = await findExtra(host, endpoint, rows);
  // After an edit to the filter, its verification decides whether an admin must confirm the removals.
  const { status } = (await loadVerification(host, webhook.id)) ?? {};
  const isFilterInDoubt = status === 'running' || status === 'needs-confirmation';
  const { ready = [], held = [] } = Object.groupBy(removals, ({ isCertain, reason }) =>
    isCertain || (reason !== 'not-found' && !isFilterInDoubt) ? 'ready' : 'held',
  );
  if (ready.length > 0) await removeExtra(host, await freshEndpoint(work), ready, source);
  return [
    ...unchecked.flatMap((row) => issueIdOf(row) ?? []),
    ...held.map(({ id, entryOf }) => entryOf?.issueId ?? id),
  ];
}

async function* takeStep(work: Work, step: Step): AsyncGenerator<Progress> {
  const { host } = work;
  const { webhook } = work.endpoint;
  const filter = webhook.source.filter?.condition;
  const content = { fields: fieldsToCompare(webhook) };
  const lanesOf = async (ids: string[]): Promise<LaneView[]> => [
    ...(await loadIssueLanes(host, webhook, ids)).values(),
  ];
  switch (step.kind) {
    case 'matches': {
      const list = { condition: allConditions(filter, conditionOf(step)), after: step.after };
      for await (const { issues, next } of readIssues(host, webhook, list, content)) {
        const uncheckedIds = await sendOutdated(work, issues);
        yield { rest: next ? [{ ...step, after: next }] : [], uncheckedIds };
      }
      return;
    }
    case 'leavers': {
      const list = { condition: conditionOf(step), after: step.after };
      for await (const { ids, next } of listIssueIds(
        host,
        await patientJira(host, webhook),
        list,
      )) {
        const uncheckedIds = await removeAmong(work, await lanesOf(ids));
        yield { rest: next ? [{ ...step, after: next }] : [], uncheckedIds };
      }
      return;
    }
    case 'issues': {
      const among = { ids: step.ids, condition: filter };
      const matches = await readMatchesAmong(host, webhook, among, content);
      const wanted = matches.filter((issue) => belongsInMirror(webhook, issue));
      const ids = step.ids.filter((id) => !wanted.some((issue) => idOf(issue) === id));
      const lanes = await lanesOf(ids);
      await removeAmong(work, lanes);
      // A row that is not among the matches may only be missing from Jira's index as yet.
      const unlisted = lanes.filter((lane) => isRow(webhook, lane)).map((row) => row.elementId);
      const hasLists = ids.length > 0 && mirroredNounsOf(webhook).length > 0;
      return yield {
        rest: hasLists ? [{ kind: 'rows', ids, projectKeys: [] }] : [],
        uncheckedIds: [...(await sendOutdated(work, matches)), ...unlisted],
      };
    }
    case 'rows': {
      for await (const lanes of laneViewPages(host, webhook.id, step.after)) {
        const issues = await loadIssueLanesOf(
          host,
          webhook,
          step.projectKeys.length > 0 ? lanes.filter((lane) => isRow(webhook, lane)) : [],
        );
        const isConcerned = (lane: LaneView): boolean => {
          const id = issueIdOf(lane) ?? '';
          return (
            step.ids.includes(id) || step.projectKeys.includes(projectKeyOf(issues.get(id) ?? lane))
          );
        };
        const uncheckedIds = await removeAmong(work, lanes.filter(isConcerned));
        yield { rest: [{ ...step, after: lanes.at(-1)?.entity ?? step.after }], uncheckedIds };
      }
      yield { rest: [], uncheckedIds: [] };
    }
  }
}

// ---- The job

/** Adds subjects to look at again. Too many become one verification. */
function withLater(state: RepairState, added: Later): RepairState {
  const later = { ...state.later, ...added };
  if (subjectsIn(later).length <= MAX_SUBJECTS) return { ...state, later };
  const times = Object.values(later).map((each) => each?.at ?? 0);
  return { ...state, later: { all: { at: Math.max(...times), tries: 1 } } };
}

function retriesOf({ tries }: Pass, issueIds: string[], now: number): Later {
  const later: Later = {};
  for (const id of issueIds) {
    const before = tries[`issue ${id}`] ?? 0;
    const waitMs = RETRY_WAITS_MS[before];
    if (waitMs) later[`issue ${id}`] = { at: now + waitMs, tries: before + 1 };
  }
  return later;
}

/** Starts a verification, or gives the time at which to try that again. */
async function verifyAll(host: Host, webhook: Webhook): Promise<number | undefined> {
  const now = host.clock.now();
  const last = await loadVerification(host, webhook.id);
  const allowedAt = last?.trigger === 'event' ? last.startedAt + VERIFICATION_GAP_MS : 0;
  if (allowedAt > now) return allowedAt;
  // One that is running may have passed the issues that have changed, so another must follow it.
  const isStarted = await startRun(host, newVerification(host, webhook.id, 'event', last));
  return isStarted ? undefined : now + REST_MS.most;
}

/** Takes the subjects that are requested or due into a new pass, if there are any. */
async function beginPass(
  host: Host,
  webhook: Webhook,
  state: RepairState,
  requested: Subject[],
): Promise<RepairState> {
  const now = host.clock.now();
  const later = { ...state.later };
  const tries: Pass['tries'] = {};
  for (const subject of subjectsIn(later)) {
    if ((later[subject]?.at ?? 0) > now) continue;
    tries[subject] = later[subject]?.tries;
    delete later[subject];
  }
  for (const subject of requested) {
    tries[subject] = 0;
    if (/^(gone-)?project /.test(subject))
      later[subject] = { at: now + PROJECT_AGAIN_MS, tries: 1 };
  }
  if (subjectsIn(tries).length === 0) return { later };
  const verifyAt = 'all' in tries ? await verifyAll(host, webhook) : undefined;
  if (verifyAt) later.all = { at: verifyAt, tries: 1 };
  const pass = { id: randomId(host), siteId: webhook.siteId, tries };
  return { ...state, later, pass };
}

function endPass({ later, restMs = 0 }: RepairState, now: number, workedMs: number): RepairState {
  const nextRestMs = Math.min(Math.max(2 * restMs, REST_MS.least), REST_MS.most);
  return {
    later,
    restMs: nextRestMs,
    restUntil: now + Math.max(nextRestMs, workedMs * REST_PER_WORK),
  };
}

type Outcome = Awaited<ReturnType<Job<RepairState>>>;

/** Works on the pass until it ends, time runs out, the backlog is full, or Jira fails. */
async function continuePass(
  host: Host,
  endpoint: Endpoint,
  start: RepairState,
  pass: Pass,
): Promise<Outcome> {
  const { webhook, settings } = endpoint;
  const startedAt = host.clock.now();
  let state = start;
  let { steps } = pass;
  const pauseUntil = (nextAt: number): Outcome => ({
    state: { ...state, pass: { ...pass, steps } },
    nextAt,
  });
  // An edit may call for the same state of an issue to be sent again.
  const source: Source = { origin: `${pass.id} ${webhook.etag}`, repair: pass.id, byMirror: true };
  try {
    steps ??= await planSteps(host, webhook, subjectsIn(pass.tries));
    while (steps[0]) {
      const [step, ...others]: Step[] = steps;
      try {
        for await (const { rest, uncheckedIds } of takeStep({ host, endpoint, source }, step)) {
          const now = host.clock.now();
          steps = [...rest, ...others];
          state = withLater(state, retriesOf(pass, uncheckedIds, now));
          const roomAt = now > startedAt + RUN_MS ? now : await waitForRoom(host, endpoint);
          if (roomAt && steps.length > 0) return pauseUntil(roomAt);
        }
      } catch (error) {
        if (!(error instanceof JiraUnavailable && error.reason === 'query')) throw error;
        steps = [...splitRejected(step), ...others];
        if (host.clock.now() > startedAt + RUN_MS) return pauseUntil(host.clock.now());
      }
    }
  } catch (error) {
    if (error instanceof PageOutdated) return pauseUntil(host.clock.now());
    if (!(error instanceof JiraUnavailable)) throw error;
    await reportReadFailure(host, endpoint, 'repair', {
      cause: error.message,
      outcome: 'The repair will be tried again, from where it had got to.',
    });
    return pauseUntil(error.retryAt ?? host.clock.now() + settings.probeSeconds * SECOND);
  }
  await clearReadFailure(host, endpoint, 'repair');
  const ended = endPass(state, host.clock.now(), host.clock.now() - startedAt);
  return { state: ended, nextAt: ended.restUntil };
}

export async function runRepair(
  host: Host,
  endpoint: Endpoint,
  { state: saved = {}, checkpoint }: JobRun<RepairState>,
): Promise<Outcome> {
  const { webhook } = endpoint;
  const webhookId = webhook.id;
  const isConnected = (await describeConnection(host, webhook)) !== undefined;
  if (webhook.source.kind !== 'mirror' || !isConnected) {
    await clearReadFailure(host, endpoint, 'repair');
    return {};
  }
  const now = host.clock.now();
  if (!webhook.enabled) return { state: saved, nextAt: now + REST_MS.most };
  // A load goes first, since every issue that it has yet to send would look missing.
  if ((await loadBackfill(host, webhookId))?.status === 'running')
    return { state: saved, nextAt: now + BACKFILL_CHECK_MS };
  // A cursor from another Jira means nothing in this one, which is being loaded afresh.
  if (saved.pass?.siteId === webhook.siteId) return continuePass(host, endpoint, saved, saved.pass);
  if (now < (saved.restUntil ?? 0)) return { state: saved, nextAt: saved.restUntil };

  const requested = await loadRequests(host, webhookId);
  const state = await beginPass(host, webhook, saved, requested);
  if (!state.pass) {
    const times = Object.values(state.later ?? {}).map((each) => each?.at ?? now);
    return times.length > 0 ? { state, nextAt: Math.min(...times) } : {};
  }
  if (!(await checkpoint(state))) return {};
  await clearRequests(host, webhookId, requested);
  return continuePass(host, endpoint, state, state.pass);
}
