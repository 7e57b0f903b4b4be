// The job that carries out every erasure.
//
// An issue is found by following its ids. A person, an epic, and an issue of which no whole state is
// known need a scan of the whole store as well. Once an erasure is done, one more scan rechecks it. That
// finds what no id leads to, such as an event that has outlived its log row. Erasures share their scans.
import type { Plugins } from '../../delivery/index.ts';
import type { Job } from '../../due/job.ts';
import { LATE_ARRIVAL_MS, readActiveErasures, retireErasures } from '../../events/erasures.ts';
import { HOUR, MINUTE, SECOND } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import { messageOf } from '../../platform/problem.ts';
import { loadConfig } from '../../webhooks/config.ts';
import { loadPastAndPresentWebhooks } from '../../webhooks/history.ts';
import { SUMMARY_ELEMENT_ID } from '../alerts/summary.ts';
import { NeedsSeparating, scanBlobs, scanEvents, separateOldEvents } from './events.ts';
import { begin, eraseEntity, eraseNamesFromJira, findBursts, followName } from './follow.ts';
import { eraseFromBacklog, listBacklogs } from './lanes.ts';
import { eraseFromLog } from './log.ts';
import { eraseFromQueue, listQueues } from './messages.ts';
import { Pass } from './pass.ts';
import { type ErasureRecord, loadRecords, newRecord, saveRecord } from './record.ts';
import { awaitConsumers, scanRuns } from './runs.ts';
import { awaitSlack, scanSlack, takeBackIssue } from './slack.ts';
import { COPY_TASKS, type Next, type Task, type TaskOf } from './tasks.ts';

/** A run is short, since only the next one sees an erasure that was started meanwhile. */
const RUN_MS = 10 * SECOND;
const WAIT_MS = SECOND;
const GIVE_UP_AFTER_MS = 15 * MINUTE;
/** By this time, every request and script run that was in flight when an erasure ended has ended too. */
const RECHECK_AFTER_MS = MINUTE;
/** However many erasures there are, their rechecks read the store at most this often. */
const RECHECK_EVERY_MS = HOUR;

const HANDLERS: { [Type in Task['type']]: (pass: Pass, task: TaskOf<Type>) => Promise<Next> } = {
  begin,
  'find-bursts': findBursts,
  'follow-name': followName,
  'follow-entity': eraseEntity,
  'element-log': eraseFromLog,
  'take-back': takeBackIssue,
  'scan-events': scanEvents,
  'scan-blobs': scanBlobs,
  'scan-log': eraseFromLog,
  'scan-slack': scanSlack,
  'separate-old-events': separateOldEvents,
  backlogs: listBacklogs,
  backlog: eraseFromBacklog,
  queues: listQueues,
  queue: eraseFromQueue,
  'await-consumers': awaitConsumers,
  'scan-runs': scanRuns,
  'names-from-jira': eraseNamesFromJira,
  'await-slack': awaitSlack,
};

/** Does the first task. False if it must be tried again shortly. */
async function doTask(pass: Pass): Promise<boolean> {
  const task = pass.tasks[0] as Task;
  const handle = HANDLERS[task.type] as (pass: Pass, task: Task) => Promise<Next>;
  const next = await handle(pass, task).catch((error: unknown): Next => {
    if (!(error instanceof NeedsSeparating)) throw error;
    return [{ type: 'separate-old-events', step: 0 }, task];
  });
  if (next !== 'wait') pass.tasks.splice(0, 1, ...next);
  await pass.save();
  return next !== 'wait';
}

// ---- Following an issue's ids

/** Adds the next round of tasks, if there is one. A round that finds more names leads to another. */
async function planRound(pass: Pass, record: ErasureRecord): Promise<void> {
  const { subject, names, work } = record;
  if (subject !== 'issue') return;
  const { webhooksById } = await loadConfig(pass.host);
  for (const name of [...names, ...work.relatives]) pass.followName(name);
  if (work.tasks.length > 0) {
    work.tasks.unshift({ type: 'find-bursts' }, { type: 'backlogs' });
    return;
  }
  if (work.namesAtCopies === names.length) return;
  work.namesAtCopies = names.length;
  // Lists are logged under their webhook's id, and may have any issue. A deleted webhook may have been a schedule.
  const listIds = [...(await loadPastAndPresentWebhooks(pass.host)).keys()].filter(
    (id) => (webhooksById.get(id)?.source.kind ?? 'schedule') === 'schedule',
  );
  work.tasks.push(
    ...[...listIds, SUMMARY_ELEMENT_ID].map((elementId): Task => ({
      type: 'element-log',
      elementId,
    })),
    ...COPY_TASKS,
    { type: 'take-back' },
  );
}

const awaitsScan = ({ status, subject, names, work }: ErasureRecord): boolean =>
  status === 'running' &&
  work.tasks.length === 0 &&
  (subject === 'person' || work.needsScan === true || !work.hasSeenIssue) &&
  work.namesAtScan !== names.length;

async function finish(host: Host, record: ErasureRecord, error?: unknown): Promise<void> {
  if (record.status !== 'running') return;
  record.status = error ? 'failed' : 'done';
  record.error = error ? messageOf(error) : undefined;
  record.finishedAt = host.clock.now();
  record.work = { ...record.work, tasks: [], relatives: [], followed: [] };
  await saveRecord(host, record);
}

/** `idle` means that it has nothing to do until a scan has run, or ever. */
type Turn = 'worked' | 'waits' | 'idle';

async function takeTurn(pass: Pass, record: ErasureRecord): Promise<Turn> {
  const { host } = pass;
  const { work } = record;
  const { failingSince = host.clock.now() } = work;
  try {
    if (work.tasks.length === 0) await planRound(pass, record);
    if (work.tasks.length > 0) {
      work.failingSince = undefined;
      return (await doTask(pass)) ? 'worked' : 'waits';
    }
    if (!awaitsScan(record)) await finish(host, record);
    return 'idle';
  } catch (error) {
    work.failingSince = failingSince;
    if (host.clock.now() - failingSince > GIVE_UP_AFTER_MS) await finish(host, record, error);
    else await saveRecord(host, record);
    throw error;
  }
}

// ---- Scanning the whole store

interface Scan {
  startedAt: number;
  /** How many names each erasure had when the scan began, by the erasure's id. */
  nameCounts: Record<string, number>;
  tasks: Task[];
  failingSince?: number;
}

interface State {
  scan?: Scan;
  lastRecheckAt?: number;
}

function newScan(records: ErasureRecord[], now: number): Scan {
  return {
    startedAt: now,
    nameCounts: Object.fromEntries(records.map(({ id, names }) => [id, names.length])),
    tasks: [
      { type: 'scan-events' },
      { type: 'scan-blobs' },
      { type: 'backlogs' },
      { type: 'scan-log' },
      ...COPY_TASKS,
      { type: 'scan-slack' },
    ],
  };
}

/** When the next scan is needed. */
function nextScanAt(records: ErasureRecord[], { lastRecheckAt = -Infinity }: State): number {
  const times = records.map((record) => {
    const { finishedAt = Infinity, recheckedAt } = record;
    if (awaitsScan(record)) return 0;
    return recheckedAt
      ? Infinity
      : Math.max(finishedAt + RECHECK_AFTER_MS, lastRecheckAt + RECHECK_EVERY_MS);
  });
  return Math.min(...times);
}

/** An erasure that has learnt another name during the scan needs a further one. */
async function endScan(host: Host, records: ErasureRecord[], scan: Scan): Promise<void> {
  for (const record of records.filter(({ id, names }) => scan.nameCounts[id] === names.length)) {
    const { finishedAt = Infinity, names, work } = record;
    work.namesAtScan = names.length;
    if (scan.startedAt >= finishedAt + RECHECK_AFTER_MS) record.recheckedAt ??= host.clock.now();
    await saveRecord(host, record);
  }
}

async function takeScanTurn(pass: Pass, state: State, scan: Scan): Promise<Turn> {
  const { host, erasures } = pass;
  try {
    const isDone = scan.tasks.length === 0 || (await doTask(pass));
    scan.failingSince = undefined;
    if (scan.tasks.length > 0) return isDone ? 'worked' : 'waits';
    await endScan(host, erasures, scan);
    state.scan = undefined;
    return 'worked';
  } catch (error) {
    scan.failingSince ??= host.clock.now();
    if (host.clock.now() - scan.failingSince > GIVE_UP_AFTER_MS)
      for (const record of erasures.filter(awaitsScan)) await finish(host, record, error);
    throw error;
  }
}

// ---- The job

/** The request that starts an erasure saves its record last, and may have died before then. */
async function loadActiveRecords(host: Host): Promise<ErasureRecord[]> {
  const active = await readActiveErasures(host);
  const saved = await loadRecords(
    host,
    active.map(({ id }) => id),
  );
  return active.map((erasure) => saved.find(({ id }) => id === erasure.id) ?? newRecord(erasure));
}

const retiresAt = ({ at, recheckedAt }: ErasureRecord): number =>
  recheckedAt ? at + LATE_ARRIVAL_MS : Infinity;

/** Gives each running erasure, and the scan, one turn. Those in `waiting` sit out the rest of the run. */
async function takeTurns(
  shared: Pick<Pass, 'host' | 'plugins' | 'erasures'>,
  state: State,
  waiting: Map<object, { error?: unknown }>,
): Promise<boolean> {
  const { host, erasures } = shared;
  let hasWorked = false;
  async function give(subject: object, take: () => Promise<Turn>): Promise<void> {
    if (waiting.has(subject)) return;
    try {
      const turn = await take();
      if (turn === 'waits') waiting.set(subject, {});
      hasWorked ||= turn === 'worked';
    } catch (error) {
      waiting.set(subject, { error });
    }
  }

  for (const owner of erasures.filter(({ status }) => status === 'running'))
    await give(owner, () =>
      takeTurn(new Pass({ ...shared, owner, tasks: owner.work.tasks }), owner),
    );

  const now = host.clock.now();
  if (!state.scan && nextScanAt(erasures, state) <= now) {
    state.scan = newScan(erasures, now);
    if (!erasures.some(awaitsScan)) state.lastRecheckAt = now;
  }
  const { scan } = state;
  if (scan)
    await give(scan, () =>
      takeScanTurn(new Pass({ ...shared, owner: undefined, tasks: scan.tasks }), state, scan),
    );
  return hasWorked;
}

export const erasureJob =
  (plugins: Plugins): Job<State> =>
  async (host, job) => {
    const state = job.state ?? {};
    const stopAt = host.clock.now() + RUN_MS;
    const erasures = await loadActiveRecords(host);
    const waiting = new Map<object, { error?: unknown }>();
    for (let hasWorked = true; hasWorked;) {
      if (host.clock.now() > stopAt) return { nextAt: host.clock.now(), state };
      hasWorked = await takeTurns({ host, plugins, erasures }, state, waiting);
      if (!(await job.checkpoint(state))) return {};
    }
    const failed = waiting.values().find(({ error }) => error);
    if (failed) throw failed.error;

    const now = host.clock.now();
    if (waiting.size > 0) return { nextAt: now + WAIT_MS, state };
    await retireErasures(
      host,
      erasures.filter((each) => retiresAt(each) <= now),
    );
    const left = erasures.filter((each) => retiresAt(each) > now);
    if (left.length === 0) return { state };
    return { nextAt: Math.min(nextScanAt(left, state), ...left.map(retiresAt)), state };
  };
