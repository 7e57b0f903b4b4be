import { alongside, type Clock, SECOND } from '../../platform/clock.ts';
import { MAX_CONCURRENT_RUNS, MAX_WAIT_FOR_TURN_SECONDS } from './limits.ts';

/** Resolves to undefined if the run waited too long for a free slot. */
export type Turns = <T>(script: string, run: () => Promise<T>) => Promise<T | undefined>;

/**
 * Limits each script's concurrent runs, so that one script cannot use all the memory or delay the
 * others.
 */
export function takeTurns(clock: Clock): Turns {
  /** Each script's runs in order of arrival. The first few are running, and the rest wait. */
  const runsByScript = new Map<string, (() => void)[]>();

  return async (script, run) => {
    const runs = runsByScript.get(script) ?? [];
    runsByScript.set(script, runs);
    const { promise: turn, resolve } = Promise.withResolvers<boolean>();
    const admit = (): void => resolve(true);
    const waited = (): Promise<boolean> =>
      alongside(
        () => turn,
        (ended) =>
          clock.sleep(MAX_WAIT_FOR_TURN_SECONDS * SECOND, ended).then(() => resolve(false)),
      );
    try {
      const hasTurn = runs.push(admit) <= MAX_CONCURRENT_RUNS || (await waited());
      return hasTurn ? await run() : undefined;
    } finally {
      runs.splice(runs.indexOf(admit), 1);
      runs[MAX_CONCURRENT_RUNS - 1]?.();
      if (runs.length === 0) runsByScript.delete(script);
    }
  };
}
