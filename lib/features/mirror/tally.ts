// Counts what became of a backfill's deliveries. That is recorded in the write that ends each
// delivery, so the count costs reads only. The tally lists the entities whose deliveries still wait.
import { loadLaneViews } from '../../delivery/index.ts';
import { compressJson, decompressJson } from '../../platform/aws/compression.ts';
import type { Host } from '../../platform/host.ts';
import { mirrorRecordOf } from './record.ts';

export interface Tally {
  delivered: number;
  failed: number;
  skipped: number;
  waiting: number;
  /** The entities of the deliveries that are waiting, as compressed JSON. */
  entities?: Uint8Array;
}

const EMPTY_TALLY: Tally = { delivered: 0, failed: 0, skipped: 0, waiting: 0 };

/** Adds entities that have just been enqueued, and counts each delivery that has ended. */
export async function updatedTally(
  host: Host,
  { sk: webhookId, tally = EMPTY_TALLY }: { sk: string; tally?: Tally },
  added: string[] = [],
): Promise<Tally> {
  const { entities: packed, ...counts } = tally;
  const before = packed ? decompressJson<string[]>(packed) : [];
  const keys = [...new Set([...before, ...added])].map((sk) => ({ pk: webhookId, sk }));
  const waiting: string[] = [];
  for (const lane of await loadLaneViews(host, keys)) {
    const outcome = mirrorRecordOf(lane).backfill?.outcome ?? 'skipped';
    if (outcome === 'waiting') waiting.push(lane.entity);
    else counts[outcome] += 1;
  }
  const entities = waiting.length > 0 ? compressJson(waiting) : undefined;
  return { ...counts, waiting: waiting.length, entities };
}
