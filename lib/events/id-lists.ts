// DynamoDB bills each write on the whole item, so an item that lists the ids of hundreds of events
// would cost more with every edit. Full runs of ids are therefore stored once, as chunks that never
// change, and the item holds one short reference for each chunk.
import { PACK_SIZE } from '../due/row.ts';
import { chunked } from '../platform/batches.ts';
import type { Host } from '../platform/host.ts';
import { derivedId } from '../platform/ids.ts';
import { loadShared, storeShared } from './shared-items.ts';

const CHUNK_SIZE = PACK_SIZE;
/** No event id starts with this. */
const REFERENCE_PREFIX = '*';

/** The ids in each chunk, by the chunk's reference. */
export type IdChunks = Map<string, string[]>;

export const isChunkReference = (id: string): boolean => id.startsWith(REFERENCE_PREFIX);

/** The number of events in a list that may hold references. */
export const countEvents = (ids: string[]): number =>
  ids.reduce((count, id) => count + (isChunkReference(id) ? CHUNK_SIZE : 1), 0);

/** Replaces each full run of ids with a reference, and adds the run to `chunks`. */
export function packIds(ids: string[], chunks: IdChunks): string[] {
  const runs = chunked(
    ids.filter((id) => !isChunkReference(id)),
    CHUNK_SIZE,
  );
  const packed = runs.flatMap((run) => {
    if (run.length < CHUNK_SIZE) return run;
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
