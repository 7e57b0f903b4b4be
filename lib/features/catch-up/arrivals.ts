// Finds the events about an entity that have arrived. Ingest makes no write for catch-up's sake, so this
// follows the traces that every event leaves anyway: in a burst, a backlog, the log or a receipt.
import { detailOf, loadElementLog, loadLaneViews, webhookIdOf } from '../../delivery/index.ts';
import { eventIdsOf, loadBurstRows } from '../../due/bursts.ts';
import { dueTable } from '../../due/row.ts';
import { countsAsArrived, type EventMeta } from '../../events/event.ts';
import { loadWholeBurst } from '../../events/id-lists.ts';
import { type DatedReceipt, loadReceiptsAbout, type Subject } from '../../events/receipts.ts';
import { loadBodyIfStored, loadEvents, type StoredEvent } from '../../events/store.ts';
import { type Occurrence, occurrencesIn } from '../../jira/occurrence.ts';
import { WRITES_AT_ONCE } from '../../platform/aws/table.ts';
import { allOf, eachOf } from '../../platform/batches.ts';
import type { Host } from '../../platform/host.ts';
import { loadConfig } from '../../webhooks/config.ts';
import { backlogRowOf } from '../../webhooks/standing-rows.ts';
import { findUnqueuedWindows, queueEvent, windowsOf } from '../ingest/intake.ts';

export interface Arrived extends Occurrence {
  eventId: string;
  recovered?: true;
  /** The event, if it is for several windows. Each takes a write, so it may have joined only some. */
  maybePartlyQueued?: EventMeta;
}

/** Where to look for one entity's events. */
export interface Trail {
  /** With its site's id. */
  entity: string;
  elementId: string;
  /** Every name under which its receipts may be filed. */
  subjects: (Subject | undefined)[];
  /** Nothing that is older is looked at. */
  since: number;
}

async function loadOccurrences(
  events: StoredEvent[],
  deletedIds: string[] = [],
): Promise<Arrived[]> {
  const found = await eachOf(events.filter(countsAsArrived), 1, async (event) => {
    const { id: eventId, recovered, erasedAt } = event;
    const isWithdrawn = erasedAt !== undefined || deletedIds.includes(eventId);
    const maybePartlyQueued = windowsOf(event).length > 1 && !isWithdrawn ? event : undefined;
    const occurrences =
      event.occurrences ?? occurrencesIn({ ...event, body: (await loadBodyIfStored(event)) ?? {} });
    return occurrences.map((occurrence) => ({
      ...occurrence,
      eventId,
      recovered,
      maybePartlyQueued,
    }));
  });
  return found.flat();
}

/** By event id, the ids of the webhooks whose logs have that event. */
async function loadLoggedIds(
  host: Host,
  { entity, elementId, since }: Trail,
  stale = false,
): Promise<Map<string, string[]>> {
  const logged = new Map<string, string[]>();
  for (const row of await loadElementLog(host, elementId, since, { stale })) {
    const detail = detailOf(row);
    for (const id of (detail.entity === entity && detail.content?.eventIds) || [])
      logged.set(id, [...(logged.get(id) ?? []), webhookIdOf(row)]);
  }
  return logged;
}

/**
 * The events that have been sent or skipped in each of their windows. That is nearly all of them, and
 * it takes one cheap query, which may miss the newest.
 */
export async function loadLogged(host: Host, trail: Trail): Promise<Arrived[]> {
  const logged = await loadLoggedIds(host, trail, true);
  const isLoggedInEachWindow = (event: EventMeta): boolean =>
    windowsOf(event).every((name) => logged.get(event.id)?.some((id) => event.results[name]?.[id]));
  return loadOccurrences((await loadEvents(host, [...logged.keys()])).filter(isLoggedInEachWindow));
}

async function loadQueuedIds(host: Host, entity: string): Promise<string[]> {
  const rows = await loadBurstRows(host, entity);
  return (await allOf(rows.map((row) => loadWholeBurst(host, row)))).flatMap(eventIdsOf);
}

/** The ids of the webhooks that are holding anything. */
async function loadBacklogged(host: Host): Promise<string[]> {
  const { webhooks } = await loadConfig(host);
  const rows = new Set(
    (await dueTable(host).getMany(webhooks.map(backlogRowOf))).map(({ pk }) => pk),
  );
  return webhooks.filter((webhook) => rows.has(backlogRowOf(webhook).pk)).map(({ id }) => id);
}

async function loadHeldIds(host: Host, entity: string, webhookIds: string[]): Promise<string[]> {
  const keys = webhookIds.map((pk) => ({ pk, sk: entity }));
  const lanes = await loadLaneViews(host, keys, { allEventIds: true });
  return lanes.flatMap(({ deliveries }) => deliveries.flatMap(({ eventIds }) => eventIds));
}

function rejectedIn(receipt: DatedReceipt): Arrived[] {
  if (receipt.kind !== 'rejected') return [];
  const { id: eventId, occurrences = [], recovered } = receipt.event;
  return occurrences.map((occurrence) => ({ ...occurrence, eventId, recovered }));
}

/**
 * All the events that have arrived, for each trail. An event moves from a burst to a backlog to the
 * log, or to a receipt if an admin deletes it, so reading in that order misses none.
 */
export async function loadArrived(
  host: Host,
  trails: Trail[],
  atOnce: number,
): Promise<Arrived[][]> {
  if (trails.length === 0) return [];
  const queued = await eachOf(trails, atOnce, ({ entity }) => loadQueuedIds(host, entity));
  const backlogged = await loadBacklogged(host);
  return eachOf(trails.entries(), atOnce, async ([index, trail]) => {
    const held = await loadHeldIds(host, trail.entity, backlogged);
    const logged = await loadLoggedIds(host, trail);
    const receipts = await loadReceiptsAbout(host, trail);
    const receipted = receipts.flatMap(({ kind, eventIds }) =>
      kind === 'rejected' ? [] : eventIds,
    );
    const deleted = receipts.flatMap(({ kind, eventIds }) => (kind === 'deleted' ? eventIds : []));
    const ids = [...(queued[index] ?? []), ...held, ...logged.keys(), ...receipted];
    const stored = await loadOccurrences(await loadEvents(host, ids), deleted);
    return [...stored, ...receipts.flatMap(rejectedIn)];
  });
}

/** An event that has arrived is not recovered. So if a failure left it out of a window, this puts it there. */
export async function finishQueueing(host: Host, arrived: Arrived[]): Promise<void> {
  const events = new Set(arrived.flatMap(({ maybePartlyQueued }) => maybePartlyQueued ?? []));
  await eachOf(events, WRITES_AT_ONCE, async (event) => {
    const config = await loadConfig(host);
    const windows = await findUnqueuedWindows(host, { event, isNew: false }, config);
    if (windows.length > 0) await queueEvent(host, event, config, { windows });
  });
}
