// Limits on calls to one Jira that every function instance obeys.
import { ttlAt } from '../platform/aws/items.ts';
import { IS_NEW, type Key, table } from '../platform/aws/table.ts';
import { MINUTE, SECOND } from '../platform/clock.ts';
import type { Host } from '../platform/host.ts';
import { randomId } from '../platform/ids.ts';

/** When Jira answers one caller with a rate limit, all of them wait. */
export interface SharedWait {
  /** The time before which Jira must not be called, or 0. */
  load(): Promise<number>;
  /** Makes every caller wait until then. It never shortens a wait. */
  extend(until: number): Promise<void>;
}

export function sharedWait(host: Host, connectionId: string): SharedWait {
  const waits = table<Key & { until: number; ttl: number }>(host, 'config');
  const key = { pk: 'jira-wait', sk: connectionId };
  return {
    load: async () => (await waits.get(key))?.until ?? 0,
    async extend(until) {
      await waits.put(
        { ...key, until, ttl: ttlAt(until) },
        { condition: `${IS_NEW} OR #until < :until`, values: { until } },
      );
    },
  };
}

/**
 * A job makes one call at a time, unless it holds one of its site's two permits. With both in use,
 * that leaves two of the site's sixteen calls for other jobs.
 */
export interface ParallelPermit {
  /** Takes or renews the permit if it can, and gives how many calls the job may have in flight. */
  allowedCalls(): Promise<number>;
  release(): Promise<void>;
}

const PERMITS = ['1', '2'];
const CALLS_WITH_PERMIT = 7;
/** The permit of a job that died is free after this long. */
const PERMIT_MS = 2 * MINUTE;
const RENEW_EVERY_MS = 10 * SECOND;

export function parallelPermit(host: Host, connectionId: string): ParallelPermit {
  const permits = table<Key & { holder: string; until: number; ttl: number }>(host, 'config');
  const holder = randomId(host);
  const keyOf = (name: string): Key => ({ pk: 'jira-permit', sk: `${connectionId} ${name}` });
  let held: string | undefined;
  let renewAt = 0;

  async function take(names: string[]): Promise<string | undefined> {
    const now = host.clock.now();
    const until = now + PERMIT_MS;
    renewAt = now + RENEW_EVERY_MS;
    for (const name of names) {
      const isTaken = await permits.put(
        { ...keyOf(name), holder, until, ttl: ttlAt(until) },
        { condition: `${IS_NEW} OR #holder = :holder OR #until < :now`, values: { holder, now } },
      );
      if (isTaken) return name;
    }
    return undefined;
  }

  return {
    async allowedCalls() {
      if (host.clock.now() >= renewAt) held = await take(held ? [held] : PERMITS);
      return held ? CALLS_WITH_PERMIT : 1;
    },
    async release() {
      if (!held) return;
      await permits.put(
        { ...keyOf(held), holder, until: 0, ttl: ttlAt(host.clock.now()) },
        { condition: '#holder = :holder', values: { holder } },
      );
    },
  };
}
