import { eachOf } from '../../platform/batches.ts';
import { SECOND } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import { Problem } from '../../platform/problem.ts';
import { loadConfig } from '../../webhooks/config.ts';
import { isResolved, NAME_LISTS } from '../../webhooks/resolved-names.ts';
import type { Webhook } from '../../webhooks/webhook.ts';
import { recheckWebhook } from './save.ts';

/** The time that an admin request has left once it has checked the connection. */
const BUDGET_MS = 8 * SECOND;
const AT_ONCE = 16;

const isUnchecked = ({ stored }: Webhook): boolean =>
  Boolean(stored.filter && !stored.filter.checked) ||
  !NAME_LISTS.every((list) => isResolved(stored.typedNames ?? {}, list));

/** Saves again each of a site's webhooks whose filter or names Jira has not yet checked, and gives the warnings. */
export async function recheckWebhooks(host: Host, site: string): Promise<string[]> {
  const endAt = host.clock.now() + BUDGET_MS;
  async function recheck(webhook: Webhook): Promise<string[]> {
    if (host.clock.now() >= endAt)
      return ['There was no time to check it. Save it, or the connection, again.'];
    try {
      return await recheckWebhook(host, webhook);
    } catch (error) {
      if (error instanceof Problem) return [error.message];
      throw error;
    }
  }
  const unchecked = (await loadConfig(host)).webhooks.filter(
    (each) => each.site === site && isUnchecked(each),
  );
  const warnings = await eachOf(unchecked, AT_ONCE, async (webhook) =>
    (await recheck(webhook)).map((warning) => `Webhook "${webhook.name}": ${warning}`),
  );
  return warnings.flat();
}
