// Only the Slack app that posted a message can edit or delete it. So when a webhook is deleted, or
// is given another token or destination, its sealed token is kept for taking messages back.
// docs/examples/copy-slack-records.sh writes such items too.
import { inPartition, type Key, type Table, table } from '../platform/aws/table.ts';
import type { Host } from '../platform/host.ts';
import { type Config, loadConfig, noteFormerBot } from './config.ts';
import type { Webhook } from './webhook.ts';

/** A webhook that posts as a Slack bot, or an earlier version of a webhook that did. */
export type Bot = Pick<
  Webhook,
  'id' | 'name' | 'team' | 'site' | 'credentials' | 'destinationVersion' | 'privacy'
>;

export const isBot = ({ destination }: Webhook): boolean => destination.kind === 'slack';

const PARTITION = 'former-bot';

const formerBots = (host: Host): Table<Key & { bot: Bot }> => table(host, 'config');

export const hasHadBots = ({ webhooks, hasFormerBots }: Config): boolean =>
  hasFormerBots || webhooks.some(isBot);

/** Call it before the write that replaces or deletes the webhook. */
export async function keepFormerBot(host: Host, webhook: Webhook): Promise<void> {
  const { id, name, team, site, credentials, destinationVersion, privacy, etag } = webhook;
  const bot = { id, name, team, site, credentials, destinationVersion, privacy };
  await formerBots(host).put({ pk: PARTITION, sk: `${id} ${etag}`, bot });
  await noteFormerBot(host);
}

/** The present bots, and then the former ones. One webhook can be listed several times. */
export async function loadBots(host: Host): Promise<Bot[]> {
  const { webhooks, hasFormerBots } = await loadConfig(host);
  const former = hasFormerBots ? await formerBots(host).all(inPartition(PARTITION)) : [];
  return [...webhooks.filter(isBot), ...former.map(({ bot }) => bot)];
}
