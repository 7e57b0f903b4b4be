// The record of one erasure: what it has erased, what it cannot reach, and the work that is left.
// It holds ids and counts, and none of the text.
import { rowKey } from '../../due/row.ts';
import { wake } from '../../due/wake.ts';
import { type Erasure, publishErasure } from '../../events/erasures.ts';
import type { SiteRecord } from '../../jira/site-store.ts';
import { siteOf } from '../../jira/site.ts';
import { compressJson, decompressJson } from '../../platform/aws/compression.ts';
import { ttlAt } from '../../platform/aws/items.ts';
import { IS_NEW, type Key, type Table, table } from '../../platform/aws/table.ts';
import { eachOf } from '../../platform/batches.ts';
import { DAY, MINUTE, sortableTime } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import { PAST_ANY_RETENTION_MS } from '../../webhooks/config.ts';
import type { Task } from './tasks.ts';

export const ERASURE_STATUSES = ['running', 'done', 'failed'] as const;

export type Counts = Record<
  | 'events'
  | 'relatedEvents'
  | 'lists'
  | 'receipts'
  | 'logRows'
  | 'deliveries'
  | 'messages'
  | 'runs'
  | 'slackMessages',
  number
>;

/** A webhook whose receiver was sent the content, or may have been. */
export interface Recipient {
  webhookId: string;
  /** The files that were written, and the Slack messages that are still readable. */
  locations: string[];
  hasMoreLocations?: true;
}

/** What is left to do. The lists of names are in the form of `events/mentions.ts`. */
interface Work {
  tasks: Task[];
  /** The names of the issues whose bodies may embed the erased issue: its links, parent and subtasks. */
  relatives: string[];
  /** Whether a whole state of the issue has been seen, which lists its relatives. */
  hasSeenIssue?: true;
  /** Set if following ids cannot find everything, as for an epic, which does not list its children. */
  needsScan?: true;
  /** The names and entities that have been given a task. */
  followed: string[];
  /** How many of the subject's names were known when each of these stages last began. */
  namesAtCopies?: number;
  namesAtScan?: number;
  failingSince?: number;
}

export interface ErasureRecord extends Erasure {
  /** The issue key or the account id, as it was asked for. */
  name: string;
  status: (typeof ERASURE_STATUSES)[number];
  finishedAt?: number;
  /** When the scan that follows every erasure had ended. */
  recheckedAt?: number;
  error?: string;
  erased: Counts;
  recipients: Recipient[];
  work: Work;
}

const PARTITION = 'erasure';
/** As long as the audit trail's entry for it. */
const KEPT_MS = 365 * DAY;

/** One job does every erasure, so that no two of them rewrite the same item at once. */
const JOB_ROW = rowKey('erasure', 'all');

type Item = Required<Key> & { record: Uint8Array; ttl: number };

const items = (host: Host): Table<Item> => table(host, 'config');

const itemOf = (record: ErasureRecord): Item => ({
  pk: PARTITION,
  sk: record.id,
  record: compressJson(record),
  ttl: ttlAt(record.at + KEPT_MS),
});

const recordIn = ({ record }: Item): ErasureRecord => decompressJson(record);

export const newRecord = (erasure: Erasure): ErasureRecord => ({
  ...erasure,
  name: (erasure.names[0] as string).replace(/^\w+:/, ''),
  status: 'running',
  erased: {
    events: 0,
    relatedEvents: 0,
    lists: 0,
    receipts: 0,
    logRows: 0,
    deliveries: 0,
    messages: 0,
    runs: 0,
    slackMessages: 0,
  },
  recipients: [],
  work: { tasks: [{ type: 'begin' }], relatives: [], followed: [] },
});

export async function saveRecord(host: Host, record: ErasureRecord): Promise<void> {
  await items(host).put(itemOf(record));
}

export const loadRecords = async (host: Host, ids: string[]): Promise<ErasureRecord[]> =>
  (await items(host).getMany(ids.map((sk) => ({ pk: PARTITION, sk })))).map(recordIn);

/** Adds what its parts have done to an erasure's record. It has ended only when they all have. */
export async function withParts(host: Host, record: ErasureRecord): Promise<ErasureRecord> {
  const parts = await loadRecords(host, record.partIds ?? []);
  if (parts.length === 0) return record;
  const all = [record, ...parts];
  const latest = (key: 'finishedAt' | 'recheckedAt'): number | undefined =>
    all.every((each) => each[key]) ? Math.max(...all.map((each) => each[key] ?? 0)) : undefined;
  const erased = { ...record.erased };
  for (const kind of Object.keys(erased) as (keyof Counts)[])
    erased[kind] = all.reduce((sum, each) => sum + each.erased[kind], 0);
  const byWebhook = Map.groupBy(
    all.flatMap(({ recipients }) => recipients),
    ({ webhookId }) => webhookId,
  );
  const unfinished = ['running', 'failed'] as const;
  return {
    ...record,
    status: unfinished.find((status) => all.some((each) => each.status === status)) ?? 'done',
    error: all.find(({ error }) => error)?.error,
    finishedAt: latest('finishedAt'),
    recheckedAt: latest('recheckedAt'),
    erased,
    recipients: Array.from(byWebhook, ([webhookId, same]) => ({
      webhookId,
      locations: [...new Set(same.flatMap(({ locations }) => locations))],
      hasMoreLocations: same.find((each) => each.hasMoreLocations)?.hasMoreLocations,
    })),
  };
}

/** A part's id starts with this, and so sorts after those that are listed. */
const PART_PREFIX = '~';

/** Newest first, each with its parts. */
export async function listRecords(
  host: Host,
  { limit, before = PART_PREFIX }: { limit: number; before?: string },
): Promise<{ records: ErasureRecord[]; before?: string }> {
  const page = await items(host).page({
    where: '#pk = :pk AND #sk < :before',
    values: { pk: PARTITION, before },
    descending: true,
    limit: limit + 1,
  });
  const listed = page.items.slice(0, limit).map(recordIn);
  const records = await eachOf(listed, 8, (record) => withParts(host, record));
  const hasMore = page.next !== undefined || page.items.length > limit;
  return { records, before: hasMore ? records.at(-1)?.id : undefined };
}

async function publishNew(host: Host, erasure: Erasure): Promise<ErasureRecord> {
  await publishErasure(host, erasure);
  // The job may be running already, and have saved its progress.
  const record = newRecord(erasure);
  await items(host).put(itemOf(record), { condition: IS_NEW });
  return record;
}

/** Once this returns, no new request carries the text. The job then takes it out of the store. */
export async function startErasure(
  host: Host,
  { site, ...subject }: Pick<Erasure, 'subject' | 'names'> & { site?: SiteRecord },
): Promise<ErasureRecord> {
  const at = host.clock.now();
  const id = sortableTime(at) + host.randomBytes(4).toString('hex');
  const former = site?.formerIds ?? [];
  const parts = former
    .map(({ siteId, replacedAt }, index) => ({
      ...subject,
      id: PART_PREFIX + id + siteId,
      at,
      site: siteOf({ ...site, siteId }),
      connected: { from: former[index - 1]?.replacedAt, until: replacedAt },
    }))
    .filter(({ connected }) => connected.until > at - PAST_ANY_RETENTION_MS);
  // The due row comes first, so that a crash cannot leave an erasure that nothing will run.
  await wake(host, JOB_ROW, at + MINUTE);
  for (const part of parts) await publishNew(host, part);
  const record = await publishNew(host, {
    ...subject,
    id,
    at,
    site: site && siteOf(site),
    connected: { from: former.at(-1)?.replacedAt },
    partIds: parts.map((part) => part.id),
  });
  await wake(host, JOB_ROW);
  return record;
}
