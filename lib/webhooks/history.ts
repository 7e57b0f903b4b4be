// Which webhooks there have been, and when each was on which site. The log is stored by webhook, so a
// search needs this to find the rows of deleted webhooks, and to read only the rows of one site.
import { siteOf } from '../jira/site.ts';
import { ttlAt } from '../platform/aws/items.ts';
import { inPartition, type Key, type Table, table } from '../platform/aws/table.ts';
import { DAY } from '../platform/clock.ts';
import type { Host } from '../platform/host.ts';
import { MAX_RETENTION_DAYS } from './config.ts';
import type { SiteSpan } from './stored.ts';

export interface OnSites {
  site?: string;
  /** One for each site that the webhook has been on. Absent if it has never moved. */
  siteSpans?: SiteSpan[];
}

export const siteSpansOf = ({ site, siteSpans }: OnSites): SiteSpan[] =>
  siteSpans ?? [{ site: siteOf({ site }).site }];

/** The spans to store with a webhook that is being saved on `site`. */
export function siteSpansAfterSave(
  before: OnSites,
  site: string,
  now: number,
): SiteSpan[] | undefined {
  if (siteOf(before).site === site) return before.siteSpans;
  const spans = siteSpansOf(before);
  const current = spans.find((span) => span.site === site) ?? { site, from: now };
  return [
    ...spans.filter((span) => span !== current).map((span) => ({ until: now, ...span })),
    { site, from: current.from },
  ];
}

/** A deleted webhook. It is kept for as long as its log rows can be. */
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
