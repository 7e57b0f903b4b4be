// A backfill sends a webhook every issue that matches and, if asked, their comments and worklogs.
// Its job reads Jira a page at a time, puts whole batches into the lanes, and saves how far it has come.
import {
  type Endpoint,
  findEndpoint,
  loadBacklog,
  loadStatus,
  openEndpoint,
  type Plugins,
  sendsDirectly,
} from '../../delivery/index.ts';
import type { Job } from '../../due/job.ts';
import { rowKey } from '../../due/row.ts';
import { wake } from '../../due/wake.ts';
import { describeConnection } from '../../jira/connection.ts';
import { JiraUnavailable } from '../../jira/errors.ts';
import { compileFilter } from '../../jira/jql/compile.ts';
import { type IssueList, patientJira, readIssues } from '../../jira/reader.ts';
import { allConditions, estimateCount } from '../../jira/search.ts';
import { ttlAt } from '../../platform/aws/items.ts';
import { allOf } from '../../platform/batches.ts';
import { HOUR, SECOND } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import { derivedId, randomId } from '../../platform/ids.ts';
import { invalid, Problem } from '../../platform/problem.ts';
import { subscriptionOf, takesIssueUpdates, type Webhook } from '../../webhooks/webhook.ts';
import { clearReadFailure, reportReadFailure } from '../reads/failures.ts';
import {
  embeddedEntries,
  eventNameFor,
  fieldsForLists,
  type ListKind,
  readListPage,
  type UnreadList,
} from './comments-and-worklogs.ts';
import {
  deleteRun,
  isStillWanted,
  loadRun,
  planRetry,
  requireConnection,
  type Run,
  RUN_KEPT_MS,
  RUN_MS,
  saveProgress,
  saveRun,
  startRun,
  updatedTally,
  waitForRoom,
  whenSent,
} from './runs.ts';
import {
  asUpdate,
  enqueueStored,
  fieldsFor,
  type Found,
  type StoredArrival,
  storeFound,
} from './searched.ts';

// ---- The record, and what starts and ends a backfill

interface BackfillRequest {
  jql?: string;
  include?: ListKind[];
}

export interface Backfill extends Run, BackfillRequest {
  pk: 'backfill';
  status: 'running' | 'done' | 'failed' | 'cancelled';
  /** Set if a mirror started it to load itself. */
  isAutomatic?: true;
  /** The latest load of a mirror that has been started, by this backfill or by an earlier one. */
  loadId?: string;
  /** The latest backfills that an admin cancelled. Their deliveries may still be waiting, and are skipped. */
  cancelledIds?: string[];
  /** `jql` without its ORDER BY. */
  condition?: string;
  /** The list that is being read, and how far. It is absent until reading starts. */
  list?: IssueList & { siteId: string };
  /** How many issues Jira has listed so far, and its estimate of all of them. */
  issues: number;
  total?: number;
  /** Lists of comments or worklogs that were too long for the last page. They are read before the next. */
  unread?: UnreadList[];
  /** When Jira gave the last page of issues. */
  listedAt?: number;
  /** When the latest page went into the lanes. */
  enqueuedAt?: number;
  ttl?: number;
}

const MAX_CANCELLED_IDS = 50;

export const loadBackfill = (host: Host, webhookId: string): Promise<Backfill | undefined> =>
  loadRun<Backfill>(host, 'backfill', webhookId);

function endBackfill(
  host: Host,
  backfill: Backfill,
  status: Exclude<Backfill['status'], 'running'>,
  error?: string,
): Promise<boolean> {
  const finishedAt = host.clock.now();
  return saveRun(host, {
    ...backfill,
    status,
    error,
    total: status === 'done' ? backfill.issues : backfill.total,
    finishedAt,
    // A mirror would load itself again if this record expired.
    ttl: backfill.loadId ? undefined : ttlAt(finishedAt + RUN_KEPT_MS),
    list: undefined,
    unread: undefined,
  });
}

function whyNoBackfill(webhook: Webhook, { include = [] }: BackfillRequest): Problem | undefined {
  if (webhook.source.kind === 'schedule')
    return invalid('schedule', 'a scheduled webhook has no backfill; use run to send its list now');
  if (webhook.source.kind === 'entries')
    return invalid(
      'on',
      'an alert has no backfill, since an issue that already matches has not entered',
    );
  const untaken = include.find((kind) => !eventNameFor(webhook, kind));
  if (untaken) {
    const family = untaken.slice(0, -1);
    return invalid(
      'include',
      `the webhook does not take ${untaken}; add "${family}" to its events`,
    );
  }
  if (include.length > 0 || takesIssueUpdates(subscriptionOf(webhook))) return undefined;
  return invalid('events', 'must include issue updates, which is what a backfill sends');
}

const newBackfill = (host: Host, { id }: Webhook, last: Backfill | undefined): Backfill => ({
  pk: 'backfill',
  sk: id,
  id: randomId(host),
  status: 'running',
  issues: 0,
  startedAt: host.clock.now(),
  cancelledIds: last?.cancelledIds,
  predatesMirrors: last?.predatesMirrors,
});

export async function startBackfill(
  host: Host,
  webhook: Webhook,
  { jql, include }: BackfillRequest,
): Promise<Backfill> {
  const problem = whyNoBackfill(webhook, { include });
  if (problem) throw problem;
  await requireConnection(host, webhook, 'A backfill');
  const narrower = jql === undefined ? undefined : await compileFilter(host, webhook, jql);
  const last = await loadBackfill(host, webhook.id);
  // A backfill of every issue does all that a mirror's own load would, and so takes its place.
  const isWhole = jql === undefined;
  const isLoading =
    last?.isAutomatic && last.status === 'running' && last.loadId === loadIdOf(webhook);
  if (isLoading && isWhole && !include) return last;
  const backfill: Backfill = {
    ...newBackfill(host, webhook, last),
    loadId: isWhole ? loadIdOf(webhook) : last?.loadId,
    jql,
    condition: narrower?.filter.condition,
    include: include && [...new Set(include)],
  };
  if (await startRun(host, backfill, { replace: isWhole && last?.isAutomatic })) return backfill;
  throw new Problem(409, 'A backfill is running; wait for it, or cancel it');
}

/** Changes whenever a mirror must be loaded again. Undefined if the webhook needs no load. */
const loadIdOf = ({ source, siteId }: Webhook): string | undefined =>
  source.kind === 'mirror' && source.loadVersion
    ? derivedId(`${source.loadVersion} ${siteId}`)
    : undefined;

/**
 * Starts the backfill by which a mirror loads itself, unless that has been done. A load that failed
 * is tried again once the webhook has been saved. `must-wait` means that an admin's backfill is running.
 */
export async function startLoadIfDue(
  host: Host,
  webhook: Webhook,
): Promise<'started' | 'not-due' | 'must-wait'> {
  const loadId = loadIdOf(webhook);
  if (!loadId || !webhook.enabled || !(await describeConnection(host, webhook))) return 'not-due';
  const last = await loadBackfill(host, webhook.id);
  const mayBeFixed =
    last?.isAutomatic && last.status === 'failed' && webhook.updatedAt > (last.finishedAt ?? 0);
  if (last?.loadId === loadId && !mayBeFixed) return 'not-due';
  const load: Backfill = {
    ...newBackfill(host, webhook, last),
    // Two jobs that start the load at once start the same backfill, so nothing is sent twice.
    id: derivedId(`${webhook.id} ${loadId} ${last?.id}`),
    isAutomatic: true,
    loadId,
  };
  return (await startRun(host, load, { replace: last?.isAutomatic })) ? 'started' : 'must-wait';
}

/** Stops a running backfill, or dismisses a failed one. Gives undefined if there has never been one. */
export async function cancelBackfill(host: Host, webhookId: string): Promise<Backfill | undefined> {
  const backfill = await loadBackfill(host, webhookId);
  if (!backfill) return undefined;
  const cancelledIds = [...(backfill.cancelledIds ?? []), backfill.id].slice(-MAX_CANCELLED_IDS);
  await (backfill.status === 'failed'
    ? saveRun(host, { ...backfill, status: 'cancelled' }, 'failed')
    : endBackfill(host, { ...backfill, cancelledIds }, 'cancelled'));
  await wake(host, rowKey('backfill', webhookId));
  const after = await loadBackfill(host, webhookId);
  if (after?.status === 'cancelled') return after;
  throw new Problem(409, `The backfill cannot be cancelled: it is ${after?.status}`);
}

// ---- The job

/** How far Jira has been read. */
type Reading = Pick<Backfill, 'issues' | 'unread' | 'listedAt'> & Required<Pick<Backfill, 'list'>>;

const isAllRead = ({ listedAt, unread = [] }: Pick<Backfill, 'listedAt' | 'unread'>): boolean =>
  listedAt !== undefined && unread.length === 0;

/**
 * Starts the list again if the filter or the Jira has changed. An issue that is in both lists is not
 * sent twice, since its event has the same id.
 */
async function resumeOrRestart(
  host: Host,
  webhook: Webhook,
  saved: Backfill,
): Promise<Backfill & Reading> {
  const { siteId } = webhook;
  const { filter } = webhook.source;
  const condition = saved.condition
    ? allConditions(filter?.condition, saved.condition)
    : filter?.condition;
  const { list } = saved;
  if (list?.siteId === siteId && list.condition === condition) return { ...saved, list };
  const total = await estimateCount(await patientJira(host, webhook), allConditions(condition));
  const fresh = { issues: 0, tally: undefined, unread: undefined, listedAt: undefined };
  return { ...saved, ...fresh, total, list: { siteId, condition } };
}

/** Gives each page of issues, comments or worklogs, with the point from which to go on after it. */
async function* readJira(
  host: Host,
  webhook: Webhook,
  start: Backfill & Reading,
): AsyncGenerator<{ found: Found[]; reading: Reading }> {
  const { include = [] } = start;
  let reading: Reading = {
    list: start.list,
    issues: start.issues,
    unread: start.unread,
    listedAt: start.listedAt,
  };

  async function* readLongLists(): ReturnType<typeof readJira> {
    while (reading.unread?.[0]) {
      const { found, rest } = await readListPage(host, webhook, reading.unread[0]);
      reading = { ...reading, unread: reading.unread.toSpliced(0, 1, ...(rest ? [rest] : [])) };
      yield { found, reading };
    }
  }

  yield* readLongLists();
  if (isAllRead(reading)) return;
  const sendsIssues = takesIssueUpdates(subscriptionOf(webhook));
  const fields = [
    ...(sendsIssues ? fieldsFor(webhook) : []),
    ...fieldsForLists(include),
    'created',
  ];
  for await (const { issues, next } of readIssues(host, webhook, start.list, { fields })) {
    const { found, unread } = embeddedEntries(webhook, include, issues, host.clock.now());
    reading = {
      list: { ...start.list, after: next },
      issues: reading.issues + issues.length,
      unread,
      listedAt: next ? undefined : host.clock.now(),
    };
    const updates = sendsIssues ? issues.map((issue) => asUpdate(issue)) : [];
    yield { found: [...updates, ...found], reading };
    yield* readLongLists();
  }
}

/** The most items to gather in memory for one batch. The backlog fills a batch that is larger. */
const MAX_GATHERED = 2000;

/** While the receiver is well, this many items can be on their way as the next page is read. */
const MAX_IN_FLIGHT = 300;

/** The record lists each delivery that is waiting, so reading pauses at this many. */
const maxWaitingOf = ({ destination }: Endpoint): number =>
  Math.max(5000, 2 * destination.limits.items);

/** Items that go into the lanes together. */
interface Group {
  endpoint: Endpoint;
  arrivals: StoredArrival[];
  reading: Reading;
  /** Whether some of what has been read is left for a later group. If so, `reading` cannot be saved. */
  hasLeftOver: boolean;
}

const batchSizeOf = ({ destination }: Endpoint): number =>
  Math.min(destination.limits.items, MAX_GATHERED);

/** Stores each item that Jira lists as an event, and yields the events in groups of whole batches. */
async function* readGroups(
  host: Host,
  { webhook }: Endpoint,
  start: Backfill & Reading,
  loadEndpoint: () => Promise<Endpoint>,
): AsyncGenerator<Group> {
  const stopAt = host.clock.now() + RUN_MS;
  const gathered: Group['arrivals'] = [];
  let unsaved = 0;
  for await (const { found, reading } of readJira(host, webhook, start)) {
    if (!(await isStillWanted(host, webhook, start))) return;
    const endpoint = await loadEndpoint();
    const stored = await storeFound(host, endpoint, found, {
      origin: start.id,
      backfill: start.id,
      byMirror: start.isAutomatic,
    });
    gathered.push(...stored);
    unsaved += stored.length;
    const isLast =
      isAllRead(reading) || host.clock.now() > stopAt || unsaved >= maxWaitingOf(endpoint);
    const leftOver = isLast ? 0 : gathered.length % batchSizeOf(endpoint);
    const arrivals = gathered.splice(0, gathered.length - leftOver);
    if (leftOver === 0) unsaved = 0;
    yield { endpoint, arrivals, reading, hasLeftOver: leftOver > 0 };
    if (isLast) return;
  }
}

function enqueueGroup(host: Host, { endpoint, arrivals }: Group): Promise<void> {
  const areWhole = batchSizeOf(endpoint) === endpoint.destination.limits.items;
  return enqueueStored(host, endpoint, arrivals, areWhole ? 'now' : 'when-full');
}

interface Progress {
  /** Takes each group once it is in the lanes, in order. False means that reading must stop. */
  record(group: Group): Promise<boolean>;
  /** A cancelled backfill must still count what went into the lanes after its last save. */
  saveIfCancelled(): Promise<void>;
}

function progressFrom(host: Host, start: Backfill): Progress {
  let backfill = start;
  const uncounted: string[] = [];
  return {
    async record({ endpoint, arrivals, reading, hasLeftOver }) {
      uncounted.push(...arrivals.map(({ event }) => event.entity));
      backfill = { ...backfill, ...reading };
      if (hasLeftOver) return true;
      const tally = await updatedTally(host, backfill, uncounted.splice(0));
      backfill = { ...backfill, tally, enqueuedAt: host.clock.now() };
      if (
        !(await saveProgress(host, endpoint, backfill)) ||
        tally.waiting >= maxWaitingOf(endpoint)
      )
        return false;
      return !(await waitForRoom(host, endpoint));
    },
    async saveIfCancelled() {
      const latest = await loadBackfill(host, backfill.sk);
      if (latest?.id !== backfill.id || latest.status !== 'cancelled') return;
      const tally = await updatedTally(host, backfill, uncounted);
      await saveRun(host, { ...latest, issues: backfill.issues, tally }, 'cancelled');
    },
  };
}

/** Jira is read while earlier groups are being sent, once the first group has gone well. */
async function sendBackfill(host: Host, opened: Endpoint, saved: Backfill): Promise<void> {
  const start = await resumeOrRestart(host, opened.webhook, saved);
  const progress = progressFrom(host, start);
  /** The groups that are being sent, oldest first. Each `goesOn` settles only after those before it. */
  const inFlight: { size: number; goesOn: Promise<boolean> }[] = [];
  let endpoint = opened;
  let hasSent = false;

  // Groups that are in flight together share an endpoint, and so its limits and its failures.
  async function loadEndpoint(): Promise<Endpoint> {
    if (inFlight.length === 0) endpoint = await openEndpoint(host, opened.plugins, opened.webhook);
    else Object.assign(endpoint.status, await loadStatus(host, opened.webhook.id));
    return endpoint;
  }

  async function send(group: Group): Promise<boolean> {
    const earlier = inFlight.at(-1)?.goesOn ?? Promise.resolve(true);
    await allOf<unknown>([earlier, enqueueGroup(host, group)]);
    return (await progress.record(group)) && earlier;
  }

  try {
    for await (const group of readGroups(host, opened, start, loadEndpoint)) {
      const goesOn = send(group);
      // It is awaited later, and a failure meanwhile must not end the process.
      goesOn.catch(() => {});
      inFlight.push({ size: Math.max(group.arrivals.length, 1), goesOn });
      const most = hasSent && sendsDirectly(endpoint, host.clock.now()) ? MAX_IN_FLIGHT : 0;
      while (inFlight.reduce((total, { size }) => total + size, 0) > most)
        if (!(await inFlight.shift()?.goesOn)) return;
      hasSent ||= group.arrivals.length > 0;
    }
  } finally {
    await inFlight.at(-1)?.goesOn;
    await progress.saveIfCancelled();
  }
}

/** While too many deliveries are waiting, the lanes are counted no more often than this. */
const RECOUNT_MS = 10 * SECOND;

async function fail(
  host: Host,
  endpoint: Endpoint,
  backfill: Backfill,
  cause: string,
): Promise<number> {
  const outcome = `The backfill stopped after ${backfill.issues} issues.`;
  await reportReadFailure(host, endpoint, 'backfill', { cause, outcome, isFinal: true });
  await endBackfill(host, backfill, 'failed', cause);
  return host.clock.now();
}

async function recover(host: Host, endpoint: Endpoint, error: JiraUnavailable): Promise<number> {
  const backfill = await loadBackfill(host, endpoint.webhook.id);
  if (backfill?.status !== 'running') return host.clock.now();
  const retryAt = await planRetry(host, endpoint, backfill, error);
  return retryAt ?? fail(host, endpoint, backfill, error.message);
}

/** A backfill is done once each delivery has had its first attempt. */
async function finish(host: Host, endpoint: Endpoint, backfill: Backfill): Promise<number> {
  const range = { until: backfill.enqueuedAt ?? backfill.listedAt, limit: 1 };
  const [untried] = await loadBacklog(host, backfill.sk, ['untried', 'failed', 'jira'], range);
  if (untried && backfill.tally?.waiting !== 0) return whenSent(host, endpoint, 1);
  await endBackfill(host, backfill, 'done');
  return host.clock.now();
}

/** Does the next step of a running backfill, and returns when to go on. */
async function advance(host: Host, endpoint: Endpoint, backfill: Backfill): Promise<number> {
  if (backfill.isAutomatic && endpoint.webhook.source.kind !== 'mirror') {
    await endBackfill(host, backfill, 'cancelled');
    return host.clock.now();
  }
  const problem = whyNoBackfill(endpoint.webhook, backfill);
  if (problem) return fail(host, endpoint, backfill, problem.message);
  if (isAllRead(backfill)) return finish(host, endpoint, backfill);
  const { waiting = 0 } = backfill.tally ?? {};
  if (waiting >= maxWaitingOf(endpoint))
    return Math.max(whenSent(host, endpoint, waiting / 2), host.clock.now() + RECOUNT_MS);
  const roomAt = await waitForRoom(host, endpoint);
  if (roomAt) return roomAt;
  try {
    await sendBackfill(host, endpoint, backfill);
    return host.clock.now();
  } catch (error) {
    if (error instanceof JiraUnavailable) return recover(host, endpoint, error);
    throw error;
  }
}

async function recounted(host: Host, backfill: Backfill): Promise<Backfill> {
  if (!backfill.tally?.waiting) return backfill;
  const changed = { ...backfill, tally: await updatedTally(host, backfill) };
  if (changed.tally.waiting < backfill.tally.waiting) await saveRun(host, changed, backfill.status);
  return changed;
}

export const backfillJob =
  (plugins: Plugins): Job =>
  async (host, { subject: webhookId }) => {
    const endpoint = await findEndpoint(host, plugins, webhookId);
    if (!endpoint) await deleteRun(host, 'backfill', webhookId);
    const saved = await loadBackfill(host, webhookId);
    if (!endpoint || !saved) return {};
    if (saved.status !== 'running') await clearReadFailure(host, endpoint, 'backfill');
    const backfill = await recounted(host, saved);
    if (backfill.status === 'running') return { nextAt: await advance(host, endpoint, backfill) };
    // Retries outlast the backfill, and must be counted before their lanes expire.
    return backfill.tally?.waiting ? { nextAt: host.clock.now() + HOUR } : {};
  };
