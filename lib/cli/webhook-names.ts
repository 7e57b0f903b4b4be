import type { WebhookName } from '../admin/routes/webhooks.ts';
import type { WebhookView } from '../admin/webhooks/view.ts';
import type { Api } from './api.ts';
import { Failure } from './failure.ts';

const NAMES_OFFERED = 10;

export const listWebhooks = (api: Api): Promise<WebhookView[]> => api.list('GET /webhooks');

export const troubleOf = ({ disabledReason, health }: WebhookView): string | undefined =>
  disabledReason ?? health.jiraError ?? (health.failures > 0 ? health.lastError : undefined);

const listNames = (api: Api): Promise<WebhookName[]> => api.list('GET /webhook-names');

/** Finds a webhook's id from its name, or from the id itself, which logs and alarms show. */
export async function findWebhookId(api: Api, name: string): Promise<string> {
  const all = await listNames(api);
  const found = all.find((each) => each.name === name.trim()) ?? all.find(({ id }) => id === name);
  if (found) return found.id;
  const names = all.map((each) => JSON.stringify(each.name));
  const more = names.length > NAMES_OFFERED ? ' and more' : '';
  const offer =
    all.length > 0 ? ` The names: ${names.slice(0, NAMES_OFFERED).join(', ')}${more}.` : '';
  throw new Failure(`There is no webhook named ${JSON.stringify(name)}.${offer}`);
}

export const loadWebhook = async (api: Api, name: string): Promise<WebhookView> =>
  api.call('GET /webhooks/{id}', { id: await findWebhookId(api, name) });

/**
 * Looks up webhook names for log rows. An unknown id reloads the list; a deleted webhook shows its
 * id.
 */
export function webhookNamer(
  api: Api,
): <T extends { webhookId: string }>(rows: T[]) => Promise<(T & { webhook: string })[]> {
  const names = new Map<string, string>();
  return async (rows) => {
    if (rows.some(({ webhookId }) => !names.has(webhookId))) {
      for (const { webhookId } of rows) names.set(webhookId, webhookId);
      for (const { id, name } of await listNames(api).catch(() => [])) names.set(id, name);
    }
    return rows.map((row) => ({ ...row, webhook: names.get(row.webhookId) as string }));
  };
}
