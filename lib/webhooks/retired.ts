// Deleted webhooks. The log is listed webhook by webhook, so each one's id and sites are kept for as
// long as its log rows can be.
import { ttlAt } from '../platform/aws/items.ts';
import { inPartition, type Key, type Table, table } from '../platform/aws/table.ts';
import { DAY } from '../platform/clock.ts';
import type { Host } from '../platform/host.ts';
import { MAX_RETENTION_DAYS } from './config.ts';
import type { OnSites } from './site-spans.ts';

export type RetiredWebhook = OnSites & { id: string };

const retired = (host: Host): Table<Required<Key> & OnSites & { ttl: number }> =>
  table(host, 'config');

export async function retireWebhook(
  host: Host,
  { id, site, siteSpans }: RetiredWebhook,
): Promise<void> {
  await retired(host).put({
    pk: 'retired-webhook',
    sk: id,
    site,
    siteSpans,
    ttl: ttlAt(host.clock.now() + MAX_RETENTION_DAYS * DAY),
  });
}

export async function loadRetiredWebhooks(host: Host): Promise<RetiredWebhook[]> {
  const items = await retired(host).all(inPartition('retired-webhook'));
  return items.map(({ sk, site, siteSpans }) => ({ id: sk, site, siteSpans }));
}
