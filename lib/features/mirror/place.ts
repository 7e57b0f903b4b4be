// The progress of a long search. It lists issues oldest first, so that it can resume after a failure.
import type { JiraUnavailable } from '../../jira/errors.ts';
import { type Issue, issueTime } from '../../jira/events/body.ts';
import type { SearchCursor, SearchPage } from '../../jira/search-page.ts';
import { DAY, SECOND } from '../../platform/clock.ts';
import type { Settings } from '../../webhooks/settings.ts';
import { oldestFirst } from './searched.ts';

export interface Place {
  condition?: string;
  /** The present search leaves out issues created before this. */
  from?: number;
  after?: SearchCursor;
  /** The latest creation time so far, and how many issues came before the first to have it. */
  reached?: { createdAt: number; issuesBefore: number };
  /** How many of the next issues were listed before the search was restarted. */
  repeats?: number;
}

/** The part of a backfill's or a verification's record that says how its search is going. */
export interface Searching {
  place?: Place;
  error?: string;
  failingSince?: number;
}

const GIVE_UP_AFTER_MS = DAY;

export const queryAt = ({ condition, from }: Place): string =>
  oldestFirst(condition, from === undefined ? undefined : `created >= ${from}`);

/** Gives the place after a page, and those of the page's issues that have not been counted yet. */
export function readPage(
  place: Place,
  counted: number,
  { issues, next }: SearchPage,
): { place: Place; uncounted: Issue[] } {
  const { repeats = 0 } = place;
  let { reached } = place;
  for (const [index, issue] of issues.entries()) {
    const createdAt = issueTime(issue, 'created');
    if (createdAt > (reached?.createdAt ?? 0))
      reached = { createdAt, issuesBefore: counted - repeats + index };
  }
  return {
    place: { ...place, after: next, reached, repeats: Math.max(repeats - issues.length, 0) },
    uncounted: issues.slice(repeats),
  };
}

/**
 * A page token can expire, and an offset lose its place. A new search then starts from the
 * creation time that was reached, unless that is where the broken one began.
 */
function restarted({ condition, from, reached }: Place, counted: number): Place | undefined {
  if (!reached || reached.createdAt === from) return undefined;
  return { condition, from: reached.createdAt, reached, repeats: counted - reached.issuesBefore };
}

/** Waits out an outage, and restarts a broken search. Undefined means that neither can help. */
export function recoveryFrom(
  error: JiraUnavailable,
  { place, failingSince }: Searching,
  { counted, now, settings }: { counted: number; now: number; settings: Settings },
): { changes: Searching; retryAt: number } | undefined {
  const isBroken = error.reason === 'query' || (error.reason === 'partial' && place?.after);
  const next = isBroken ? place && restarted(place, counted) : place;
  if ((isBroken && !next) || now - (failingSince ?? now) > GIVE_UP_AFTER_MS) return undefined;
  return {
    changes: { place: next, error: error.message, failingSince: failingSince ?? now },
    retryAt: error.retryAt ?? now + (isBroken ? 0 : settings.probeSeconds * SECOND),
  };
}
