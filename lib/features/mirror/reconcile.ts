// The job that searches Jira for the creates and updates whose webhooks never came.
import { type Endpoint, findEndpoint, type Plugins } from '../../delivery/index.ts';
import type { Job } from '../../due/job.ts';
import { JiraUnavailable } from '../../jira/errors.ts';
import { issueTime } from '../../jira/events/body.ts';
import { askJira } from '../../jira/jql/ask.ts';
import { type Cursor, readIssues } from '../../jira/reader.ts';
import { DAY, MINUTE, SECOND } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import {
  subscriptionOf,
  takesIssueCreates,
  takesIssueUpdates,
  type Webhook,
} from '../../webhooks/webhook.ts';
import { JIRA_RETRY_MS } from '../ingest/ingest.ts';
import { clearReadFailure, reportReadFailure } from '../reads/failures.ts';
import { sendLostCreates } from './lost-creates.ts';
import { RUN_MS } from './runs.ts';
import { readCurrent, sendLeaves, sendUpdates } from './searched.ts';
import { findUnseen, asListed, type Unseen } from './unseen.ts';

/** One reading of all that was updated since `from`. It may take several runs. */
interface Pass {
  startedAt: number;
  from: number;
  /**
   * The watermark after this pass: the pass's start, or the oldest update that had to be postponed.
   */
  through: number;
  isDeep: boolean;
  /** First the issues that match are read. Then, for leave notices, all of them. */
  stage: 'matching' | 'all';
  after?: Cursor;
}

interface Watermark {
  /** When reconciliation was turned on. Older updates are left to a backfill. */
  since: number;
  /** Updates before this have been dealt with, if Jira's index had them. */
  through: number;
  /** When the last pass began, and the last deep one. Only passes that ended count. */
  passedAt: number;
  deepAt: number;
  pass?: Pass;
  /** The webhook's filter, and when it was saved. No create is sent for an older issue. */
  filter?: { version: number; savedAt: number };
}

/** Every pass starts this far before the watermark, to catch updates that Jira indexed late. */
const OVERLAP_MS = 10 * MINUTE;

/**
 * This often, a pass reads as far back as Jira retries, because a late event can bring stale state.
 */
const DEEP_EVERY_MS = 15 * MINUTE;

const watermarkAt = (at: number): Watermark => ({
  since: at,
  through: at,
  passedAt: at,
  deepAt: at,
});

/** Records the time of an edit to the webhook's `events`, `jql` or `ignoreActors`. */
function withFilterOf(
  webhook: Webhook,
  state: Watermark,
): Required<Pick<Watermark, 'filter'>> & Watermark {
  const version = webhook.filterVersion;
  return {
    ...state,
    filter:
      state.filter?.version === version ? state.filter : { version, savedAt: webhook.updatedAt },
  };
}

function beginPass({ since, through, deepAt }: Watermark, now: number): Pass {
  const isDeep = now - deepAt >= DEEP_EVERY_MS;
  const from = Math.max(since, through - (isDeep ? JIRA_RETRY_MS : OVERLAP_MS));
  return { startedAt: now, from, through: now, isDeep, stage: 'matching' };
}

const endPass = (
  { since, deepAt, filter }: Watermark,
  { startedAt, through, isDeep }: Pass,
): Watermark => ({
  since,
  filter,
  through,
  passedAt: startedAt,
  deepAt: isDeep ? startedAt : deepAt,
});

/**
 * An update newer than this, or than the period, is skipped because its webhook may still arrive.
 */
const IN_TRANSIT_MS = MINUTE;

const SOURCE = { origin: 'reconcile' };

async function sendMissed(host: Host, endpoint: Endpoint, unseen: Unseen[]): Promise<void> {
  const ids = unseen.map(({ id }) => id);
  await sendUpdates(host, endpoint, await readCurrent(host, endpoint.webhook, ids), SOURCE);
}

/** Sends a leave notice for each issue that the receiver has and Jira says no longer matches. */
async function sendMissedLeaves(host: Host, endpoint: Endpoint, unseen: Unseen[]): Promise<void> {
  const { webhook } = endpoint;
  const delivered = unseen.filter(({ receiverHasIt }) => receiverHasIt);
  const answers = await askJira(host, webhook, webhook.source.filter?.condition, delivered);
  const removals = delivered
    .filter(({ id }) => answers.get(id)?.outcome === 'no-match')
    .map(({ id, updatedAt }) => ({ id, updatedAt, reason: 'filter' as const }));
  await sendLeaves(host, endpoint, removals, SOURCE);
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
  const settledAt = pass.startedAt - Math.min(periodMs, IN_TRANSIT_MS);
  let { through } = pass;
  // An alert with `on: enter` is sent for an issue that is found, however the issue came to match.
  const sendsCreates =
    isMatching && takesIssueCreates(subscriptionOf(webhook)) && webhook.source.kind !== 'entries';
  // Once a create's event has expired, nothing shows that it arrived.
  const retainedSince = host.clock.now() - settings.retentionDays * DAY;
  const isNew = (createdAt: number): boolean =>
    createdAt >= Math.max(pass.from, filterSavedAt, retainedSince) && createdAt <= settledAt;
  const condition = isMatching ? webhook.source.filter?.condition : undefined;
  const list = { condition, updatedSince: pass.from, after: pass.after };
  const content = { fields: ['created'], areSmall: true };
  for await (const { issues, next } of readIssues(host, webhook, list, content)) {
    // A create has the issue's present state, so no update is needed after it.
    if (sendsCreates) {
      const newIssues = issues.filter((issue) => isNew(issueTime(issue, 'created')));
      await sendLostCreates(host, endpoint, newIssues);
    }
    if (takesIssueUpdates(subscriptionOf(webhook))) {
      const settled = issues
        .map((issue) => asListed(webhook, issue))
        .filter(({ updatedAt }) => updatedAt <= settledAt);
      const { unseen, waiting } = await findUnseen(host, webhook.id, settled);
      through = Math.min(through, ...waiting.map(({ updatedAt }) => updatedAt));
      await (isMatching ? sendMissed : sendMissedLeaves)(host, endpoint, unseen);
    }
    if (next && host.clock.now() > stopAt) return { ...pass, through, after: next };
  }
  return { ...pass, through, after: undefined };
}

export const reconcileJob =
  (plugins: Plugins): Job<Watermark> =>
  async (host, { subject, state: saved }) => {
    const endpoint = await findEndpoint(host, plugins, subject);
    if (!endpoint) return {};
    const { webhook, settings } = endpoint;
    const { reconcileSeconds } = subscriptionOf(webhook);
    if (!reconcileSeconds) {
      await clearReadFailure(host, endpoint, 'reconcile');
      return {};
    }
    const periodMs = Math.ceil(reconcileSeconds * SECOND);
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
      if (!pass.after && pass.stage === 'matching' && subscriptionOf(webhook).notifyOnLeave)
        pass = await readStage(host, endpoint, { ...pass, stage: 'all' }, times);
      if (pass.after) return { state: { ...state, pass }, nextAt: host.clock.now() };
      await clearReadFailure(host, endpoint, 'reconcile');
      return { state: endPass(state, pass), nextAt: pass.startedAt + periodMs };
    } catch (error) {
      if (!(error instanceof JiraUnavailable)) throw error;
      const outcome = 'Reconciliation will be tried again, and loses nothing meanwhile.';
      await reportReadFailure(host, endpoint, 'reconcile', { cause: error.message, outcome });
      const retryAt = host.clock.now() + Math.min(periodMs, settings.probeSeconds * SECOND);
      return {
        state: { ...state, pass: undefined },
        nextAt: Math.max(retryAt, error.retryAt ?? 0),
      };
    }
  };
