// For questions to Jira whose answers a delivery can do without. After one fails, such questions
// are paused for a minute, so that deliveries do not each wait for a timeout in turn.
import { unlessUnavailable } from '../jira/errors.ts';
import type { Site } from '../jira/site.ts';
import { MINUTE } from '../platform/clock.ts';
import { type Host, perHost } from '../platform/host.ts';

const PAUSE_MS = MINUTE;

/** Which Jira to ask about a delivery, and how fresh its answers must be. */
export interface Origin {
  /** Where the events are from, which may no longer be the webhook's Jira. */
  site: Site;
  /** An answer that was asked for before this time is too old. */
  receivedAt: number;
}

interface OptionalJira {
  isPaused(host: Host, site: Site): boolean;
  /** Gives no answers if Jira is unavailable. */
  orEmpty<T>(host: Host, site: Site, asking: Promise<Map<string, T>>): Promise<Map<string, T>>;
}

/** `warning` is written to Hookwell's own log, and says what deliveries will lack. */
export function optionalJira(warning: string): OptionalJira {
  const pausedUntil = perHost(() => new Map<string, number>());
  return {
    isPaused: (host, { siteId }) => host.clock.now() < (pausedUntil(host).get(siteId) ?? 0),
    orEmpty: (host, { siteId }, asking) =>
      unlessUnavailable(asking, ({ retryAt = 0, message }) => {
        pausedUntil(host).set(siteId, Math.max(retryAt, host.clock.now() + PAUSE_MS));
        host.log.warn(warning, { cause: message });
        return new Map();
      }),
  };
}
