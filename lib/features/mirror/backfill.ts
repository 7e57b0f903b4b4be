// A backfill sends a webhook every issue that matches and, if asked, their history, comments and worklogs.
// This file has its record, and what starts and ends one. `backfill-job.ts` does the work.
import { rowKey } from '../../due/row.ts';
import { wake } from '../../due/wake.ts';
import { describeConnection } from '../../jira/connection.ts';
import { compileFilter } from '../../jira/jql/compile.ts';
import type { IssueList } from '../../jira/reader.ts';
import { ttlAt } from '../../platform/aws/items.ts';
import type { Host } from '../../platform/host.ts';
import { derivedId, randomId } from '../../platform/ids.ts';
import { invalid, Problem } from '../../platform/problem.ts';
import { subscriptionOf, takesIssueUpdates, type Webhook } from '../../webhooks/webhook.ts';
import {
  eventNameFor,
  mirroredListsOf,
  type ListKind,
  type UnreadList,
} from './comments-and-worklogs.ts';
import { mirrorsHistory } from './record.ts';
import { loadRun, requireConnection, type Run, RUN_KEPT_MS, saveRun, startRun } from './runs.ts';

type Included = ListKind | 'history';

interface BackfillRequest {
  jql?: string;
  include?: Included[];
  /** Keeps to the issues, changes, comments and worklogs from this time on. */
  since?: number;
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

export function endBackfill(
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

export function whyNoBackfill(
  webhook: Webhook,
  { include = [], isAutomatic }: Pick<Backfill, 'include' | 'isAutomatic'>,
): Problem | undefined {
  if (webhook.source.kind === 'schedule')
    return invalid('schedule', 'a scheduled webhook has no backfill; use run to send its list now');
  if (webhook.source.kind === 'entries')
    return invalid(
      'on',
      'an alert has no backfill, since an issue that already matches has not entered',
    );
  const withHistory = include.includes('history');
  if (withHistory && webhook.body.kind === 'preset')
    return invalid('include', "a chat message cannot show an issue's history");
  const untaken = include.find((kind) => kind !== 'history' && !eventNameFor(webhook, kind));
  // A mirror's own load goes on without a list that an edit has taken out of its events.
  if (untaken && !isAutomatic) {
    const family = untaken.slice(0, -1);
    return invalid(
      'include',
      `the webhook does not take ${untaken}; add "${family}" to its events`,
    );
  }
  const needsIssues = withHistory || include.length === 0;
  if (!needsIssues || takesIssueUpdates(subscriptionOf(webhook))) return undefined;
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

/** What a mirror's own load includes. */
function includedInLoad(webhook: Webhook): Included[] | undefined {
  const included: Included[] = mirroredListsOf(webhook);
  if (mirrorsHistory(webhook)) included.push('history');
  return included.length > 0 ? included : undefined;
}

export async function startBackfill(
  host: Host,
  webhook: Webhook,
  { jql, include, since }: BackfillRequest,
): Promise<Backfill> {
  if (since !== undefined && since > host.clock.now())
    throw invalid('since', 'must be in the past');
  const problem = whyNoBackfill(webhook, { include });
  if (problem) throw problem;
  await requireConnection(host, webhook, 'A backfill');
  const narrower =
    jql === undefined
      ? undefined
      : await compileFilter(host, webhook, jql, webhook.privacy.projects);
  const last = await loadBackfill(host, webhook.id);
  // A backfill of every issue does all that a mirror's own load would, and so takes its place.
  const isWhole = jql === undefined && since === undefined;
  const isLoading =
    last?.isAutomatic && last.status === 'running' && last.loadId === loadIdOf(webhook);
  if (isLoading && isWhole && !include) return last;
  const ofLoad = includedInLoad(webhook);
  const replacesLoad = isWhole && (isLoading || last?.loadId !== loadIdOf(webhook));
  const included = include && replacesLoad ? [...include, ...(ofLoad ?? [])] : (include ?? ofLoad);
  const backfill: Backfill = {
    ...newBackfill(host, webhook, last),
    loadId: isWhole ? loadIdOf(webhook) : last?.loadId,
    jql,
    condition: narrower?.filter.condition,
    include: included && [...new Set(included)],
    since,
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
    include: includedInLoad(webhook),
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
