import { typeNamed } from '../../jira/events/catalogue.ts';
import { siteOf } from '../../jira/site.ts';
import type { Search } from '../../platform/aws/table.ts';
import { eachOf } from '../../platform/batches.ts';
import { DAY, MINUTE, sortableTime } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import { loadConfig, MAX_RETENTION_DAYS } from '../../webhooks/config.ts';
import { loadPastAndPresentWebhooks, siteSpansOf } from '../../webhooks/history.ts';
import type { SiteSpan } from '../../webhooks/stored.ts';
import { loadTeamView, type TeamView } from '../../webhooks/team-view.ts';
import { LOG_STATUSES, type LogStatus } from './codes.ts';
import {
  feedOf,
  type ListedLog,
  type LogItem,
  logTable,
  statusOf,
  summaryOf,
  timeOf,
  webhookIdOf,
} from './row.ts';
import { shardsOf, TIME_INDEX } from './time-index.ts';

/** Another name under which one site has rows about an issue: a key, or an element such as a worklog. */
export type OtherName = { site: string } & (
  { issueKey: string } | { noun: string; elementId: string }
);

export interface LogQuery {
  webhookId?: string;
  site?: string;
  status?: LogStatus;
  elementId?: string;
  issueKey?: string;
  /** Rows under these names count as having `issueKey`. */
  otherNames?: OtherName[];
  deliveryId?: string;
  since?: number;
  /** A row's `sk`. Only older rows are given. */
  before?: string;
}

type Times = Pick<SiteSpan, 'from' | 'until'>;

interface Partition extends Times {
  index?: string;
  attribute: string;
  value: string;
}

/** Work that began before a webhook moved can log a row for the old site until its function ends. */
const MOVE_MARGIN_MS = 20 * MINUTE;

/** The clocks of two functions can differ a little. */
const CLOCK_SKEW_MS = MINUTE;

/** The webhooks, deleted ones too, that may have rows, and the times between which those can be. */
async function loadWebhookSpans(
  host: Host,
  { webhookId, site }: LogQuery,
): Promise<({ id: string; createdAt?: number } & Times)[]> {
  if (webhookId && !site) return [{ id: webhookId }];
  const byId = await loadPastAndPresentWebhooks(host);
  if (!site) return Array.from(byId.values(), ({ id, createdAt }) => ({ id, createdAt }));
  return [...byId.values()]
    .filter(({ id }) => !webhookId || id === webhookId)
    .flatMap((webhook) =>
      siteSpansOf(webhook)
        .filter((span) => span.site === site)
        .map(({ from, until }) => ({
          id: webhook.id,
          from: from && from - CLOCK_SKEW_MS,
          until: until && until + MOVE_MARGIN_MS,
        })),
    );
}

const partitionOf = (name: { issueKey: string } | { elementId: string }): Partition =>
  'issueKey' in name
    ? { index: 'byIssue', attribute: 'issueKey', value: name.issueKey }
    : { attribute: 'pk', value: name.elementId };

function hasName(row: ListedLog, name: OtherName): boolean {
  const isNamed =
    'issueKey' in name
      ? row.issueKey === name.issueKey
      : row.pk === name.elementId && typeNamed(summaryOf(row).eventType).noun === name.noun;
  return isNamed && siteOf(summaryOf(row)).site === name.site;
}

/**
 * The fewest partitions that hold every row asked for. None of this is a scan. They come in groups,
 * and each group's rows are older than those of the one before, so a caller may never need it.
 */
async function* partitionsFor(host: Host, query: LogQuery): AsyncGenerator<Partition[]> {
  const { elementId, issueKey, otherNames = [], status, webhookId, site } = query;
  if (elementId) return yield [partitionOf({ elementId })];
  if (issueKey) return yield [{ issueKey }, ...otherNames].map(partitionOf);

  const statuses = status ? [status] : LOG_STATUSES;
  const isOfAll = !webhookId && !site && host.team === undefined;
  const from = isOfAll ? (await loadConfig(host)).logIndexedSince : undefined;
  if (from !== undefined) {
    const shards = statuses.flatMap(shardsOf);
    yield shards.map((value) => ({ index: TIME_INDEX, attribute: 'shard', value, from }));
    if (from <= (query.since ?? 0)) return;
  }
  const spans = (await loadWebhookSpans(host, query)).filter(
    ({ createdAt = 0 }) => from === undefined || createdAt < from + CLOCK_SKEW_MS,
  );
  yield spans.flatMap(({ id, createdAt: _, ...times }) =>
    statuses.map((each) => ({
      index: 'byFeed',
      attribute: 'feed',
      value: feedOf(id, each),
      until: from,
      ...times,
    })),
  );
}

/** The rows of the partitions between two sort keys, newest first. */
async function* readMerged(
  host: Host,
  all: Partition[],
  { since, before }: { since: number; before: string },
  expected: number,
): AsyncGenerator<ListedLog> {
  const partitions = all
    .map(({ from = 0, until, ...partition }) => ({
      ...partition,
      from: sortableTime(Math.max(since, from)),
      to: until && sortableTime(until) < before ? sortableTime(until) : before,
    }))
    .filter(({ from, to }) => from <= to);
  const logs = logTable(host);

  // Each partition starts with its share of the page, and is read further only if it runs out.
  const firstLimit = Math.min(expected + 2, Math.ceil((3 * expected) / partitions.length) + 2);
  let sources = await eachOf(partitions, 32, async ({ index, attribute, value, from, to }) => {
    const search: Search = {
      index,
      where: `#${attribute} = :value AND #sk BETWEEN :from AND :to`,
      values: { value, from, to },
      descending: true,
    };
    return { search, limit: firstLimit, ...(await logs.page({ ...search, limit: firstLimit })) };
  });
  // Pages double, so what is read stays in proportion to what is taken, however many partitions.
  async function topUp(source: (typeof sources)[number]): Promise<void> {
    const limit = Math.min(2 * source.limit, Math.max(expected, 50));
    const { items, next } = await logs.page({ ...source.search, limit, after: source.next });
    Object.assign(source, { limit, items: [...source.items, ...items], next });
  }

  // A row can be in two of an issue's partitions, and then comes twice running.
  let last: ListedLog | undefined;
  for (;;) {
    sources = sources.filter(({ items }) => items.length > 0);
    if (sources.length === 0) return;
    const newest = sources.reduce((a, b) =>
      (a.items[0] as LogItem).sk > (b.items[0] as LogItem).sk ? a : b,
    );
    const row = newest.items.shift() as LogItem;
    if (row.sk !== last?.sk || row.pk !== last.pk) yield row;
    last = row;
    if (newest.items.length === 0 && newest.next) {
      const low = sources.filter(({ items, limit, next }) => next && items.length <= limit / 2);
      await eachOf(low, 32, topUp);
    }
  }
}

/** Events that are about no project, and reach a team only if they are its own. */
const OWN_FAMILIES = ['custom', 'hookwell'];

/** The row as a team may see it, or undefined if it may not. With no team, it is the row itself. */
export function rowShownTo<Row extends ListedLog>(
  view: TeamView | undefined,
  row: Row,
): Row | undefined {
  if (!view) return row;
  const webhookId = webhookIdOf(row);
  const { privateError: _, ...summary } = summaryOf(row);
  // A request is checked against the projects as it leaves. Another skip can come before that check.
  const checkedAt = statusOf(row) === 'skipped' || summary.attempt === 0 ? 0 : timeOf(row);
  const isOwnEvent = !row.issueKey && OWN_FAMILIES.includes(typeNamed(summary.eventType).family);
  const isOwnRow = view.hasOwnedSince(webhookId, timeOf(row));
  if (summary.code === 'outside-team' && !view.hasKey(row.issueKey)) return undefined;
  if (!view.shows(webhookId, row.issueKey, checkedAt) && !(isOwnEvent && isOwnRow))
    return undefined;
  // The row of a leave notice has the issue's new key, which the notice itself does not give.
  const shown = { ...row, issueKey: view.hasKey(row.issueKey) ? row.issueKey : undefined };
  return isOwnRow ? shown : { ...shown, row: JSON.stringify(summary), isFromBeforeMove: true };
}

/** The rows that match and that the host's team may see, newest first. `expected` is about how many the caller will take. */
export async function* searchLogs(
  host: Host,
  given: LogQuery,
  expected: number,
): AsyncGenerator<ListedLog> {
  const query = { ...given, issueKey: given.issueKey?.toUpperCase() };
  const { otherNames = [] } = query;
  const { retentionDays } = (await loadConfig(host)).settings;
  const view = await loadTeamView(host);
  const now = host.clock.now();
  const since = Math.max(query.since ?? 0, now - MAX_RETENTION_DAYS * DAY);
  const before = query.before ?? '~';
  const matches = (row: ListedLog): boolean =>
    row.sk !== before &&
    // An expired item stays readable until DynamoDB deletes it.
    timeOf(row) + (summaryOf(row).keptDays ?? retentionDays) * DAY >= now &&
    (!query.webhookId || webhookIdOf(row) === query.webhookId) &&
    (!query.site || siteOf(summaryOf(row)).site === query.site) &&
    (!query.status || statusOf(row) === query.status) &&
    (!query.deliveryId || summaryOf(row).deliveryId === query.deliveryId) &&
    (!query.issueKey ||
      row.issueKey === query.issueKey ||
      otherNames.some((name) => hasName(row, name)));

  for await (const partitions of partitionsFor(host, { ...query, since })) {
    for await (const row of readMerged(host, partitions, { since, before }, expected)) {
      const shown = rowShownTo(view, row);
      if (shown && matches(shown)) yield shown;
    }
  }
}
