import { describeReplay as describe } from '../../admin/logs/wording.ts';
import { api } from '../api/client.ts';

/** Says what came of replaying several of a webhook's deliveries. */
export async function describeReplay(webhookId: string, replayed: number): Promise<string> {
  // The replay has succeeded, so a failure to read the webhook must not be shown as its failure.
  const webhook = await api('GET /webhooks/{id}', { id: webhookId }).catch(() => undefined);
  if (webhook?.enabled === false) return describe({ replayed, heldBy: 'disabled' });
  return describe({ replayed, heldBy: webhook?.health.state === 'down' ? 'receiver' : undefined });
}
