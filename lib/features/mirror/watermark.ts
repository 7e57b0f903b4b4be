// How far back each pass of reconciliation searches.
import type { SearchCursor } from '../../jira/search-page.ts';
import { MINUTE } from '../../platform/clock.ts';
import { filterVersionOf, type Webhook } from '../../webhooks/webhook.ts';
import { JIRA_RETRY_MS } from '../ingest/ingest.ts';

/** One reading of all that was updated since `from`. It may take several runs. */
export interface Pass {
  startedAt: number;
  from: number;
  /**
   * The watermark after this pass: the pass's start, or the oldest update that had to be postponed.
   */
  through: number;
  isDeep: boolean;
  /** First the issues that match are read. Then, for leave notices, all of them. */
  stage: 'matching' | 'all';
  after?: SearchCursor;
}

export interface Watermark {
  /** When reconciliation was turned on. Older updates are left to a backfill. */
  since: number;
  /** Updates before this have been dealt with, if Jira's index had them. */
  through: number;
  /** When the last pass began, and the last deep one. Only passes that ended count. */
  passedAt: number;
  deepAt: number;
  pass?: Pass;
  /** The webhook's filter, and when it was saved. No create is sent for an older issue. */
  filter?: { version: number; savedAt: number };
}

/** Every pass starts this far before the watermark, to catch updates that Jira indexed late. */
const OVERLAP_MS = 10 * MINUTE;

/**
 * This often, a pass reads as far back as Jira retries, because a late event can bring stale state.
 */
const DEEP_EVERY_MS = 15 * MINUTE;

export const watermarkAt = (at: number): Watermark => ({
  since: at,
  through: at,
  passedAt: at,
  deepAt: at,
});

/** Notes the time of an edit to the webhook's `events`, `jql` or `ignoreActors`. */
export function withFilterOf(
  webhook: Webhook,
  state: Watermark,
): Required<Pick<Watermark, 'filter'>> & Watermark {
  const version = filterVersionOf(webhook);
  return {
    ...state,
    filter:
      state.filter?.version === version ? state.filter : { version, savedAt: webhook.updatedAt },
  };
}

export function beginPass({ since, through, deepAt }: Watermark, now: number): Pass {
  const isDeep = now - deepAt >= DEEP_EVERY_MS;
  const from = Math.max(since, through - (isDeep ? JIRA_RETRY_MS : OVERLAP_MS));
  return { startedAt: now, from, through: now, isDeep, stage: 'matching' };
}

export const endPass = (
  { since, deepAt, filter }: Watermark,
  { startedAt, through, isDeep }: Pass,
): Watermark => ({
  since,
  filter,
  through,
  passedAt: startedAt,
  deepAt: isDeep ? startedAt : deepAt,
});
