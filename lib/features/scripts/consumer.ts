import type { Job } from '../../due/job.ts';
import { signal } from '../../due/watch.ts';
import { MINUTE } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import { randomId } from '../../platform/ids.ts';
import { counted } from '../../platform/words.ts';
import { maxChainOf, type Queue, queueStore } from '../queues/queue.ts';
import { nextReadyAt } from '../queues/take.ts';
import { invokeScript } from './invoke.ts';
import { NO_BACKOFF, type Backoff, backoffAfter, reachedMaxChain } from './backoff.ts';

/** No run starts later than this into a job, which then ends within two minutes. */
const MAX_JOB_MS = MINUTE;

export interface ConsumerState {
  /** The queue's revision. Saving the queue or its script changes it, which ends every wait. */
  revision: string;
  /** The wait before the next run. The name is part of the stored format. */
  pace: Backoff;
  /** The id of the latest run that acknowledged a message. */
  lastAckRun?: string;
  /** The latest runs, if they all failed. */
  failing?: { since: number; runs: number; couldNotRun: boolean };
}

async function stopConsumer(host: Host, queue: Queue): Promise<void> {
  const { name, consumer, revision } = queue;
  const stoppedReason =
    `One message led to ${counted(maxChainOf(queue), 'run')} in a row, the loop limit (maxChain) ` +
    `of the queue. If the script "${consumer}" is meant to go on, raise maxChain or resume the queue`;
  host.log.warn('A consumer was stopped', { queue: name, stoppedReason });
  await signal(host, 'queue', name);
  const stoppedAt = host.clock.now();
  await queueStore(host).change(name, (current) =>
    current.revision === revision ? { ...current, stoppedReason, stoppedAt } : current,
  );
}

async function runOnce(
  host: Host,
  queue: Queue,
  state: ConsumerState,
  wasSaved: boolean,
): Promise<ConsumerState> {
  const { failing, lastAckRun } = state;
  const runId = randomId(host);
  // While runs fail, untried messages go first: only one of those can show that the script works.
  const usualRetries = failing ? 'last' : 'due';
  const outcome = await invokeScript(host, {
    script: queue.consumer as string,
    runId,
    trigger: 'consumer',
    event: { queue: queue.name },
    consuming: { queueId: queue.id, lastAckRun, retries: wasSaved ? 'all' : usualRetries },
  });
  const couldNotRun = outcome.kind === 'unavailable';
  if (couldNotRun)
    host.log.warn('A consumer could not be run', { queue: queue.name, cause: outcome.cause });
  const ok = !couldNotRun && outcome.run.ok;
  if (!ok) await signal(host, 'queue', queue.name);
  const activity = couldNotRun ? undefined : outcome.activity;

  const now = host.clock.now();
  const backoff = backoffAfter(state.pace, { ok, activity }, now);
  if (activity && reachedMaxChain(backoff, activity, maxChainOf(queue)))
    await stopConsumer(host, queue);
  const { since = now, runs = 0 } = (activity?.acknowledged ? undefined : failing) ?? {};
  return {
    revision: state.revision,
    pace: backoff,
    lastAckRun: activity?.acknowledged ? runId : lastAckRun,
    failing: ok ? undefined : { since, runs: runs + 1, couldNotRun },
  };
}

/** Runs a queue's consumer script again and again, for as long as it has messages to take. */
export const consumerJob: Job<ConsumerState> = async (host, job) => {
  const startedAt = host.clock.now();
  let state = job.state;
  for (let justWoken = true; ; justWoken = false) {
    const queue = await queueStore(host).find(job.subject);
    if (!queue?.consumer || queue.stoppedReason) return {};
    const { revision } = queue;
    const wasSaved = state?.revision !== revision;
    if (!state || wasSaved) state = { ...state, revision, pace: NO_BACKOFF };

    const readyAt = await nextReadyAt(host, queue, { skipRetryWaits: wasSaved });
    if (readyAt === undefined) return {};
    const now = host.clock.now();
    const { notBefore = 0, wakeable } = state.pace;
    const nextAt = Math.max(now, readyAt, justWoken && wakeable ? 0 : notBefore);
    if (nextAt > now || now - startedAt > MAX_JOB_MS) return { nextAt, state };
    if (!(await job.checkpoint(state))) return {};
    state = await runOnce(host, queue, state, wasSaved);
  }
};
