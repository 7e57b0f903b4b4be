import * as z from 'zod';
import {
  type BodySource,
  type BuiltBody,
  detailOf,
  type ListedLog,
  loadLatestReplay,
  LOG_CODES,
  LOG_STATUSES,
  type LogItem,
  logTable,
  type PlaceInBatch,
  rowShownTo,
  replayableEvents,
  searchLogs,
  statusOf,
  summaryOf,
  timeOf,
  Unsendable,
  webhookIdOf,
} from '../../delivery/index.ts';
import { batchBodyOf, batchLinesOf } from '../../destinations/batch.ts';
import { type EventCache, EventUnavailable, loadEvents } from '../../events/store.ts';
import type { Body } from '../../jira/events/body.ts';
import { siteOf } from '../../jira/site.ts';
import { buildBody } from '../../payloads/body.ts';
import { policyOf } from '../../payloads/kinds.ts';
import { isKey } from '../../platform/aws/table.ts';
import { chunked } from '../../platform/batches.ts';
import { isoTime, SECOND, sortableTime } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import { notFound } from '../../platform/problem.ts';
import { loadTeamView } from '../../webhooks/team-view.ts';

export const logRowSchema = z
  .object({
    id: z.string(),
    deliveryId: z.string(),
    webhookId: z.string(),
    site: z.string(),
    eventType: z.string(),
    elementId: z.string(),
    issueKey: z.string().optional(),
    status: z.enum(LOG_STATUSES),
    code: z.enum(LOG_CODES).describe('What happened. Unlike `error`, it is never reworded'),
    statusCode: z.number().describe('0 where there was no reply'),
    attempt: z.number().describe('0 where no request was made'),
    durationMs: z.number(),
    eventCount: z.number(),
    error: z.string().optional(),
    final: z
      .literal(true)
      .optional()
      .describe('It failed, and will not be tried again unless replayed'),
    recovered: z.literal(true).optional().describe('Catch-up recovered some or all of its events'),
    at: z.iso.datetime(),
  })
  .meta({ id: 'LogRow' });

const requestSchema = z.object({
  method: z.string().optional(),
  url: z.string().optional(),
  headers: z.record(z.string(), z.string()),
  body: z.string().optional(),
  item: z.string().optional().describe("For a batch, this row's own part of the body"),
  truncated: z.boolean().optional(),
  unavailable: z.string().optional().describe('Why the body cannot be shown'),
});

export const logDetailSchema = logRowSchema
  .extend({
    request: requestSchema
      .optional()
      .describe("As it was sent, with credentials and the URL's path masked"),
    response: z
      .object({ statusCode: z.number(), body: z.string(), truncated: z.boolean().optional() })
      .optional(),
    replayable: z.boolean(),
    replay: z
      .object({ logId: z.string().optional().describe('Absent until it has been tried') })
      .optional()
      .describe('The latest replay of its events'),
  })
  .meta({ id: 'LogDetail' });

export type LogRow = z.infer<typeof logRowSchema>;
export type LogRowDetail = z.infer<typeof logDetailSchema>;
type ShownBody = Pick<z.infer<typeof requestSchema>, 'body' | 'item' | 'truncated' | 'unavailable'>;

/** Keeps a reply within Lambda's 6 MB, however the text is escaped. */
const MAX_SHOWN_CHARS = 750_000;

const SK_LENGTH = 17;

/** An error from a script or a template may quote an issue, so it needs `showsContent`. */
export function logRowOf(item: ListedLog, showsContent = false): LogRow {
  const { privateError, keptDays: _keptDays, ...summary } = summaryOf(item);
  return {
    id: item.sk + Buffer.from(item.pk).toString('base64url'),
    webhookId: webhookIdOf(item),
    elementId: item.pk,
    issueKey: item.issueKey,
    status: statusOf(item),
    ...summary,
    site: siteOf(summary).site,
    ...(showsContent && privateError && { error: privateError }),
    at: isoTime(timeOf(item)),
  };
}

export async function requireLog(host: Host, id: string): Promise<LogItem> {
  const key = {
    pk: Buffer.from(id.slice(SK_LENGTH), 'base64url').toString(),
    sk: id.slice(0, SK_LENGTH),
  };
  const stored = isKey(key) ? await logTable(host).get(key) : undefined;
  const item = stored && rowShownTo(await loadTeamView(host), stored);
  if (!item || item.ttl * SECOND < host.clock.now()) throw notFound(`log row with the id ${id}`);
  return item;
}

export const shownBody = (body: string): ShownBody =>
  body.length > MAX_SHOWN_CHARS
    ? { body: body.slice(0, MAX_SHOWN_CHARS).toWellFormed(), truncated: true }
    : { body };

/**
 * A scheduled list can be far larger than the admin function's memory, so it is not always rebuilt.
 */
export const MAX_REBUILT_BYTES = 50_000_000;

const FROM_BEFORE_MOVE = 'It is from before the webhook was moved into the team';

/** What a row's body is built from. Throws `EventUnavailable`. */
async function loadSource(
  host: Host,
  item: LogItem,
  cache: EventCache = new Map(),
): Promise<BodySource> {
  const { content, request = { deliveryId: 'msg_preview', sequence: 1, formatId: '' } } =
    detailOf(item);
  if (!content) throw new EventUnavailable('That row has no events');
  if (item.isFromBeforeMove) throw new EventUnavailable(FROM_BEFORE_MOVE);
  if (summaryOf(item).code === 'erased') throw new EventUnavailable('Its events were erased');
  const events = await loadEvents(
    host,
    [...content.eventIds, ...(request.stateId ? [request.stateId] : [])],
    cache,
  );
  if (events.some(({ bytes = 0 }) => bytes > MAX_REBUILT_BYTES))
    throw new EventUnavailable('The body is too large to show');
  return { content, request, elementId: item.pk, cache };
}

/** A row's payload before redaction and rendering. Throws `EventUnavailable`. */
export async function loadLoggedPayload(host: Host, item: LogItem): Promise<Body> {
  const source = await loadSource(host, item);
  return policyOf(source.content.kind).build(host, source);
}

/** The log holds no bodies, so a delivery's is built again from the stored events. Text says why it cannot be. */
async function rebuildDelivery(
  host: Host,
  item: LogItem,
  cache?: EventCache,
): Promise<BuiltBody | string> {
  try {
    return await buildBody(host, undefined, await loadSource(host, item, cache));
  } catch (error) {
    if (error instanceof EventUnavailable || error instanceof Unsendable) return error.message;
    throw error;
  }
}

/** The rows of a batch are written within this long of each other, even if there are thousands. */
const BATCH_LOGGING_MS = 30 * SECOND;
const ROWS_PER_READ = 100;

/** The rows of the request that carried this row's batch, in the order of its items. Some may be missing. */
async function loadBatchRows(
  host: Host,
  row: LogItem,
  { requestId, size }: PlaceInBatch,
): Promise<LogItem[]> {
  if (size === 1) return [row];
  const at = timeOf(row);
  const query = {
    webhookId: webhookIdOf(row),
    since: at - BATCH_LOGGING_MS,
    before: sortableTime(at + BATCH_LOGGING_MS),
  };
  const near = await Array.fromAsync(searchLogs(host, query, Math.max(size, ROWS_PER_READ)));
  // One request has one duration, which rules out most other rows without a read.
  const { durationMs } = summaryOf(row);
  const likely = near.filter(
    (each) => !each.isFromBeforeMove && summaryOf(each).durationMs === durationMs,
  );
  return (await logTable(host).getMany(likely))
    .flatMap((item) => {
      const { batch } = detailOf(item);
      return batch?.requestId === requestId ? { item, index: batch.index } : [];
    })
    .sort((a, b) => a.index - b.index)
    .map(({ item }) => item);
}

async function* rebuildDeliveries(host: Host, rows: LogItem[]): AsyncGenerator<BuiltBody | string> {
  for (const some of chunked(rows, ROWS_PER_READ)) {
    const cache: EventCache = new Map();
    await loadEvents(
      host,
      some.flatMap((row) => detailOf(row).content?.eventIds ?? []),
      cache,
    );
    for (const row of some) yield rebuildDelivery(host, row, cache);
  }
}

/** A batch's whole body, or as much of its start as can be shown. */
async function rebuildBatch(host: Host, row: LogItem): Promise<ShownBody> {
  const { batch, sent } = detailOf(row);
  const rows = batch ? await loadBatchRows(host, row, batch) : [];
  if (rows.length !== batch?.size)
    return { unavailable: 'It was sent in a batch, and the log does not have all of that batch' };
  const items: BuiltBody[] = [];
  let length = 0;
  for await (const item of rebuildDeliveries(host, rows)) {
    if (typeof item === 'string')
      return { unavailable: `Another item of its batch cannot be shown. ${item}` };
    items.push(item);
    length += item.body.toString().length;
    if (length > MAX_SHOWN_CHARS) break;
  }
  const shown = shownBody(sent?.method === 'PutObject' ? batchLinesOf(items) : batchBodyOf(items));
  return items.length < rows.length ? { ...shown, truncated: true } : shown;
}

async function rebuildBody(host: Host, row: LogItem, cache: EventCache): Promise<ShownBody> {
  const own = await rebuildDelivery(host, row, cache);
  if (typeof own === 'string') return { unavailable: own };
  const shown = shownBody(own.body.toString());
  const { batch, sent } = detailOf(row);
  // A row of an earlier release shows only by its header that it was part of a batch.
  if (!batch && !sent?.headers['webhook-id']?.startsWith('batch_')) return shown;
  // With the whole body beside it, a very long item would not fit in the reply.
  const item = own.body.toString().length <= MAX_SHOWN_CHARS / 4 ? shown.body : undefined;
  return { ...(await rebuildBatch(host, row)), item };
}

export async function loadLogDetail(host: Host, item: LogItem): Promise<LogRowDetail> {
  const row = logRowOf(item, true);
  const { content, request, sent, response, isResponseCut } = detailOf(item);
  const cache: EventCache = new Map();
  const events = await loadEvents(host, content?.eventIds ?? [], cache);
  const replayable =
    content !== undefined &&
    (row.code !== 'erased' || replayableEvents(content, events).length > 0);
  const latest = await loadLatestReplay(host, item);
  const replay = latest && { logId: latest === 'waiting' ? undefined : logRowOf(latest).id };
  if (item.isFromBeforeMove)
    return { ...row, request: { headers: {}, unavailable: FROM_BEFORE_MOVE }, replayable, replay };
  return {
    ...row,
    request: request
      ? {
          headers: { 'webhook-id': request.deliveryId },
          ...sent,
          ...(await rebuildBody(host, item, cache)),
        }
      : sent,
    response:
      response === undefined
        ? undefined
        : { statusCode: row.statusCode, body: response, truncated: isResponseCut },
    replayable,
    replay,
  };
}
