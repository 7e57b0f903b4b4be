// Stores lanes. A lane that holds anything also has a backlog entry, and its webhook has a due row.
// They are written in that order, and only then does the caller finish the work that led here. So
// after a crash at any point, something remains that will look at the lane again.
import { wake } from '../due/wake.ts';
import {
  type IdChunks,
  isChunkReference,
  packIds,
  storeChunks,
  unpackIds,
} from '../events/id-lists.ts';
import { recordDeletion } from '../events/receipts.ts';
import { GRACE_DAYS } from '../events/store.ts';
import { compressJson, decompressJson } from '../platform/aws/compression.ts';
import { ttlAt } from '../platform/aws/items.ts';
import { getBlob, MAX_INLINE_BYTES, putBlob } from '../platform/aws/lazy-blobs.ts';
import {
  inPartition,
  IS_NEW,
  type Search,
  type Table,
  table,
  WRITES_AT_ONCE,
} from '../platform/aws/table.ts';
import { allOf, eachOf } from '../platform/batches.ts';
import {
  DAY,
  END_OF_TIME,
  fromSortableTime,
  HOUR,
  MINUTE,
  sortableTime,
} from '../platform/clock.ts';
import type { Host } from '../platform/host.ts';
import { randomId } from '../platform/ids.ts';
import { MAX_RETENTION_DAYS } from '../webhooks/config.ts';
import type { Settings } from '../webhooks/settings.ts';
import { backlogRowOf } from '../webhooks/standing-rows.ts';
import { logDelivery } from './abandoned.ts';
import { heldUntil } from './endpoint.ts';
import { type LaneKey, nextAttempt } from './lane.ts';
import type { Endpoint } from './plugins.ts';
import { applyInputs, type Input, newLane, type StoredLane } from './records.ts';

/**
 * `state` is the rest of the lane as JSON, compressed so that a usual lane takes one write unit. If
 * it grows large, it goes to `blob`.
 */
interface LaneItem extends LaneKey, Pick<StoredLane, 'revision'> {
  /** Lets a write that the SDK repeats recognise its own first attempt. */
  writer: string;
  state?: Uint8Array;
  blob?: string;
  ttl?: number;
}

/** A local index sorts a webhook's entries by `turn`: the list, the time, and the failures. */
interface EntryItem extends LaneKey, Pick<StoredLane, 'revision'> {
  turn: string;
  /** In upper case, or empty. An entry of format 1 lacks it. */
  issueKey?: string;
}

export interface BacklogEntry extends LaneKey {
  nextAttemptAt: number;
  failures: number;
}

/** A backlog has three lists: lanes not yet tried, lanes that have failed, and lanes that wait for Jira. */
const LISTS = { untried: 'r', failed: 'f', jira: 'j' } as const;
export type BacklogList = keyof typeof LISTS;
export const BACKLOG_LISTS = Object.keys(LISTS) as BacklogList[];

export interface BacklogRange {
  from?: number;
  until?: number;
  limit?: number;
  descending?: boolean;
}

/** The most lanes that one round of a backlog takes in hand, unless it sends batches. */
export const LANES_PER_ROUND = 200;
/** Even a disabled webhook's backlog is looked at this often, to log what has expired. */
export const IDLE_CHECK_MS = HOUR;
const MAX_CONFLICTS = 20;
const TIME_END = 1 + sortableTime(0).length;

const laneTable = (host: Host): Table<LaneItem> => table(host, 'lanes');
const entryTable = (host: Host): Table<EntryItem> => table(host, 'owed');

async function readLaneItem(
  host: Host,
  { pk, sk, revision, state, blob }: LaneItem,
): Promise<StoredLane> {
  const stored = blob === undefined ? state : await getBlob(host, blob);
  const rest = stored && decompressJson<Partial<StoredLane>>(stored);
  return { ...newLane({ pk, sk }), ...rest, revision };
}

/** The lanes with these distinct keys, in the same order. Long lists of event ids stay packed. */
export async function loadLanes(host: Host, keys: LaneKey[]): Promise<StoredLane[]> {
  const items = new Map(
    (await laneTable(host).getMany(keys)).map((item) => [`${item.pk} ${item.sk}`, item]),
  );
  return eachOf(keys, WRITES_AT_ONCE, async (key) => {
    const item = items.get(`${key.pk} ${key.sk}`);
    return item ? readLaneItem(host, item) : newLane(key);
  });
}

export const loadLane = async (host: Host, { pk, sk }: LaneKey): Promise<StoredLane> =>
  (await loadLanes(host, [{ pk, sk }]))[0] as StoredLane;

/** The lane with every event id spelt out. Only enqueueing can do without that. */
export async function unpackLane(host: Host, lane: StoredLane): Promise<StoredLane> {
  if (!lane.deliveries.some(({ eventIds }) => eventIds.some(isChunkReference))) return lane;
  const deliveries = await eachOf(lane.deliveries, 4, async (delivery) => ({
    ...delivery,
    eventIds: await unpackIds(host, delivery.eventIds),
  }));
  return { ...lane, deliveries };
}

/** An idle lane outlives every log row that could be replayed into it, even if retention is cut. */
const keptUntil = (lane: StoredLane, { retentionDays }: Settings, now: number): number =>
  Math.max(lane.keptUntil ?? 0, now + (retentionDays + GRACE_DAYS) * DAY);

async function writeLane(
  host: Host,
  { webhook, plugins }: Endpoint,
  lane: StoredLane,
): Promise<boolean> {
  const { pk, sk, revision, ...rest } = lane;
  const chunks: IdChunks = new Map();
  const deliveries = rest.deliveries.map((each) => ({
    ...each,
    eventIds: packIds(each.eventIds, chunks),
  }));
  await storeChunks(host, chunks);
  const state = compressJson({ ...rest, deliveries });
  const writer = randomId(host);
  const content =
    state.length <= MAX_INLINE_BYTES
      ? { state }
      : { blob: await putBlob(host, writer, state, MAX_RETENTION_DAYS) };
  const isNeeded = deliveries.length > 0 || plugins.keepsLane(webhook, lane.receiver, lane.records);
  const ttl = isNeeded ? undefined : ttlAt(lane.keptUntil ?? 0);
  return laneTable(host).put(
    { pk, sk, revision, writer, ...content, ttl },
    {
      condition: `${revision === 1 ? IS_NEW : '#revision = :previous'} OR #writer = :writer`,
      values: { previous: revision - 1, writer },
    },
  );
}

/**
 * Applies the inputs to a lane in one write. Skips are logged first, so that a crash cannot lose
 * both the events and the reason. If another worker wrote first, the same inputs are applied to
 * what that worker wrote, and those that no longer fit change nothing.
 */
export async function commit(
  host: Host,
  endpoint: Endpoint,
  lastRead: StoredLane,
  inputs: Input[],
): Promise<StoredLane> {
  const needsEventIds = inputs.some(({ type }) => type !== 'enqueue');
  let lane = lastRead;
  let result = applyInputs(lane, inputs, host.clock.now());
  for (const row of result.log) await logDelivery(host, endpoint, row);
  for (let conflicts = 0; conflicts < MAX_CONFLICTS; conflicts++) {
    if (result.lane === lane) return lane;
    const { records } = result.lane;
    const next = {
      ...result.lane,
      records: result.facts.reduce(
        (before, fact) =>
          endpoint.plugins.updateRecords(before, fact, endpoint.webhook, lane.receiver),
        records,
      ),
      revision: lane.revision + 1,
      keptUntil: keptUntil(lane, endpoint.settings, host.clock.now()),
    };
    if (await writeLane(host, endpoint, next)) return next;
    lane = await loadLane(host, lane);
    if (needsEventIds) lane = await unpackLane(host, lane);
    result = applyInputs(lane, inputs, host.clock.now());
  }
  throw new Error(`The lane of ${lane.sk} kept changing under its writer`);
}

/** Writes an idle lane again without its expiry, if the webhook now needs it. */
export async function keepLane(host: Host, endpoint: Endpoint, lane: StoredLane): Promise<void> {
  const { webhook, plugins } = endpoint;
  if (lane.deliveries.length === 0 && plugins.keepsLane(webhook, lane.receiver, lane.records))
    await writeLane(host, endpoint, { ...lane, revision: lane.revision + 1 });
}

/** Makes the backlog entry agree with the lane. The revision stops a stale writer from undoing that. */
export async function saveBacklogEntry(host: Host, lane: StoredLane): Promise<void> {
  const { pk, sk, revision } = lane;
  const next = nextAttempt(lane, host.clock.now());
  const unlessNewer = { condition: `${IS_NEW} OR #revision <= :revision`, values: { revision } };
  if (!next) {
    await entryTable(host).delete(lane, unlessNewer);
    return;
  }
  const forReceiver = next.failures > 0 ? LISTS.failed : LISTS.untried;
  const turn =
    (next.waitsFor === 'jira' ? LISTS.jira : forReceiver) + sortableTime(next.at) + next.failures;
  const issueKey = lane.issueKey?.toUpperCase() ?? '';
  await entryTable(host).put({ pk, sk, revision, turn, issueKey }, unlessNewer);
}

/** Has the backlog run when it can first do something for one of these lanes. A first attempt can wait `fillMs`. */
export async function wakeBacklogFor(
  host: Host,
  endpoint: Endpoint,
  lanes: StoredLane[],
  fillMs = 0,
): Promise<void> {
  const now = host.clock.now();
  const times = lanes.flatMap((lane) => {
    const next = nextAttempt(lane, now);
    if (!next) return [];
    const holdEndsAt =
      next.waitsFor === 'jira' ? (endpoint.status.jira?.askAt ?? 0) : heldUntil(endpoint);
    const at = next.at + (next.waitsFor === 'receiver' && next.failures === 0 ? fillMs : 0);
    // An admin may have lifted the hold since it was read, and woken a backlog that was still empty.
    return Math.max(at, Math.min(holdEndsAt, now + MINUTE));
  });
  if (times.length > 0)
    await wake(host, backlogRowOf(endpoint.webhook), Math.min(...times, now + IDLE_CHECK_MS));
}

function searchOf(webhookId: string, list: BacklogList, range: BacklogRange): Search {
  const { from = 0, until = END_OF_TIME, ...paging } = range;
  return {
    index: 'byTurn',
    where: '#pk = :webhookId AND #turn BETWEEN :from AND :until',
    values: {
      webhookId,
      from: LISTS[list] + sortableTime(from),
      until: `${LISTS[list]}${sortableTime(until)}~`,
    },
    ...paging,
  };
}

const readEntry = ({ pk, sk, turn }: EntryItem): BacklogEntry => ({
  pk,
  sk,
  nextAttemptAt: fromSortableTime(turn.slice(1)),
  failures: Number(turn.slice(TIME_END)),
});

/** The first entries of some lists, by a consistent read. Its cost does not grow with the backlog. */
export async function loadBacklog(
  host: Host,
  webhookId: string,
  lists: BacklogList[],
  range: BacklogRange,
): Promise<BacklogEntry[]> {
  const pages = await allOf(
    lists.map((list) => entryTable(host).page(searchOf(webhookId, list, range))),
  );
  const entries = pages.flatMap(({ items }) => items.map(readEntry));
  return entries.sort((a, b) => a.nextAttemptAt - b.nextAttemptAt).slice(0, range.limit);
}

export async function* backlogPages(
  host: Host,
  webhookId: string,
  range: BacklogRange,
): AsyncGenerator<BacklogEntry[]> {
  for (const list of BACKLOG_LISTS) {
    for await (const page of entryTable(host).pages(
      searchOf(webhookId, list, { limit: LANES_PER_ROUND, ...range }),
    ))
      yield page.map(readEntry);
  }
}

/** The lanes that wait only for the receiver. It reads the table, since the index has no revisions. */
export async function loadBacklogRevisions(
  host: Host,
  webhookId: string,
  limit: number,
): Promise<{ entity: string; revision: number; issueKey?: string }[]> {
  const { items } = await entryTable(host).page({ ...inPartition(webhookId), limit });
  const hasBeenDue = (item: EntryItem): boolean =>
    item.turn.startsWith(LISTS.failed) ||
    (item.turn.startsWith(LISTS.untried) && readEntry(item).nextAttemptAt <= host.clock.now());
  return items
    .filter((item) => 'turn' in item && hasBeenDue(item))
    .map(({ sk, revision, issueKey }) => ({ entity: sk, revision, issueKey }));
}

/** A backlog's lanes in the order of their entities. With `issueKey`, those that may be that issue's. */
export async function* searchBacklog(
  host: Host,
  webhookId: string,
  { issueKey, after }: { issueKey?: string; after?: string },
): AsyncGenerator<LaneKey[]> {
  const ofIssue = ' AND (#issueKey = :issueKey OR attribute_not_exists(#issueKey))';
  yield* entryTable(host).pages({
    where: `#pk = :webhookId${after ? ' AND #sk > :after' : ''}`,
    filter: `attribute_exists(#turn)${issueKey ? ofIssue : ''}`,
    values: { webhookId, issueKey, after },
    limit: issueKey ? undefined : 5 * LANES_PER_ROUND,
  });
}

/** Call it before a lane's deliveries are dropped, so that their events can still be accounted for. */
export async function recordDrop(
  host: Host,
  lane: StoredLane,
  what: 'backlog' | 'webhook',
): Promise<void> {
  const eventIds = lane.deliveries.flatMap((each) => each.eventIds);
  await recordDeletion(host, await unpackIds(host, eventIds), { what, webhookId: lane.pk });
}

export const countBacklog = (host: Host, webhookId: string): Promise<number> =>
  entryTable(host).count({ ...inPartition(webhookId), index: 'byTurn' });

export async function isBacklogEmpty(host: Host, webhookId: string): Promise<boolean> {
  const first = await entryTable(host).page({
    ...inPartition(webhookId),
    index: 'byTurn',
    limit: 1,
  });
  return first.items.length === 0;
}

/** Every lane of a webhook, idle ones too. */
export async function* lanePages(
  host: Host,
  webhookId: string,
  afterEntity?: string,
): AsyncGenerator<StoredLane[]> {
  for await (const page of laneTable(host).pages({
    after: afterEntity === undefined ? undefined : { pk: webhookId, sk: afterEntity },
    ...inPartition(webhookId),
    limit: LANES_PER_ROUND,
  }))
    yield await eachOf(page, WRITES_AT_ONCE, (item) => readLaneItem(host, item));
}

/** Removes a deleted webhook's lanes and their entries. Returns false if time ran out first. */
export async function deleteLanes(host: Host, webhookId: string, stopAt: number): Promise<boolean> {
  for await (const page of lanePages(host, webhookId)) {
    if (host.clock.now() > stopAt) return false;
    await eachOf(page, WRITES_AT_ONCE, async (lane) => {
      await recordDrop(host, lane, 'webhook');
      await saveBacklogEntry(host, { ...lane, deliveries: [] });
      await laneTable(host).delete(lane);
    });
  }
  return true;
}
