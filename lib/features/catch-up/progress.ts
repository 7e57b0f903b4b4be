// How far a site's catch-up has read. This is the state of its due row, and every change to it.
import { dueTable } from '../../due/row.ts';
import type { Cursor } from '../../jira/reader.ts';
import type { SiteRecord } from '../../jira/site-store.ts';
import { DAY, HOUR, MINUTE } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import { inTeam } from '../../platform/team-scope.ts';
import { catchUpOf, catchUpRowOf } from '../../webhooks/catch-up.ts';
import { loadConfig } from '../../webhooks/config.ts';
import { LAST_EVENT_LAG_MS } from '../ingest/last-seen.ts';
import type { Cause } from './history-events.ts';

/** One reading of all the issues that were updated since `from`. It may take several runs. */
export interface Pass {
  startedAt: number;
  from: number;
  /** A later event is left to the next pass, since its webhook may still be on its way. */
  until: number;
  after?: Cursor;
  /** Set if an issue was left whole to the next pass. */
  hasDeferred?: true;
}

/** An issue that Jira lists, but has failed to give. */
export interface UnreadableIssue {
  id: string;
  key: string;
  /** The time of the oldest event of its own that has still to be looked for. */
  from: number;
  /** When it first failed, and the site's `through` at that time. */
  since: number;
  through: number;
}

export interface Progress {
  siteId: string;
  /** The site's `jql` that this is about. */
  jql?: string;
  /** Nothing older is ever recovered. */
  floor: number;
  /** The `until` of the last pass that ended. */
  cursor: number;
  /** Every event before this has been looked for, if Jira's index had its issue and that is not `unreadable`. */
  through: number;
  /** For each of `OVERLAPS`, the start of the last pass that went back that far. */
  lookedAt: number[];
  pass?: Pass;
  failure?: { cause: string; since: number };
  /** The issues that passes leave out, the next to be tried again first. `cause` is that of the latest failure. */
  unreadable?: { issues: UnreadableIssue[]; cause: string };
  /** How many events were recovered in each of the last hours, by the hour's number. */
  recovered: Record<string, number>;
  /** The events that were recovered, and happened after the last webhook had arrived. */
  silence?: { lastWebhookAt: number; firstAt: number; count: number };
  /** What this Jira has been seen to send an update of the issue for, beside its own webhook. */
  sendsUpdatesFor: Cause[];
}

/** The longest that Jira's index is taken to lag. */
export const LOOK_BACK_MS = 2 * HOUR;

/** The index usually lags by seconds, and now and then by much more. So a pass seldom needs to go far back. */
const OVERLAPS = [
  { everyMs: 0, backMs: MINUTE },
  { everyMs: 2 * MINUTE, backMs: 10 * MINUTE },
  { everyMs: 15 * MINUTE, backMs: LOOK_BACK_MS },
];

export const progressFrom = ({ siteId, jql }: SiteRecord, at: number): Progress => ({
  siteId,
  jql,
  floor: at,
  cursor: at,
  through: at,
  lookedAt: OVERLAPS.map(() => at),
  recovered: {},
  sendsUpdatesFor: [],
});

/** A wider `jql` must not bring what was left out on purpose. What has not been read yet is still read. */
export const withJql = (progress: Progress, jql: string | undefined): Progress =>
  progress.jql === jql
    ? progress
    : { ...progress, jql, floor: Math.max(progress.floor, progress.through), pass: undefined };

export const lastPassAt = ({ lookedAt: [at = 0] }: Progress): number => at;

export function beginPass(
  { floor, cursor, lookedAt }: Progress,
  now: number,
  waitMs: number,
): Pass {
  const due = OVERLAPS.filter(({ everyMs }, index) => now - (lookedAt[index] ?? 0) >= everyMs);
  const from = Math.max(floor, cursor - Math.max(0, ...due.map(({ backMs }) => backMs)));
  return { startedAt: now, from, until: Math.max(now - waitMs, cursor) };
}

export function endPass(
  progress: Progress,
  { startedAt, from, until, hasDeferred }: Pass,
): Progress {
  const { floor, cursor, lookedAt } = progress;
  return {
    ...progress,
    cursor: until,
    through: hasDeferred ? cursor : until,
    lookedAt: OVERLAPS.map(({ backMs }, index) =>
      from <= Math.max(floor, cursor - backMs) ? startedAt : (lookedAt[index] ?? 0),
    ),
    pass: undefined,
    failure: undefined,
  };
}

/** Puts issues that have just failed at the end of the list, so that each gets its turn. */
export function withUnreadable(
  progress: Progress,
  failed: (Pick<UnreadableIssue, 'id' | 'key' | 'from'> & { cause: string })[],
  now: number,
): Progress {
  const last = failed.at(-1);
  if (!last) return progress;
  const byId = new Map(progress.unreadable?.issues.map((issue) => [issue.id, issue]));
  for (const { id, key, from } of failed) {
    const issue = byId.get(id) ?? { id, key, from, since: now, through: progress.through };
    byId.delete(id);
    byId.set(id, issue);
  }
  return { ...progress, unreadable: { issues: [...byId.values()], cause: last.cause } };
}

export function withoutUnreadable({ unreadable, ...progress }: Progress, id: string): Progress {
  const issues = unreadable?.issues.filter((issue) => issue.id !== id) ?? [];
  return unreadable && issues.length > 0
    ? { ...progress, unreadable: { ...unreadable, issues } }
    : progress;
}

const hourOf = (at: number): number => Math.floor(at / HOUR);

const recentCounts = ({ recovered }: Progress, now: number): [string, number][] =>
  Object.entries(recovered).filter(([hour]) => Number(hour) >= hourOf(now - DAY));

/** Counts events that happened at `times`. `lastWebhookAt` is given if the site is meant to get webhooks, and has. */
export function withRecovered(
  progress: Progress,
  times: number[],
  { now, lastWebhookAt }: { now: number; lastWebhookAt?: number },
): Progress {
  const recovered = Object.fromEntries(recentCounts(progress, now));
  recovered[hourOf(now)] = (recovered[hourOf(now)] ?? 0) + times.length;
  const unannounced = times.filter((at) => at >= (lastWebhookAt ?? Infinity) + LAST_EVENT_LAG_MS);
  if (lastWebhookAt === undefined || unannounced.length === 0) return { ...progress, recovered };
  const earlier = progress.silence?.lastWebhookAt === lastWebhookAt ? progress.silence : undefined;
  const firstAt = unannounced.reduce((a, b) => Math.min(a, b), earlier?.firstAt ?? Infinity);
  const count = (earlier?.count ?? 0) + unannounced.length;
  return { ...progress, recovered, silence: { lastWebhookAt, firstAt, count } };
}

/** Undefined while catch-up is off, and until its first run. */
export async function loadProgress(host: Host, site: SiteRecord): Promise<Progress | undefined> {
  // The row stays until the job has run, and found that catch-up is off.
  if (!catchUpOf(site, (await loadConfig(inTeam(host, undefined))).webhooks)) return undefined;
  const progress = (await dueTable(host).get(catchUpRowOf(site)))?.state as Progress | undefined;
  return progress?.siteId === site.siteId ? progress : undefined;
}

/** The time up to which catch-up has looked, and how many events it has recovered in the last 24 hours. */
export async function loadCatchUpStatus(
  host: Host,
  site: SiteRecord,
): Promise<{ through: number; recovered: number } | undefined> {
  const progress = await loadProgress(host, site);
  if (!progress) return undefined;
  const counts = recentCounts(progress, host.clock.now());
  const unreadable = progress.unreadable?.issues ?? [];
  return {
    through: Math.min(progress.through, ...unreadable.map(({ through }) => through)),
    recovered: counts.reduce((sum, [, count]) => sum + count, 0),
  };
}
