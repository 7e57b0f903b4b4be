// Keeps a record of each delivery that was given up, until it is made good or dismissed.
import { signal } from '../due/watch.ts';
import type { EventMeta } from '../events/event.ts';
import { loadEvents } from '../events/store.ts';
import { typeNamed } from '../jira/events/catalogue.ts';
import { ttlAt } from '../platform/aws/items.ts';
import {
  type Key,
  type Search,
  type Table,
  table,
  withPrefix,
  WRITES_AT_ONCE,
} from '../platform/aws/table.ts';
import { eachOf } from '../platform/batches.ts';
import type { Host } from '../platform/host.ts';
import { derivedId, randomId } from '../platform/ids.ts';
import type { LogCode } from './log/codes.ts';
import type { Content } from './log/content.ts';
import { type LogEntry, writeLog } from './log/row.ts';
import type { Endpoint } from './plugins.ts';

export interface Abandoned extends Key {
  at: number;
  code: LogCode;
  error?: string;
  statusCode?: number;
  /** Set if the delivery was one of Hookwell's own events. */
  isNotice?: true;
  ttl: number;
}

/** The records sit beside the webhook's backlog entries, under keys that no entity has. */
const PREFIX = '!abandoned ';

const records = (host: Host): Table<Abandoned> => table(host, 'owed');

/** The same for a delivery and for every replay of it. */
export const replayKeyOf = ({ kind, eventIds }: Content): string =>
  derivedId([kind, ...eventIds.toSorted()].join());

/** A replay's id starts with the key of the record that the replay may make good. */
export const newReplayId = (host: Host, content: Content): string =>
  `${replayKeyOf(content)} ${randomId(host)}`;

export const recordKeyOf = (replayId: string): string => replayId.split(' ')[0] as string;

export async function forgetAbandoned(host: Host, webhookId: string, key: string): Promise<void> {
  await records(host).delete({ pk: webhookId, sk: PREFIX + key });
}

/**
 * Writes a delivery's log row, and keeps the records of abandoned deliveries in step with it. An
 * attempt gives the `events` that it has read. A skip is decided without them, so they are read here.
 */
export async function logDelivery(
  host: Host,
  endpoint: Pick<Endpoint, 'webhook' | 'settings'>,
  entry: LogEntry,
  events?: EventMeta[],
): Promise<void> {
  const { status, final, code, error, statusCode, content, replayId, attempt = 1 } = entry;
  const pk = endpoint.webhook.id;
  const ids = code === 'expired' ? [] : (content?.eventIds ?? []);
  const recovered = (events ?? (await loadEvents(host, ids))).find(
    (each) => each.recovered,
  )?.recovered;
  const { ttl } = await writeLog(host, endpoint, { ...entry, recovered });
  if (status === 'failed' && !final) return;
  const key = (final || code === 'expired') && content && replayKeyOf(content);
  if (key) {
    const isNotice = typeNamed(entry.eventType).family === 'hookwell' || undefined;
    const at = host.clock.now();
    await signal(host, 'webhook', pk);
    await records(host).put({ pk, sk: PREFIX + key, at, code, error, statusCode, isNotice, ttl });
  }
  // An earlier attempt may have been recorded as the last, by a worker that died before it settled.
  const retriedKey = attempt > 1 && content && replayKeyOf(content);
  const madeGood = replayId ? recordKeyOf(replayId) : retriedKey;
  if (madeGood && madeGood !== key) await forgetAbandoned(host, pk, madeGood);
}

/** A record counts for as long as its log row is kept. */
function liveRecordsOf(host: Host, webhookId: string): Search {
  const search = withPrefix(webhookId, PREFIX);
  const values = { ...search.values, now: ttlAt(host.clock.now()) };
  return { ...search, filter: '#ttl > :now', values };
}

export const countAbandoned = (host: Host, webhookId: string): Promise<number> =>
  records(host).count(liveRecordsOf(host, webhookId));

export const loadAbandoned = (host: Host, webhookId: string): Promise<Abandoned[]> =>
  records(host).all(liveRecordsOf(host, webhookId));

/** Stops counting a webhook's abandoned deliveries. Their log rows stay, and can be replayed. */
export async function dismissAbandoned(
  host: Host,
  webhookId: string,
  stopAt: number,
): Promise<{ deleted: number; more: boolean }> {
  let deleted = 0;
  for await (const page of records(host).pages({ ...liveRecordsOf(host, webhookId), limit: 500 })) {
    if (host.clock.now() > stopAt) return { deleted, more: true };
    await eachOf(page, WRITES_AT_ONCE, (record) => records(host).delete(record));
    deleted += page.length;
  }
  return { deleted, more: false };
}
