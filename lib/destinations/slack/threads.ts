// Remembers the Slack thread of each issue. A thread belongs to the issue and not to a lane, since
// an issue and each of its comments have lanes of their own. A record holds no content.
import { siteKey } from '../../jira/site.ts';
import { ttlAt } from '../../platform/aws/items.ts';
import { type Key, type Table, table } from '../../platform/aws/table.ts';
import { DAY } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import type { Webhook } from '../../webhooks/webhook.ts';

export interface Thread {
  /** The channel's id and the first message's timestamp, as Slack gave them. */
  channel: string;
  ts: string;
  /** Set if the first message has something that an update must not replace, such as a comment. */
  keepsText?: boolean;
  /** A hash of what the first message shows, so that an update which changes nothing is not made. */
  shownId?: string;
  /** The delivery that was posted last. A repeat of it is not posted again. */
  deliveryId: string;
}

/** An issue that has been quiet for longer than this gets a new thread. */
const KEPT_MS = 370 * DAY;

const records = (host: Host): Table<Key & { thread?: Thread; ttl: number }> =>
  table(host, 'events');

const keyOf = (webhook: Webhook, issueId: string): Key => ({
  pk: `thread ${webhook.id} ${webhook.destinationVersion ?? 0} ${siteKey(webhook, issueId)}`,
});

export async function loadThread(
  host: Host,
  webhook: Webhook,
  issueId: string,
): Promise<Thread | undefined> {
  const [record] = await records(host).getMany([keyOf(webhook, issueId)]);
  return record?.thread;
}

/** Without a thread, the issue's next message starts one. */
export async function saveThread(
  host: Host,
  webhook: Webhook,
  issueId: string,
  thread: Thread | undefined,
): Promise<void> {
  const ttl = ttlAt(host.clock.now() + KEPT_MS);
  await records(host).put({ ...keyOf(webhook, issueId), thread, ttl });
}
