// The ids of deleted webhooks. The log is listed webhook by webhook, so each id is kept for as long
// as its log rows can be.
import { ttlAt } from '../platform/aws/items.ts';
import { inPartition, type Key, type Table, table } from '../platform/aws/table.ts';
import { DAY } from '../platform/clock.ts';
import type { Host } from '../platform/host.ts';
import { MAX_RETENTION_DAYS } from './config.ts';

const retired = (host: Host): Table<Required<Key> & { ttl: number }> => table(host, 'config');

export async function retireWebhookId(host: Host, id: string): Promise<void> {
  await retired(host).put({
    pk: 'retired-webhook',
    sk: id,
    ttl: ttlAt(host.clock.now() + MAX_RETENTION_DAYS * DAY),
  });
}

export async function retiredWebhookIds(host: Host): Promise<string[]> {
  const items = await retired(host).all(inPartition('retired-webhook'));
  return items.map(({ sk }) => sk);
}
