import { eachOf } from '../platform/batches.ts';
import { MINUTE, SECOND } from '../platform/clock.ts';
import type { Host } from '../platform/host.ts';
import { arm } from './arm.ts';
import { runsAt } from './bursts.ts';
import { release } from './claim.ts';
import { recordSweepDone } from './last-sweep.ts';
import { deadlineOf, type DueRow, dueTable, kindOf, type RowKey } from './row.ts';
import { wake } from './wake.ts';

/** A row this late has probably lost its timer. */
export const LOST_AFTER_MS = 5 * SECOND;

/** A row this late has outlasted a sweep as well. */
const OVERDUE_AFTER_MS = 3 * MINUTE;

const FAILING_AFTER_RUNS = 3;

/** What the sweep saw that others need to know. */
export interface Swept {
  overdue: number;
  /** Rows whose runs keep throwing or dying. */
  failing: DueRow[];
  watches: DueRow[];
  /** How many rows were waiting or running. Standing rows that wait for their time are left out. */
  active: { bursts: number; jobs: number };
}

/** Arms overdue rows, frees expired leases, and makes whichever of the `standing` rows is missing. */
export async function sweep(host: Host, standing: RowKey[]): Promise<Swept> {
  const missing = new Map(standing.map((key) => [key.pk, key]));
  const standingPks = new Set(missing.keys());
  const swept: Swept = { overdue: 0, failing: [], watches: [], active: { bursts: 0, jobs: 0 } };
  // The table is small, and an index on due time would throttle ingest.
  for await (const rows of dueTable(host).pages({})) {
    const now = host.clock.now();
    const siblings = Map.groupBy(rows, ({ pk }) => pk);

    const isLost = (row: DueRow): boolean =>
      row.status === 'PENDING' && now - runsAt(row, siblings.get(row.pk) ?? []) > LOST_AFTER_MS;
    const lost = rows.filter(isLost);
    const expired = rows.filter(({ leaseUntil = Infinity }) => leaseUntil <= now);
    await arm(host, lost);
    await eachOf(expired, 16, (row) => release(host, row, { expiredOnly: true }));
    // A job that was claimed or released has no deadline, and is due at time zero.
    const deadlines = [...lost, ...expired].map(deadlineOf);
    swept.overdue += deadlines.filter((at) => at > 0 && now - at > OVERDUE_AFTER_MS).length;
    swept.failing.push(
      ...rows.filter(({ unfinishedRuns = 0 }) => unfinishedRuns >= FAILING_AFTER_RUNS),
    );
    swept.watches.push(...rows.filter(({ pk }) => kindOf(pk) === 'watch'));
    const active = rows.filter(({ pk, status }) => status !== 'PENDING' || !standingPks.has(pk));
    for (const { pk } of active) swept.active[kindOf(pk) === 'burst' ? 'bursts' : 'jobs']++;
    for (const pk of siblings.keys()) missing.delete(pk);
  }
  await eachOf(missing.values(), 16, (key) => wake(host, key));
  await recordSweepDone(host);
  return swept;
}
