// A flush makes bursts due at once. Each takes a write, so a long queue is left to a job.
import { WRITES_AT_ONCE } from '../platform/aws/table.ts';
import { eachOf } from '../platform/batches.ts';
import { MINUTE } from '../platform/clock.ts';
import type { Host } from '../platform/host.ts';
import type { Job } from './job.ts';
import { type DueRow, dueTable, firstArrivalOf, kindOf, rowKey } from './row.ts';
import { wake } from './wake.ts';

/** How many rows are flushed before the caller gets its reply. */
export const FLUSHED_AT_ONCE = 200;

const ROWS_PER_PAGE = 1000;
const RUN_MS = MINUTE;

const isWaitingBurst = ({ pk, status, flushed }: DueRow): boolean =>
  kindOf(pk) === 'burst' && status === 'PENDING' && !flushed;

/**
 * Gives the number of rows that it changed. A burst may have fired since it was read, and a new burst
 * may have its key. The condition leaves such a new burst alone.
 */
async function markFlushed(host: Host, rows: DueRow[]): Promise<number> {
  const changed = await eachOf(rows, WRITES_AT_ONCE, (row) => {
    const [member = ''] = row.members ?? [];
    return dueTable(host).update(row, {
      set: ['#flushed = :yes', '#arm = :yes'],
      condition: '#status = :pending AND (contains(#members, :member) OR attribute_exists(#packs))',
      values: { yes: true, pending: 'PENDING', member },
    });
  });
  return changed.filter(Boolean).length;
}

/** Flushes and counts the bursts that are waiting now. With `more`, time ran out for the count. */
export async function flushBursts(
  host: Host,
  stopAt: number,
): Promise<{ count: number; more?: true }> {
  const first: DueRow[] = [];
  let others = 0;
  let more: true | undefined;
  for await (const page of dueTable(host).pages({})) {
    const rows = page.filter(isWaitingBurst);
    first.push(...rows.splice(0, FLUSHED_AT_ONCE - first.length));
    others += rows.length;
    if (host.clock.now() <= stopAt) continue;
    more = true;
    break;
  }
  const count = others + (await markFlushed(host, first));
  if (others > 0) await wake(host, rowKey('flush', String(host.clock.now())));
  return { count, more };
}

/** Its subject is the time of the flush. A burst that began after that keeps its window. */
export const flushJob: Job = async (host, { subject }) => {
  const stopAt = host.clock.now() + RUN_MS;
  for await (const page of dueTable(host).pages({ limit: ROWS_PER_PAGE })) {
    if (host.clock.now() > stopAt) return { nextAt: host.clock.now() };
    const rows = page.filter(isWaitingBurst);
    await markFlushed(
      host,
      rows.filter((row) => firstArrivalOf(row) <= Number(subject)),
    );
  }
  return {};
};
