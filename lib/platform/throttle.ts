import { type Host, perHost } from './host.ts';

/**
 * Runs `work` and gives its promise, or gives undefined if `key` is over its rate. Work that throws
 * does not count, so the next call tries again.
 */
export type Throttle = (
  host: Host,
  key: string,
  work: () => Promise<void>,
) => Promise<void> | undefined;

/**
 * Limits how often one instance of a function does something, such as a write that every request
 * would otherwise make. After a quiet time a key may run `burst` times at once, and from then on once
 * in `everyMs`. This is a token bucket, kept as the time at which it will be full again.
 */
export function throttle({ everyMs, burst = 1 }: { everyMs: number; burst?: number }): Throttle {
  const fullAtOf = perHost(() => new Map<string, number>());
  return (host, key, work) => {
    const now = host.clock.now();
    const fullAt = fullAtOf(host);
    const next = Math.max(fullAt.get(key) ?? now, now) + everyMs;
    if (next > now + burst * everyMs) return undefined;
    fullAt.set(key, next);
    return work().catch((error: unknown) => {
      fullAt.set(key, (fullAt.get(key) ?? next) - everyMs);
      throw error;
    });
  };
}
