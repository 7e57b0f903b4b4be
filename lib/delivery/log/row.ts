import type { Rejection } from '../../jira/jql/rejection.ts';
import { unlessDefault } from '../../jira/site.ts';
import { compressJson, decompressJson } from '../../platform/aws/compression.ts';
import { ttlAt } from '../../platform/aws/items.ts';
import { type Table, table } from '../../platform/aws/table.ts';
import { DAY, fromSortableTime, sortableTime } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import { derivedId } from '../../platform/ids.ts';
import { isSelfTest } from '../../platform/self-test.ts';
import type { Settings } from '../../webhooks/settings.ts';
import type { Webhook } from '../../webhooks/webhook.ts';
import type { LogCode, LogStatus } from './codes.ts';
import type { Content, PreparedRequest } from './content.ts';
import { chooseShard } from './time-index.ts';

/** What a list shows of a row. It is copied into the table's indexes. */
export interface LogSummary {
  /** Absent for the default site. */
  site?: string;
  code: LogCode;
  deliveryId: string;
  eventType: string;
  statusCode: number;
  attempt: number;
  durationMs: number;
  eventCount: number;
  /** Hookwell's own words, which every role may see. */
  error?: string;
  /** An error from a script or a template. It may quote an issue, so only admins see it. */
  privateError?: string;
  /** Set if the delivery was given up. */
  final?: true;
  /** Set if catch-up recovered some or all of its events. */
  recovered?: true;
  /** The retention period when the row was written. */
  keptDays?: number;
}

/** What a destination sent besides the body, with credentials and the URL's path masked. */
export interface SentRequest {
  method?: string;
  url?: string;
  headers: Record<string, string>;
}

/** Where a delivery was in a request that carried a batch. */
export interface PlaceInBatch {
  /** The same on the rows of one request. */
  requestId: string;
  index: number;
  size: number;
}

/** What it takes to show the request again or to replay it. The log holds no bodies. */
export interface LogDetail {
  entity?: string;
  content?: Content;
  request?: PreparedRequest;
  sent?: SentRequest;
  response?: string;
  /** Set if `response` is only the start of the reply. */
  isResponseCut?: true;
  /** For a destination that has to be looked for, the check on which the request relied. */
  checkedAt?: number;
  batch?: PlaceInBatch;
  /** For a skip by the filter, the clause that failed. Only admins may see its values. */
  rejection?: Rejection;
}

export interface LogEntry extends Partial<LogSummary>, LogDetail {
  status: LogStatus;
  code: LogCode;
  eventType: string;
  elementId: string;
  issueKey?: string;
  replayId?: string;
}

/** The element is the partition, so three writes serve look-ups by element, issue and webhook. */
export interface LogItem {
  pk: string;
  /** The time, followed by an id that is derived from the row. */
  sk: string;
  feed: string;
  /** Its partition in the index by time, if it is in that. */
  shard?: string;
  issueKey?: string;
  /** Set on the rows of a replay. */
  replayId?: string;
  /** `LogSummary` as JSON. */
  row: string;
  /** `LogDetail` as JSON, compressed so that a usual row takes one write unit. */
  detail: Uint8Array;
  ttl: number;
  /** Never stored. It marks a row from before its webhook joined the reader's team, whose content is not theirs. */
  isFromBeforeMove?: true;
}

/** What the indexes hold of a row. */
export type ListedLog = Omit<LogItem, 'detail' | 'ttl' | 'replayId'>;

export const logTable = (host: Host): Table<LogItem> => table(host, 'logs');

export const feedOf = (webhookId: string, status: LogStatus): string => `${webhookId} ${status}`;
export const webhookIdOf = ({ feed }: ListedLog): string => feed.slice(0, feed.indexOf(' '));
export const statusOf = ({ feed }: ListedLog): LogStatus =>
  feed.slice(feed.indexOf(' ') + 1) as LogStatus;
export const summaryOf = ({ row }: ListedLog): LogSummary => JSON.parse(row) as LogSummary;
export const detailOf = ({ detail }: LogItem): LogDetail => decompressJson(detail);
export const timeOf = ({ sk }: ListedLog): number => fromSortableTime(sk);

/** A success stores less of the reply, so that its row stays within one write unit. */
const maxResponseLength = (status: LogStatus): number => (status === 'success' ? 200 : 2000);

/** A row with no request takes its `deliveryId` from what it says, so a repeat can be recognised. */
export async function writeLog(
  host: Host,
  { webhook, settings }: { webhook: Pick<Webhook, 'id' | 'site'>; settings: Settings },
  entry: LogEntry,
): Promise<LogItem> {
  const {
    status,
    elementId,
    issueKey,
    entity,
    content,
    request,
    sent,
    response,
    rejection,
    checkedAt,
    batch,
    replayId,
    ...given
  } = entry;
  const now = host.clock.now();
  const id = derivedId(JSON.stringify([webhook.id, entry])).slice(0, 8);
  const summary: LogSummary = {
    deliveryId: request?.deliveryId ?? `unsent_${id}`,
    site: unlessDefault(webhook.site),
    statusCode: 0,
    attempt: 0,
    durationMs: 0,
    eventCount: content?.eventIds.length ?? 0,
    ...given,
    error: given.error?.slice(0, 1000).toWellFormed(),
    privateError: given.privateError?.slice(0, 1000).toWellFormed(),
    keptDays: settings.retentionDays,
  };
  const kept = response?.slice(0, maxResponseLength(status));
  const isResponseCut = kept !== response || undefined;
  const detail: LogDetail = {
    entity,
    content,
    request,
    sent,
    response: kept?.toWellFormed(),
    isResponseCut,
    rejection,
    checkedAt,
    batch,
  };
  const item: LogItem = {
    pk: elementId,
    sk: sortableTime(now) + id,
    feed: feedOf(webhook.id, status),
    // The list of every webhook's rows leaves out the self-test's.
    shard: isSelfTest(webhook.site) ? undefined : await chooseShard(host, status, id),
    issueKey: issueKey?.toUpperCase(),
    replayId,
    row: JSON.stringify(summary),
    detail: compressJson(detail),
    ttl: ttlAt(now + settings.retentionDays * DAY),
  };
  await logTable(host).put(item);
  return item;
}

/** The rows about one element since a time, oldest first. By default, every webhook's, by a consistent read. */
export async function loadElementLog(
  host: Host,
  elementId: string,
  since: number,
  { webhookId, stale }: { webhookId?: string; stale?: boolean } = {},
): Promise<LogItem[]> {
  const items = await logTable(host).all({
    stale,
    where: '#pk = :elementId AND #sk >= :from',
    values: { elementId, from: sortableTime(since) },
  });
  return items.filter((item) => webhookId === undefined || webhookIdOf(item) === webhookId);
}
