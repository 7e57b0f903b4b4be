// The due rows that start a mirror's verification automatically.
import { type RowKey, rowKey } from '../due/row.ts';
import { wake } from '../due/wake.ts';
import { eachOf } from '../platform/batches.ts';
import { MINUTE } from '../platform/clock.ts';
import type { Host } from '../platform/host.ts';
import { subscriptionOf, takesIssueUpdates, tracksIssues, type Webhook } from './webhook.ts';

type Trigger = 'daily' | 'jql' | 'project';

/** Jira deletes a project's issues in the background, so its search can list them for a while. */
const VERIFY_AGAIN_AFTER_MS = 15 * MINUTE;

/** A chat channel or an alert is not a mirror, since it must not be sent every old issue. */
export const isMirror = (webhook: Webhook): boolean =>
  (subscriptionOf(webhook).notifyOnLeave ||
    subscriptionOf(webhook).reconcileSeconds !== undefined) &&
  takesIssueUpdates(subscriptionOf(webhook)) &&
  webhook.source.kind !== 'entries' &&
  webhook.body.kind !== 'preset';

export const verifyRowOf = ({ id }: Webhook, trigger: Trigger, suffix = ''): RowKey =>
  rowKey('verify-trigger', `${id} ${trigger}${suffix}`);

export function readVerifySubject(subject: string): { webhookId: string; trigger: Trigger } {
  const [webhookId = '', trigger] = subject.split(' ');
  return { webhookId, trigger: trigger as Trigger };
}

/** Starts the work that an edit calls for: keeping a new mirror's lanes, or verifying it. */
export async function followEdit(host: Host, before: Webhook, after: Webhook): Promise<void> {
  if (tracksIssues(after) && !tracksIssues(before))
    await wake(host, rowKey('keep-lanes', after.id));
  if (isMirror(after) && before.source.filter?.condition !== after.source.filter?.condition)
    await wake(host, verifyRowOf(after, 'jql'));
  // The daily row ends itself when it runs, and would otherwise stay for up to a day.
  if (subscriptionOf(before).reconcileSeconds && !subscriptionOf(after).reconcileSeconds)
    await wake(host, verifyRowOf(after, 'daily'));
}

export async function verifyAfterProjectChange(host: Host, webhooks: Webhook[]): Promise<void> {
  await eachOf(webhooks.filter(isMirror), 16, async (webhook) => {
    await wake(host, verifyRowOf(webhook, 'project'));
    await wake(
      host,
      verifyRowOf(webhook, 'project', ' again'),
      host.clock.now() + VERIFY_AGAIN_AFTER_MS,
    );
  });
}
