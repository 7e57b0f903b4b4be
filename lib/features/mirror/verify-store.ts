// The record of a webhook's latest verification, and how one starts and ends. `verify.ts` runs it.
import type { Cursor } from '../../jira/reader.ts';
import { ttlAt } from '../../platform/aws/items.ts';
import { DAY } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import { randomId } from '../../platform/ids.ts';
import { invalid, Problem } from '../../platform/problem.ts';
import { subscriptionOf, takesIssueUpdates, type Webhook } from '../../webhooks/webhook.ts';
import { loadRun, requireConnection, type Run, saveRun, startRun, updatedTally } from './runs.ts';

export const VERIFY_STATUSES = ['running', 'done', 'needs-confirmation', 'failed'] as const;
export const TRIGGERS = ['admin', 'daily', 'jql', 'edit', 'project'] as const;

export interface Verification extends Run {
  pk: 'verify';
  status: (typeof VERIFY_STATUSES)[number];
  trigger: (typeof TRIGGERS)[number];
  /** How many removals an admin has agreed to. */
  confirmed?: number;
  /** How many removals an earlier run asked about, if no run has ended as done since. */
  asked?: number;
  /** A hash of all that decides what the receiver should have, and where. If it changes, the run starts again. */
  basis?: string;
  restarts?: number;
  /**
   * - `list`: goes through Jira's matches, and sends those that are missing or stale.
   * - `compare`: goes through the lanes, to learn whether any hold an issue that Jira did not list.
   * - `count`: asks Jira about each issue that may be one of those.
   * - `remove`: asks again, and sends the leave notices.
   * - `settle`: waits until each repair has had its first attempt.
   */
  stage: 'list' | 'compare' | 'count' | 'remove' | 'settle';
  /** In the stage `list`, how far Jira has been read. */
  afterIssue?: Cursor;
  /** In the stages after `list`, the last lane that was read. */
  afterLane?: string;
  sums?: Uint8Array;
  checked: number;
  missing: number;
  stale: number;
  /** How many issues the receiver has. */
  rows: number;
  extra: number;
  /** Issues that Jira does not show, and that are kept since they may only be hidden. */
  hidden: number;
  removed: number;
  /** Removals that were made before `extra` was counted again. They are in the tally, but not in `extra`. */
  removedBefore?: number;
  /** Issues that could not be compared: of those that Jira listed, and of the receiver's others. */
  uncheckedMatches: number;
  uncheckedRows: number;
  /** The key of a project that would lose rows, though the token may only have lost sight of them. */
  unprovenProject?: string;
  ttl?: number;
}

const KEPT_MS = 365 * DAY;

export const NOTHING_COUNTED = {
  afterLane: undefined,
  extra: 0,
  hidden: 0,
  removed: 0,
  uncheckedRows: 0,
  unprovenProject: undefined,
};

export const AT_THE_START = {
  ...NOTHING_COUNTED,
  stage: 'list',
  afterIssue: undefined,
  sums: undefined,
  checked: 0,
  missing: 0,
  stale: 0,
  uncheckedMatches: 0,
  rows: 0,
  tally: undefined,
  removedBefore: undefined,
} as const;

export const loadVerification = (
  host: Host,
  webhookId: string,
): Promise<Verification | undefined> => loadRun<Verification>(host, 'verify', webhookId);

export function whyNoVerification(webhook: Webhook): Problem | undefined {
  if (webhook.source.kind === 'schedule')
    return invalid('schedule', 'a scheduled webhook has no mirror to verify');
  if (webhook.source.kind === 'entries')
    return invalid('on', 'a webhook with "enter" has no mirror to verify');
  if (takesIssueUpdates(subscriptionOf(webhook))) return undefined;
  return invalid('events', 'must include issue updates, which is how a mirror is repaired');
}

function removalsAskedBy(run: Verification | undefined): number | undefined {
  if (run?.status === 'needs-confirmation') return run.extra;
  return run?.status === 'done' ? undefined : run?.asked;
}

export const newVerification = (
  host: Host,
  webhookId: string,
  trigger: Verification['trigger'],
  last: Verification | undefined,
): Verification => ({
  pk: 'verify',
  sk: webhookId,
  id: randomId(host),
  status: 'running',
  trigger,
  asked: removalsAskedBy(last),
  startedAt: host.clock.now(),
  predatesMirrors: last?.predatesMirrors,
  ...AT_THE_START,
});

/** `confirm` agrees to the removals that were last asked about or, if none were, to any number. */
export async function startVerification(
  host: Host,
  webhook: Webhook,
  { confirm }: { confirm?: boolean },
): Promise<Verification> {
  const problem = whyNoVerification(webhook);
  if (problem) throw problem;
  await requireConnection(host, webhook, 'Verifying');
  const last = await loadVerification(host, webhook.id);
  const run = newVerification(host, webhook.id, 'admin', last);
  if (confirm) run.confirmed = run.asked ?? Number.MAX_SAFE_INTEGER;
  // An admin's run replaces one that Hookwell started by itself.
  if (await startRun(host, run, { replace: last && last.trigger !== 'admin' })) return run;
  throw new Problem(409, 'A verification is running; wait for it to end');
}

export function endVerification(
  host: Host,
  run: Verification,
  status: Exclude<Verification['status'], 'running'>,
  error?: string,
): Promise<boolean> {
  const finishedAt = host.clock.now();
  const ttl = ttlAt(finishedAt + KEPT_MS);
  return saveRun(host, {
    ...run,
    status,
    error,
    finishedAt,
    ttl,
    afterIssue: undefined,
    sums: undefined,
  });
}

/** Whether an admin must agree before this many rows are removed. */
export function needsConfirmation(run: Verification, removals: number): boolean {
  const unconfirmed = removals - (run.confirmed ?? 0);
  return unconfirmed > (run.unprovenProject ? 0 : Math.max(20, run.rows / 10));
}

export interface Verdict {
  unchecked: number;
  unrepaired: number;
  clean: boolean;
}

/** A repair counts only once the receiver has accepted it, which may be after the run has ended. */
export async function loadVerdict(host: Host, run: Verification): Promise<Verdict> {
  const { status, missing, stale, extra, hidden } = run;
  const { delivered } = await updatedTally(host, run);
  const differences = missing + stale + extra + (run.removedBefore ?? 0);
  const unchecked = run.uncheckedMatches + run.uncheckedRows;
  return {
    unchecked,
    unrepaired: Math.max(differences - delivered, 0),
    clean: status === 'done' && differences + hidden + unchecked === 0,
  };
}

/** What an admin should know about a run that has ended, besides its counts. */
export function adviceOn(run: Verification, webhook: Webhook): string | undefined {
  if (run.status === 'needs-confirmation') {
    const doubt = run.unprovenProject
      ? ` In the project ${run.unprovenProject}, the token sees no issues but its own, so it may have lost a permission.`
      : '';
    return `${run.extra} of the receiver's ${run.rows} issues would be removed.${doubt} Check that the filter and the Jira token's permissions are right, and then confirm.`;
  }
  if (run.status === 'done' && run.extra > 0 && !subscriptionOf(webhook).notifyOnLeave)
    return 'The extra issues were not removed, since the webhook does not have notifyOnLeave.';
  if (run.status === 'done' && run.uncheckedMatches + run.uncheckedRows > 0)
    return 'An issue is unchecked while a change to it is on its way, so verify again later. One that was last sent by release 0.2.0 or earlier stays unchecked until it is sent again, as by a backfill.';
  return undefined;
}
