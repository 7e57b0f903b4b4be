import { goesWithIdsAlone } from '../events/erasures.ts';
import { type EventCache, loadEvents, type StoredEvent } from '../events/store.ts';
import { WRITES_AT_ONCE } from '../platform/aws/table.ts';
import { eachOf } from '../platform/batches.ts';
import { DAY, sortableTime } from '../platform/clock.ts';
import type { Host } from '../platform/host.ts';
import { forgetAbandoned, newReplayId, recordKeyOf, replayKeyOf } from './abandoned.ts';
import { withLaneCheck } from './lane-check.ts';
import { LEAVE } from './lane.ts';
import type { LogStatus } from './log/codes.ts';
import type { Content } from './log/content.ts';
import {
  detailOf,
  type ListedLog,
  loadElementLog,
  type LogItem,
  logTable,
  statusOf,
  summaryOf,
  timeOf,
  webhookIdOf,
} from './log/row.ts';
import { searchLogs } from './log/search.ts';
import type { Endpoint } from './plugins.ts';
import type { Input, StoredLane } from './records.ts';
import {
  commit,
  loadLane,
  loadLanes,
  saveBacklogEntry,
  unpackLane,
  wakeBacklogFor,
} from './store.ts';

const ROWS_PER_BATCH = 200;

/**
 * A lane takes no replay of events that another delivery already carries. That delivery gets a
 * record of its own if it is given up, so the replay's record would stay for nothing.
 */
async function forgetNeedless(host: Host, lane: StoredLane, inputs: Input[]): Promise<void> {
  const queued = new Set(lane.deliveries.map(({ replayId }) => replayId && recordKeyOf(replayId)));
  const keys = inputs.flatMap((each) => (each.type === 'replay' ? recordKeyOf(each.replayId) : []));
  for (const key of keys) if (!queued.has(key)) await forgetAbandoned(host, lane.pk, key);
}

/** Of an erased event only ids remain, which serve for a delete or a leave notice and for nothing else. */
export const replayableEvents = ({ kind }: Content, events: StoredEvent[]): StoredEvent[] =>
  events.filter((event) => !event.erasedAt || kind === LEAVE || goesWithIdsAlone(event));

interface RowReplay {
  /** The lane's entity. */
  entity: string;
  inputs: Input[];
}

/** What a replay of each row would put in its lane. A row none of whose events can be replayed is left out. */
export async function prepareReplays(
  host: Host,
  { settings }: Pick<Endpoint, 'settings'>,
  rows: LogItem[],
  { wereDropped = false } = {},
): Promise<RowReplay[]> {
  const contents = rows.flatMap((row) => {
    const { content, request } = detailOf(row);
    const wasDelivered = statusOf(row) === 'success' && !wereDropped;
    return content ? { content, wasDelivered, dropped: wereDropped ? request : undefined } : [];
  });
  const cache: EventCache = new Map();
  await loadEvents(
    host,
    contents.flatMap(({ content }) => content.eventIds),
    cache,
  );
  const expiresAt = host.clock.now() + settings.retentionDays * DAY;
  return contents.flatMap(({ content, wasDelivered, dropped }) => {
    const events = replayableEvents(
      content,
      content.eventIds.flatMap((id) => cache.get(id) ?? []),
    );
    const input: Input = {
      type: 'replay',
      content,
      events,
      replayId: newReplayId(host, content),
      wasDelivered,
      dropped,
      expiresAt,
    };
    // Until the replay is accepted, nobody knows which state the destination has, if any.
    const corrections: Input[] = dropped
      ? [{ type: 'correct', receiverNumber: dropped.receiverNumber, has: 'copy' }]
      : [];
    return events[0] ? { entity: events[0].entity, inputs: [...corrections, input] } : [];
  });
}

/**
 * Puts logged deliveries back in their lanes. Returns how many of them still had their events.
 * `wereDropped` says that the destination may not have kept them, though it accepted them.
 */
export async function replayRows(
  host: Host,
  endpoint: Endpoint,
  rows: LogItem[],
  { wereDropped = false } = {},
): Promise<number> {
  const { webhook } = endpoint;
  const replays = await prepareReplays(host, endpoint, rows, { wereDropped });
  const byEntity = Map.groupBy(replays, ({ entity }) => entity);
  await withLaneCheck(host, webhook.id, [...byEntity.keys()], async () => {
    const stored = await loadLanes(
      host,
      [...byEntity.keys()].map((sk) => ({ pk: webhook.id, sk })),
    );
    const lanes = await eachOf(stored, WRITES_AT_ONCE, async (packed) => {
      const inputs = (byEntity.get(packed.sk) ?? []).flatMap((replay) => replay.inputs);
      const lane = await commit(host, endpoint, await unpackLane(host, packed), inputs);
      await saveBacklogEntry(host, lane);
      await forgetNeedless(host, lane, inputs);
      return lane;
    });
    await wakeBacklogFor(host, endpoint, lanes);
  });
  return replays.length;
}

/** The latest replay of a row's events: its newest log row, or `waiting` if it has not been tried yet. */
export async function loadLatestReplay(
  host: Host,
  row: LogItem,
): Promise<LogItem | 'waiting' | undefined> {
  const { entity, content } = detailOf(row);
  if (!entity || !content) return undefined;
  const [webhookId, key] = [webhookIdOf(row), replayKeyOf(content)];
  const isReplayOfRow = (replayId?: string): boolean =>
    replayId !== undefined && replayId !== row.replayId && recordKeyOf(replayId) === key;
  // A replay moves from the lane to the log, so reading in that order cannot miss it.
  const { deliveries } = await loadLane(host, { pk: webhookId, sk: entity });
  const later = await logTable(host).all({
    where: '#pk = :elementId AND #sk >= :from',
    filter: 'begins_with(#replayId, :key)',
    values: { elementId: row.pk, from: sortableTime(timeOf(row)), key },
  });
  const logged = later.filter(
    (each) => webhookIdOf(each) === webhookId && isReplayOfRow(each.replayId),
  );
  const isUntried = ({ replayId }: { replayId?: string }): boolean =>
    isReplayOfRow(replayId) && logged.every((each) => each.replayId !== replayId);
  return deliveries.some(isUntried) ? 'waiting' : logged.at(-1);
}

/** Those of the rows whose events have had no later attempt. A later row speaks for itself. */
async function lastAttemptsAmong(
  host: Host,
  webhookId: string,
  rows: LogItem[],
): Promise<LogItem[]> {
  const kept = await eachOf(
    Map.groupBy(rows, ({ pk }) => pk),
    WRITES_AT_ONCE,
    async ([elementId, own]) => {
      const log = await loadElementLog(host, elementId, Math.min(...own.map(timeOf)), {
        webhookId,
      });
      const lastRowOf = new Map(
        log.flatMap((row) => (detailOf(row).content?.eventIds ?? []).map((id) => [id, row.sk])),
      );
      return own.filter((row) =>
        detailOf(row).content?.eventIds.some((id) => lastRowOf.get(id) === row.sk),
      );
    },
  );
  return kept.flat();
}

interface ReplayQuery {
  since: number;
  status: LogStatus;
  /** Takes only requests that relied on a check of the destination made by this time. */
  lostThrough?: number;
  before?: string;
  stopAt: number;
}

/**
 * Replays every delivery since a time that ended with `status`. One that failed or was dropped counts
 * only if it has not been made good or replayed since.
 * If time runs out, `before` says where to go on from.
 */
export async function replaySince(
  host: Host,
  endpoint: Endpoint,
  { stopAt, lostThrough, ...query }: ReplayQuery,
): Promise<{ replayed: number; before?: string }> {
  const webhookId = endpoint.webhook.id;
  const wereDropped = lostThrough !== undefined;
  const seen = new Set<string>();
  const batch: ListedLog[] = [];
  let replayed = 0;
  const replayBatch = async (): Promise<void> => {
    const listed = await logTable(host).getMany(batch.splice(0));
    const rows = wereDropped
      ? listed.filter((row) => (detailOf(row).checkedAt ?? Infinity) <= lostThrough)
      : listed;
    replayed += await replayRows(
      host,
      endpoint,
      query.status === 'failed' || wereDropped
        ? await lastAttemptsAmong(host, webhookId, rows)
        : rows,
      { wereDropped },
    );
  };
  for await (const row of searchLogs(host, { ...query, webhookId }, 1000)) {
    const { final, deliveryId } = summaryOf(row);
    if ((query.status !== 'failed' || final) && !seen.has(deliveryId)) batch.push(row);
    seen.add(deliveryId);
    const isOver = host.clock.now() > stopAt;
    if (isOver || batch.length === ROWS_PER_BATCH) await replayBatch();
    if (isOver) return { replayed, before: row.sk };
  }
  await replayBatch();
  return { replayed };
}
