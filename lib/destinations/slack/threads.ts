// Remembers the Slack thread of each issue. A thread belongs to the issue and not to a lane, since
// an issue and each of its comments have lanes of their own. A record holds no content.
import { issueEntity } from '../../events/restrictions.ts';
import { type Site, siteKey } from '../../jira/site.ts';
import { ttlAt } from '../../platform/aws/items.ts';
import { type Key, type Table, table } from '../../platform/aws/table.ts';
import { DAY } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import type { MessageRecord } from './messages.ts';

export interface Thread {
  /** The channel's id and the first message's timestamp, as Slack gave them. */
  channel: string;
  ts: string;
  /** The id of the first message's record. */
  messageId: string;
  /** Set if the thread began before messages were recorded. */
  hasUnrecordedMessages?: true;
  /** Set if the first message has something that an update must not replace, such as a comment. */
  keepsText?: boolean;
  /** Set if the channel allows no threads, so that later messages are posted beside the first. */
  takesNoReplies?: true;
  /** A hash of what the first message shows, so that an update which changes nothing is not made. */
  shownId?: string;
  /** The delivery that was posted last. A repeat of it is not posted again. */
  deliveryId: string;
}

/** Each destination that a webhook has had has its own thread for an issue. */
export interface ThreadKey extends Site {
  webhookId: string;
  destinationVersion: number;
  issueId: string;
}

/** An issue that has been quiet for longer than this gets a new thread. */
const KEPT_MS = 370 * DAY;

const records = (host: Host): Table<Key & { thread?: Thread; ttl: number }> =>
  table(host, 'events');

const pkOf = (key: ThreadKey): string =>
  `thread ${key.webhookId} ${key.destinationVersion} ${siteKey(key, key.issueId)}`;

/** The threads that exist, each with its key. */
export async function loadThreads(host: Host, keys: ThreadKey[]): Promise<[ThreadKey, Thread][]> {
  const byPk = new Map(keys.map((key) => [pkOf(key), key]));
  const items = await records(host).getMany([...byPk.keys()].map((pk) => ({ pk })));
  return items.flatMap(({ pk, thread }) => (thread ? [[byPk.get(pk) as ThreadKey, thread]] : []));
}

/** Without a thread, the issue's next message starts one. */
export async function saveThread(
  host: Host,
  key: ThreadKey,
  thread: Thread | undefined,
): Promise<void> {
  await records(host).put({ pk: pkOf(key), thread, ttl: ttlAt(host.clock.now() + KEPT_MS) });
}

/** A record for a first message that has none, from what its thread says about it. */
export const firstMessageOf = (
  { issueId, ...key }: ThreadKey,
  { messageId, channel, ts, deliveryId, hasUnrecordedMessages }: Thread,
  known: Pick<MessageRecord, 'apiUrl' | 'issueKeys' | 'preparedAt' | 'includeRestricted'>,
): MessageRecord => ({
  ...key,
  ...known,
  id: messageId,
  deliveryId,
  channel,
  timestamps: [ts],
  hasUnrecordedReplies: hasUnrecordedMessages,
  shows: [{ entity: issueEntity(issueId) }],
});
