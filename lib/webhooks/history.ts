// Which webhooks there have been, and when each was on which site. The log is stored by webhook, so a
// search needs this to find the rows of deleted webhooks, and to read only the rows of one site.
import { siteOf } from '../jira/site.ts';
import { ttlAt } from '../platform/aws/items.ts';
import { inPartition, type Key, type Table, table } from '../platform/aws/table.ts';
import { DAY } from '../platform/clock.ts';
import type { Host } from '../platform/host.ts';
import { isSelfTest } from '../platform/self-test.ts';
import { inTeam, isInScope } from '../platform/team-scope.ts';
import { loadConfig, loadOwnTeam, MAX_RETENTION_DAYS } from './config.ts';
import type { SiteSpan, StoredWebhook } from './stored.ts';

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

/** What is kept of a webhook once it is deleted, for as long as its log rows can be. */
export type PastOrPresentWebhook = OnSites &
  Pick<StoredWebhook, 'id' | 'team' | 'teamSince'> & {
    /** Absent if release 0.2.0 deleted it. */
    name?: string;
    createdAt?: number;
  };

const retired = (
  host: Host,
): Table<Required<Key> & Omit<PastOrPresentWebhook, 'id'> & { retiredAt?: number; ttl: number }> =>
  table(host, 'config');

export async function retireWebhook(
  host: Host,
  { id, name, createdAt, site, siteSpans, team, teamSince }: StoredWebhook,
): Promise<void> {
  // Every search of the log would go on reading the rows of each self-test that has ever run.
  if (isSelfTest(siteOf({ site }).site)) return;
  await retired(host).put({
    pk: 'retired-webhook',
    sk: id,
    name,
    createdAt,
    site,
    siteSpans,
    team,
    teamSince,
    retiredAt: host.clock.now(),
    ttl: ttlAt(host.clock.now() + MAX_RETENTION_DAYS * DAY),
  });
}

/** The webhooks that may have log rows, by id. For a host that has a team, only that team's. */
export async function loadPastAndPresentWebhooks(
  host: Host,
): Promise<Map<string, PastOrPresentWebhook>> {
  const [items, { webhooks }] = await Promise.all([
    retired(host).all(inPartition('retired-webhook')),
    loadConfig(inTeam(host, undefined)),
  ]);
  // An earlier team of the same name was another team.
  const since = (await loadOwnTeam(host))?.createdAt ?? 0;
  const past = items.flatMap((item) =>
    (item.retiredAt ?? 0) < since ? [] : { ...item, id: item.sk },
  );
  // A delete that failed halfway leaves a webhook in both lists, and the present one wins.
  const all = [
    ...past,
    ...webhooks.flatMap(({ site, stored }) => (isSelfTest(site) ? [] : stored)),
  ];
  const byId = new Map<string, PastOrPresentWebhook>(all.map((each) => [each.id, each]));
  return new Map([...byId].filter(([, webhook]) => isInScope(host, webhook)));
}
