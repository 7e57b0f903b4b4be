// The messages that must be taken back and could not be. The monitor reports them as a trouble.
import { channelNameOf } from '../../destinations/slack/history.ts';
import type { MessageRecord } from '../../destinations/slack/messages.ts';
import { inPartition, type Key, type Table, table } from '../../platform/aws/table.ts';
import type { Host } from '../../platform/host.ts';

export interface StuckMessage {
  webhookId: string;
  /** The webhook's name, which is still needed once the webhook has been deleted. */
  name: string;
  link: string;
  error: string;
  isTemporary: boolean;
  since: number;
}

const PARTITION = 'slack-stuck';

const items = (host: Host): Table<Required<Key> & StuckMessage> => table(host, 'config');
const keyOf = (messageId: string): Required<Key> => ({ pk: PARTITION, sk: messageId });

/** Without a timestamp, it leads to the thread or the channel in which the message may be. */
export function linkTo({ channel, threadTs }: MessageRecord, ts = threadTs): string {
  const name = channelNameOf(channel);
  if (name) return `https://slack.com/app_redirect?channel=${encodeURIComponent(name)}`;
  const inChannel = `https://slack.com/archives/${channel}`;
  if (!ts) return inChannel;
  const query = threadTs && threadTs !== ts ? `?thread_ts=${threadTs}` : '';
  return `${inChannel}/p${ts.replace('.', '')}${query}`;
}

export async function loadStuck(host: Host, messageId: string): Promise<StuckMessage | undefined> {
  return (await items(host).getMany([keyOf(messageId)]))[0];
}

export const loadAllStuck = (host: Host): Promise<StuckMessage[]> =>
  items(host).all(inPartition(PARTITION));

export async function saveStuck(host: Host, messageId: string, stuck: StuckMessage): Promise<void> {
  await items(host).put({ ...stuck, ...keyOf(messageId) });
}

export async function deleteStuck(host: Host, messageId: string): Promise<void> {
  await items(host).delete(keyOf(messageId));
}
