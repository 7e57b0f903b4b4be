// The job that sends a webhook every issue that matches, and if asked, their comments and worklogs.
import {
  type Endpoint,
  findEndpoint,
  loadBacklog,
  type Plugins,
  writeLog,
} from '../../delivery/index.ts';
import type { Job } from '../../due/job.ts';
import { JiraUnavailable } from '../../jira/errors.ts';
import { HOUR, SECOND } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import { isAllRead } from './backfill-reading.ts';
import { maxWaitingOf, sendBackfill } from './backfill-sending.ts';
import { type Backfill, endBackfill, loadBackfill, whyNoBackfill } from './backfill-store.ts';
import { waitForRoom, whenSent } from './pacing.ts';
import { recoveryFrom } from './place.ts';
import { deleteRun, saveRun } from './runs.ts';
import { updatedTally } from './tally.ts';

/** While too many deliveries are waiting, the lanes are counted no more often than this. */
const RECOUNT_MS = 10 * SECOND;

async function fail(
  host: Host,
  endpoint: Endpoint,
  backfill: Backfill,
  cause: string,
): Promise<number> {
  await writeLog(host, endpoint, {
    status: 'failed',
    code: 'search-failed',
    eventType: 'hookwell:backfill',
    elementId: endpoint.webhook.id,
    error: `The backfill stopped after ${backfill.issues} issues. ${cause}`,
    final: true,
  });
  await endBackfill(host, backfill, 'failed', cause);
  return host.clock.now();
}

async function recover(host: Host, endpoint: Endpoint, error: JiraUnavailable): Promise<number> {
  const now = host.clock.now();
  const { webhook, settings } = endpoint;
  const backfill = await loadBackfill(host, webhook.id);
  if (backfill?.status !== 'running') return now;
  const recovery = recoveryFrom(error, backfill, { counted: backfill.issues, now, settings });
  if (!recovery) return fail(host, endpoint, backfill, error.message);
  await saveRun(host, { ...backfill, ...recovery.changes });
  return recovery.retryAt;
}

/** It is done once each delivery has had its first attempt. */
async function finish(host: Host, endpoint: Endpoint, backfill: Backfill): Promise<number> {
  const range = { until: backfill.enqueuedAt ?? backfill.listedAt, limit: 1 };
  const [untried] = await loadBacklog(host, backfill.sk, ['untried', 'failed', 'jira'], range);
  if (untried && backfill.tally?.waiting !== 0) return whenSent(host, endpoint, 1);
  await endBackfill(host, backfill, 'done');
  return host.clock.now();
}

/** Does the next step of a running backfill, and returns when to go on. */
async function advance(host: Host, endpoint: Endpoint, backfill: Backfill): Promise<number> {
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
    const backfill = await recounted(host, saved);
    if (backfill.status === 'running') return { nextAt: await advance(host, endpoint, backfill) };
    // Retries outlast the backfill, and must be counted before their lanes expire.
    return backfill.tally?.waiting ? { nextAt: host.clock.now() + HOUR } : {};
  };
