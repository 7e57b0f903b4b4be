import { dueTable, rowKey } from '../../due/row.ts';
import type { Host } from '../../platform/host.ts';
import { counted } from '../../platform/words.ts';
import type { Queue } from '../queues/queue.ts';
import type { ConsumerState } from './consumer.ts';

interface Stuck {
  /** In epoch milliseconds. */
  since: number;
  /** Hookwell's own text. It quotes nothing from a script or a message. */
  error: string;
}

/** A run that fails once is retried within a second, and is not worth a report. */
const FAILED_RUNS_TO_BE_STUCK = 2;

/** Since when and why the queue's consumer is stuck, if it is. */
export async function loadStuck(host: Host, queue: Queue): Promise<Stuck | undefined> {
  const { name, consumer, stoppedReason, stoppedAt = 0 } = queue;
  if (!consumer) return undefined;
  if (stoppedReason) return { since: stoppedAt, error: stoppedReason };
  const row = await dueTable(host).get(rowKey('consumer', name));
  const failing = (row?.state as ConsumerState | undefined)?.failing;
  if (!failing || failing.runs < FAILED_RUNS_TO_BE_STUCK) return undefined;
  const error = failing.couldNotRun
    ? `The script "${consumer}" could not be run. Hookwell's own log has the cause`
    : `The script "${consumer}" has failed ${counted(failing.runs, 'time')} in a row. Its runs have the error`;
  return { since: failing.since, error };
}
