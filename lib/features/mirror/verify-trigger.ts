// Starts the verifications that no admin asked for. `webhooks/verify-rows.ts` makes their due rows.
import type { Job } from '../../due/job.ts';
import { describeConnection } from '../../jira/connection.ts';
import { DAY, HOUR } from '../../platform/clock.ts';
import { loadConfig } from '../../webhooks/config.ts';
import { isMirror, readVerifySubject } from '../../webhooks/verify-rows.ts';
import { startRun } from './runs.ts';
import { loadVerification, newVerification } from './verify-store.ts';

/** The state says when the daily runs were turned on. The first comes a day after that. */
export const verifyTriggerJob: Job<{ since: number }> = async (host, { subject, state }) => {
  const { webhookId, trigger } = readVerifySubject(subject);
  const webhook = (await loadConfig(host)).webhooksById.get(webhookId);
  if (!webhook || !isMirror(webhook)) return {};
  const now = host.clock.now();
  const last = await loadVerification(host, webhookId);
  const run = newVerification(host, webhookId, trigger, last);

  if (trigger !== 'daily') {
    // A run that is under way may have passed the issues that have now changed, so it starts again.
    if (last?.status === 'running' && trigger === 'project') run.confirmed = last.confirmed;
    if (await describeConnection(host, webhook)) await startRun(host, run, { replace: true });
    return {};
  }

  if (!webhook.reconcileSeconds) return {};
  const { since = now } = state ?? {};
  const dueAt = Math.max(since, last?.startedAt ?? 0) + DAY;
  if (dueAt > now) return { state: { since }, nextAt: dueAt };
  const isStarted =
    webhook.enabled && (await describeConnection(host, webhook)) && (await startRun(host, run));
  return { state: { since }, nextAt: now + (isStarted ? DAY : HOUR) };
};
