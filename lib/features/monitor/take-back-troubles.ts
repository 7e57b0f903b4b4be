import { SECOND } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import { counted } from '../../platform/words.ts';
import type { Config } from '../../webhooks/config.ts';
import { hasHadBots } from '../../webhooks/former-bots.ts';
import { loadAllStuck, type StuckMessage } from '../take-back/stuck.ts';
import type { Trouble } from './trouble.ts';

const MAX_LINKS = 5;

function troubleOf(stuck: StuckMessage[], { webhooksById, settings }: Config): Trouble {
  const [first] = stuck.sort((a, b) => a.since - b.since) as [StuckMessage];
  const { webhookId } = first;
  const webhook = webhooksById.get(webhookId);
  const { name } = webhook ?? first;
  const links = stuck.slice(0, MAX_LINKS).map(({ link }) => link);
  const more = stuck.length > MAX_LINKS ? ' The log links to the others.' : '';
  const cause = `See ${links.join(' and ')} in Slack.${more} ${first.error}`;
  return {
    code: 'not-taken-back',
    ...(webhook ? { about: 'webhook', id: webhookId } : { about: 'deployment' }),
    severity: 'error',
    summary: `${name} could not take back ${counted(stuck.length, 'Slack message')}`,
    cause,
    notice: {
      eventType: 'hookwell:job.failing',
      subject: { webhookId, name },
      error: `Restricted or deleted content may still be readable. ${cause}`,
      count: stuck.length,
      since: first.since,
      afterMs: stuck.every((each) => each.isTemporary) ? settings.alertAfterSeconds * SECOND : 0,
      level: stuck.at(-1)?.since,
    },
  };
}

/** One trouble for each webhook, deleted or not, whose messages could not be taken back. */
export async function findTakeBackTroubles(
  host: Host,
  config: Config,
  onlyWebhookId?: string,
): Promise<Trouble[]> {
  const all = hasHadBots(config) ? await loadAllStuck(host) : [];
  const wanted = all.filter(({ webhookId }) => webhookId === (onlyWebhookId ?? webhookId));
  const byWebhook = Map.groupBy(wanted, ({ webhookId }) => webhookId);
  return [...byWebhook.values()].map((stuck) => troubleOf(stuck, config));
}
