import type { Body } from '../jira/events/body.ts';
import { compress, decompress, DICTIONARY_ID } from '../platform/aws/compression.ts';
import { ttlAt } from '../platform/aws/items.ts';
import { getBlob, MAX_INLINE_BYTES, putBlob } from '../platform/aws/lazy-blobs.ts';
import { IS_NEW, type Table, table } from '../platform/aws/table.ts';
import { DAY, SECOND } from '../platform/clock.ts';
import type { Host } from '../platform/host.ts';
import { parseJson } from '../platform/json.ts';
import { KB } from '../platform/sizes.ts';
import type { Settings } from '../webhooks/settings.ts';
import { byPosition, type EventMeta } from './event.ts';

export interface StoredEvent extends EventMeta {
  /** The end of its retention period, which was fixed when it was stored. */
  expiresAt: number;
  /** Parses the body afresh each time, so that a burst never holds all of its bodies at once. */
  loadBody(): Promise<Body>;
}

/** Events that one piece of work has already read, by id. */
export type EventCache = Map<string, StoredEvent>;

/** Each item can be read by itself. */
export interface EventItem {
  pk: string;
  /** The meta as a line of JSON and then the body, compressed. A large body is in `blob`. */
  z: Uint8Array;
  dictionary: number;
  blob?: string;
  bytes?: number;
  ttl: number;
}

/** An event or its body is no longer in the store, or cannot be read. */
export class EventUnavailable extends Error {
  override name = 'EventUnavailable';
}

/** An item outlives its retention by this long, which leaves time to log that it expired. */
export const GRACE_DAYS = 3;
const LARGE_BYTES = 64 * KB;
const NEWLINE = 0x0a;

export const eventTable = (host: Host): Table<EventItem> => table(host, 'events');

/** Retention starts when the longest possible debounce wait has ended. */
const expiryOf = ({ receivedAt }: EventMeta, settings: Settings): number =>
  receivedAt +
  settings.retentionDays * DAY +
  Math.max(settings.debounceSeconds, settings.maxWaitSeconds) * SECOND;

/** Stores an event once. Returns undefined if its id was already stored. */
export async function storeEvent(
  host: Host,
  event: EventMeta,
  body: Body,
  settings: Settings,
): Promise<StoredEvent | undefined> {
  const { id, ...meta } = event;
  const metaLine = `${JSON.stringify(meta)}\n`;
  const text = Buffer.from(metaLine + JSON.stringify(body));
  const z = compress(text);
  const content =
    z.length <= MAX_INLINE_BYTES
      ? { z }
      : {
          z: compress(metaLine),
          blob: await putBlob(host, id, z, settings.retentionDays + GRACE_DAYS),
        };
  const bytes = text.length > LARGE_BYTES ? text.length : undefined;
  const expiresAt = expiryOf(event, settings);
  const ttl = ttlAt(expiresAt + GRACE_DAYS * DAY);
  const item = { pk: id, ...content, dictionary: DICTIONARY_ID, bytes, ttl };
  if (!(await eventTable(host).put(item, { condition: IS_NEW }))) return undefined;
  return { bytes, ...event, expiresAt, loadBody: () => Promise.resolve(body) };
}

/** For a caller that may be retrying. If an earlier try stored the event, that version is the one to send. */
export async function storeOrLoadEvent(
  host: Host,
  event: EventMeta,
  body: Body,
  settings: Settings,
): Promise<StoredEvent> {
  return (
    (await storeEvent(host, event, body, settings)) ??
    ((await requireEvents(host, [event.id]))[0] as StoredEvent)
  );
}

function readEvent(host: Host, { pk, z, blob, bytes, ttl }: EventItem): StoredEvent {
  const text = decompress(z);
  return {
    bytes,
    ...(JSON.parse(text.toString('utf8', 0, text.indexOf(NEWLINE))) as EventMeta),
    id: pk,
    expiresAt: ttl * SECOND - GRACE_DAYS * DAY,
    async loadBody() {
      const compressed = blob === undefined ? z : await getBlob(host, blob);
      if (!compressed) throw new EventUnavailable('The body of a stored event is missing');
      const whole = decompress(compressed);
      return parseJson(whole.toString('utf8', whole.indexOf(NEWLINE))) as Body;
    },
  };
}

/** An event never changes, so only one that the cheaper read misses needs a consistent read. */
async function loadItems(host: Host, ids: string[]): Promise<EventItem[]> {
  const keys = ids.map((pk) => ({ pk }));
  const items = await eventTable(host).getMany(keys, { stale: true });
  const found = new Set(items.map(({ pk }) => pk));
  return [...items, ...(await eventTable(host).getMany(keys.filter(({ pk }) => !found.has(pk))))];
}

/** Gives those of the events that are stored and can be read, oldest first. */
export async function loadEvents(
  host: Host,
  ids: string[],
  cache: EventCache = new Map(),
): Promise<StoredEvent[]> {
  const wanted = [...new Set(ids)];
  for (const item of await loadItems(
    host,
    wanted.filter((id) => !cache.has(id)),
  )) {
    try {
      cache.set(item.pk, readEvent(host, item));
    } catch (error) {
      host.log.error('A stored event cannot be read', { eventId: item.pk, error });
    }
  }
  return wanted.flatMap((id) => cache.get(id) ?? []).sort(byPosition);
}

/** Like `loadEvents`, but throws `EventUnavailable` unless all of them can be read. */
export async function requireEvents(
  host: Host,
  ids: string[],
  cache?: EventCache,
): Promise<StoredEvent[]> {
  const events = await loadEvents(host, ids, cache);
  if (events.length < new Set(ids).size)
    throw new EventUnavailable('Its events are no longer stored');
  return events;
}
