// DynamoDB bills each write on the whole item, so an item that lists the ids of hundreds of events
// would cost more with every edit. Full runs of ids are therefore stored once, as chunks that never
// change, and the item holds one short reference for each chunk.
//
// A lane holds such references among its ids. A burst's row holds each as a pack, which is the
// reference with the arrival times that the burst's deadline needs, until the row is claimed.
import {
  type DueRow,
  dueTable,
  MAX_BURST_EVENTS,
  PACK_SIZE,
  packOf,
  readPack,
} from '../due/row.ts';
import { chunked, eachOf } from '../platform/batches.ts';
import { sortableTime } from '../platform/clock.ts';
import type { Host } from '../platform/host.ts';
import { derivedId } from '../platform/ids.ts';
import { loadShared, storeShared } from './shared-items.ts';

/** No event id starts with this. */
const REFERENCE_PREFIX = '*';

/** The ids in each chunk, by the chunk's reference. */
export type IdChunks = Map<string, string[]>;

export const isChunkReference = (id: string): boolean => id.startsWith(REFERENCE_PREFIX);

/** The number of events in a list that may hold references. */
export const countEvents = (ids: string[]): number =>
  ids.reduce((count, id) => count + (isChunkReference(id) ? PACK_SIZE : 1), 0);

/** Replaces each full run of ids with a reference, and adds the run to `chunks`. */
export function packIds(ids: string[], chunks: IdChunks): string[] {
  const runs = chunked(
    ids.filter((id) => !isChunkReference(id)),
    PACK_SIZE,
  );
  const packed = runs.flatMap((run) => {
    if (run.length < PACK_SIZE) return run;
    const reference = REFERENCE_PREFIX + derivedId(run.join());
    chunks.set(reference, run);
    return reference;
  });
  return [...ids.filter(isChunkReference), ...packed];
}

export const storeChunks = (host: Host, chunks: IdChunks): Promise<void> =>
  storeShared(
    host,
    Array.from(chunks, ([pk, ids]) => ({ pk, ids })),
  );

/** A chunk that is missing leaves its reference in the list, where it reads as a lost event. */
export async function unpackIds(host: Host, ids: string[]): Promise<string[]> {
  const chunks = await loadShared<{ ids: string[] }>(host, ids.filter(isChunkReference));
  return ids.flatMap((id) => chunks.get(id)?.ids ?? id);
}

/**
 * Packs the oldest members of a waiting row, if it has enough. One write swaps them for the pack,
 * on the condition that the row is still waiting and still has each of them. So a worker that has
 * claimed the row, or another writer that packs it, makes this do nothing.
 */
export async function packBurst(host: Host, row: DueRow): Promise<void> {
  if ((row.members?.size ?? 0) <= PACK_SIZE) return;
  const run = [...(row.members ?? [])].sort().slice(0, PACK_SIZE);
  const chunks: IdChunks = new Map();
  const [reference] = packIds(run, chunks) as [string];
  await storeChunks(host, chunks);
  const hasEach = run.map((_, index) => `contains(#members, :m${index})`);
  await dueTable(host).update(row, {
    delete: ['#members :run'],
    add: ['#packs :pack'],
    remove: ['#arm'],
    condition: ['#status = :pending', ...hasEach].join(' AND '),
    values: {
      ...Object.fromEntries(run.map((member, index) => [`m${index}`, member])),
      pending: 'PENDING',
      run: new Set(run),
      pack: new Set([packOf(run, reference)]),
    },
  });
}

async function loadPacked(host: Host, packs: Iterable<string>): Promise<string[]> {
  const runs = await eachOf(packs, 16, async (pack) => {
    const { firstAt, reference } = readPack(pack);
    const members = await unpackIds(host, [reference]);
    // If the chunk is missing, its reference becomes a member, which is later logged as an unreadable event.
    return members[0] === reference ? [sortableTime(firstAt) + reference] : members;
  });
  return runs.flat();
}

/** A copy of the row with its packs replaced by their members, for a reader that has not claimed it. */
export async function loadWholeBurst(
  host: Host,
  { packs = new Set(), ...row }: DueRow,
): Promise<DueRow> {
  if (packs.size === 0) return row;
  return { ...row, members: new Set([...(row.members ?? []), ...(await loadPacked(host, packs))]) };
}

/** Puts back into a claimed row all the members that one fire can take. Undefined if the claim was lost. */
export async function unpackBurst(host: Host, row: DueRow): Promise<DueRow | undefined> {
  if (!row.packs) return row;
  const rest = [...row.packs].sort();
  const oldest = rest.splice(0, Math.ceil(MAX_BURST_EVENTS / PACK_SIZE));
  const members = await loadPacked(host, oldest);
  const stillOurs = await dueTable(host).update(row, {
    add: ['#members :members'],
    delete: ['#packs :oldest'],
    condition: '#token = :token',
    values: { members: new Set(members), oldest: new Set(oldest), token: row.token },
  });
  if (!stillOurs) return undefined;
  return {
    ...row,
    members: new Set([...(row.members ?? []), ...members]),
    packs: rest.length > 0 ? new Set(rest) : undefined,
  };
}
