// Decides, from what each run did, whether a queue's consumer goes on, waits or is stopped.

import { type Activity, backoffMs } from './consumer-run.ts';

export interface Backoff {
  /** Runs in a row that failed or handled nothing. */
  stalls: number;
  notBefore?: number;
  /** Whether a push ends the wait. It does after a run that succeeded and wrote nothing. */
  wakeable?: boolean;
  /** Runs in a row that multiplied their messages. */
  multiplied?: number;
}

export const NO_BACKOFF: Backoff = { stalls: 0 };

export function backoffAfter(
  before: Backoff,
  run: { ok: boolean; activity?: Activity },
  now: number,
): Backoff {
  const { handled = 0, wrote = true, acknowledged, failedAgain } = run.activity ?? {};
  const multiplied = run.activity?.multiplied ? (before.multiplied ?? 0) + 1 : 0;
  if (run.ok && handled > 0) return { stalls: 0, multiplied };
  const stalls = (acknowledged ? 0 : before.stalls) + (failedAgain ? 0 : 1);
  return { stalls, multiplied, notBefore: now + backoffMs(stalls), wakeable: run.ok && !wrote };
}

/**
 * A restarted consumer gets `maxChain` more runs, so it is stopped at each multiple of that. In a
 * loop that multiplies its messages, each message's own chain grows very slowly, so the runs in a
 * row are counted as well.
 */
export function reachedMaxChain(backoff: Backoff, { chain }: Activity, maxChain: number): boolean {
  return chain !== undefined && (chain % maxChain === 0 || (backoff.multiplied ?? 0) >= maxChain);
}
