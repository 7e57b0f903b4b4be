// Reports what the sweep came across. While all is well this makes no call.
import { type DueRow, kindOf, subjectOf } from '../../due/row.ts';
import type { Swept } from '../../due/sweep.ts';
import { signal } from '../../due/watch.ts';
import { eachOf } from '../../platform/batches.ts';
import type { Host } from '../../platform/host.ts';
import { counted } from '../../platform/words.ts';
import type { Config } from '../../webhooks/config.ts';
import { countAnnounced, type WatchState } from './incidents.ts';

/** Jobs are reported by owner, so that a thousand failing bursts are one incident. */
function ownerOf({ pk }: DueRow, { webhooksById }: Config): string {
  const [id = ''] = subjectOf(pk).split(' ');
  if (kindOf(pk) === 'consumer') return `queue ${id}`;
  return webhooksById.has(id) ? `webhook ${id}` : 'service';
}

function describeFailing(rows: DueRow[]): string {
  const kinds = [...new Set(rows.map(({ pk }) => kindOf(pk)))].sort().join(', ');
  return `${counted(rows.length, 'job')} (${kinds}) failed or died on every run. Hookwell's own log has the cause`;
}

export async function inspectSweep(
  host: Host,
  { overdue, failing, watches }: Swept,
  config: Config,
): Promise<void> {
  const byOwner = Map.groupBy(failing, (row) => ownerOf(row, config));
  // The sweep's own findings raise the alarm at once, since the function that runs watches may be failing.
  const troubles = watches.reduce(
    (sum, { state }) => sum + countAnnounced(state as WatchState | undefined),
    byOwner.size + Math.min(overdue, 1),
  );
  if (troubles > 0) host.log.count('NeedsAttention', troubles);

  await eachOf(byOwner, 16, ([owner, rows]) =>
    signal(host, 'failing-job', owner, describeFailing(rows)),
  );
  if (overdue > 0)
    await signal(
      host,
      'overdue',
      '-',
      `${counted(overdue, 'row')} waited over three minutes too long`,
    );
}
