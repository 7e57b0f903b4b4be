// The job that searches Jira for the creates and updates whose webhooks never came.
import {
  type Endpoint,
  findEndpoint,
  type Plugins,
  updateStatus,
  writeLog,
} from '../../delivery/index.ts';
import type { Job } from '../../due/job.ts';
import { JiraUnavailable } from '../../jira/errors.ts';
import { issueTime } from '../../jira/events/body.ts';
import { askJira } from '../../jira/jql/ask.ts';
import { searchPages } from '../../jira/search.ts';
import { DAY, MINUTE, SECOND } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import { takesIssueCreates, takesIssueUpdates } from '../../webhooks/webhook.ts';
import { sendLostCreates } from './lost-creates.ts';
import { sendIssues, sendLeaves } from './repair.ts';
import { RUN_MS } from './runs.ts';
import { oldestFirst } from './searched.ts';
import { findUnseen, sightingOf, type Unseen } from './unseen.ts';
import {
  beginPass,
  endPass,
  type Pass,
  type Watermark,
  watermarkAt,
  withFilterOf,
} from './watermark.ts';

/**
 * An update newer than this, or than the period, is skipped because its webhook may still arrive.
 */
const IN_TRANSIT_MS = MINUTE;

const ORIGIN = 'reconcile';

const sendMissed = (host: Host, endpoint: Endpoint, unseen: Unseen[]): Promise<void> =>
  sendIssues(
    host,
    endpoint,
    unseen.map(({ id }) => id),
    ORIGIN,
  );

/** Sends a leave notice for each issue that the receiver has and Jira says no longer matches. */
async function sendMissedLeaves(host: Host, endpoint: Endpoint, unseen: Unseen[]): Promise<void> {
  const { webhook } = endpoint;
  const delivered = unseen.filter(({ receiverHasIt }) => receiverHasIt);
  const answers = await askJira(host, webhook, webhook.filter?.condition, delivered);
  const leavers = delivered
    .filter(({ id }) => answers.get(id)?.outcome === 'no-match')
    .map(({ id, updatedAt }) => ({ id, updatedAt, reason: 'filter' as const }));
  await sendLeaves(host, endpoint, leavers, ORIGIN);
}

interface Times {
  periodMs: number;
  stopAt: number;
  filterSavedAt: number;
}

/** Continues the pass. If the run must stop early, the result has `after`. */
async function readStage(
  host: Host,
  endpoint: Endpoint,
  pass: Pass,
  { periodMs, stopAt, filterSavedAt }: Times,
): Promise<Pass> {
  const { webhook, settings } = endpoint;
  const isMatching = pass.stage === 'matching';
  const jql = oldestFirst(
    isMatching ? webhook.filter?.condition : undefined,
    `updated >= ${pass.from}`,
  );
  const settledAt = pass.startedAt - Math.min(periodMs, IN_TRANSIT_MS);
  let { through } = pass;
  // An alert with `on: enter` is sent for an issue that is found, however the issue came to match.
  const sendsCreates = isMatching && takesIssueCreates(webhook) && webhook.on !== 'enter';
  // Once a create's event has expired, nothing shows that it arrived.
  const retainedSince = host.clock.now() - settings.retentionDays * DAY;
  const isNew = (createdAt: number): boolean =>
    createdAt >= Math.max(pass.from, filterSavedAt, retainedSince) && createdAt <= settledAt;
  const search = { jql, fields: ['created'], longPages: true, after: pass.after };
  for await (const { issues, next } of searchPages(host, webhook, search)) {
    // A create has the issue's present state, so no update is needed after it.
    if (sendsCreates) {
      const newIssues = issues.filter((issue) => isNew(issueTime(issue, 'created')));
      await sendLostCreates(host, endpoint, newIssues);
    }
    if (takesIssueUpdates(webhook)) {
      const settled = issues
        .map((issue) => sightingOf(webhook, issue))
        .filter(({ updatedAt }) => updatedAt <= settledAt);
      const { unseen, waiting } = await findUnseen(host, webhook.id, settled);
      through = Math.min(through, ...waiting.map(({ updatedAt }) => updatedAt));
      await (isMatching ? sendMissed : sendMissedLeaves)(host, endpoint, unseen);
    }
    if (next && host.clock.now() > stopAt) return { ...pass, through, after: next };
  }
  return { ...pass, through, after: undefined };
}

/** A failure is logged once, and shown on the webhook for as long as it lasts. */
async function noteFailure(
  host: Host,
  endpoint: Endpoint,
  { message }: JiraUnavailable,
): Promise<void> {
  if (endpoint.status.searchError === message) return;
  await writeLog(host, endpoint, {
    status: 'failed',
    code: 'search-failed',
    eventType: 'hookwell:reconcile',
    elementId: endpoint.webhook.id,
    error: `Reconciliation will be tried again, and loses nothing meanwhile. ${message}`,
  });
  await updateStatus(host, endpoint, { searchError: message });
}

export const reconcileJob =
  (plugins: Plugins): Job<Watermark> =>
  async (host, { subject, state: saved }) => {
    const endpoint = await findEndpoint(host, plugins, subject);
    if (!endpoint) return {};
    const { webhook, settings } = endpoint;
    if (!webhook.reconcileSeconds) {
      await updateStatus(host, endpoint, { searchError: undefined });
      return {};
    }
    const periodMs = Math.ceil(webhook.reconcileSeconds * SECOND);
    const state = withFilterOf(webhook, saved ?? watermarkAt(webhook.updatedAt));
    const now = host.clock.now();
    if (!state.pass && now < state.passedAt + periodMs)
      return { state, nextAt: state.passedAt + periodMs };

    const times = { periodMs, stopAt: now + RUN_MS, filterSavedAt: state.filter.savedAt };
    try {
      // A cursor is valid only for its own query, and a save may have changed the query.
      const resumed =
        state.pass && state.pass.startedAt > webhook.updatedAt ? state.pass : undefined;
      let pass = await readStage(host, endpoint, resumed ?? beginPass(state, now), times);
      if (!pass.after && pass.stage === 'matching' && webhook.notifyOnLeave)
        pass = await readStage(host, endpoint, { ...pass, stage: 'all' }, times);
      if (pass.after) return { state: { ...state, pass }, nextAt: host.clock.now() };
      await updateStatus(host, endpoint, { searchError: undefined });
      return { state: endPass(state, pass), nextAt: pass.startedAt + periodMs };
    } catch (error) {
      if (!(error instanceof JiraUnavailable)) throw error;
      await noteFailure(host, endpoint, error);
      const retryAt = host.clock.now() + Math.min(periodMs, settings.probeSeconds * SECOND);
      return {
        state: { ...state, pass: undefined },
        nextAt: Math.max(retryAt, error.retryAt ?? 0),
      };
    }
  };
