// The two repairs that reconciliation and verification make: send an issue, or a leave notice.
import type { Endpoint, LeftReason } from '../../delivery/index.ts';
import type { Issue } from '../../jira/events/body.ts';
import { type Search, searchPages } from '../../jira/search.ts';
import { chunked } from '../../platform/batches.ts';
import { isoTime } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import type { Webhook } from '../../webhooks/webhook.ts';
import { asUpdate, enqueueFound, fieldsFor, oldestFirst } from './searched.ts';

export interface Leaver {
  id: string;
  reason: LeftReason;
  /** A state of the issue that is older than this does not bring it back. */
  updatedAt: number;
  /** The notice's own time, if that is later. */
  at?: number;
}

const IDS_PER_SEARCH = 50;

/** Those of the issues that still match. The filter is applied again, to the state that is read. */
export async function loadMatches(
  host: Host,
  webhook: Webhook,
  ids: string[],
  search: Pick<Search, 'fields' | 'withChangelog'>,
): Promise<Issue[]> {
  const matches: Issue[] = [];
  for (const reconcileIds of chunked(ids, IDS_PER_SEARCH)) {
    const jql = oldestFirst(`id in (${reconcileIds.join(', ')})`, webhook.filter?.condition);
    for await (const { issues } of searchPages(host, webhook, { ...search, jql, reconcileIds }))
      matches.push(...issues);
  }
  return matches;
}

/** Sends each issue that still matches as an update. */
export async function sendIssues(
  host: Host,
  endpoint: Endpoint,
  ids: string[],
  origin: string,
): Promise<void> {
  const { webhook } = endpoint;
  const issues = await loadMatches(host, webhook, ids, { fields: fieldsFor(webhook) });
  const updates = issues.map((issue) => asUpdate(issue));
  await enqueueFound(host, endpoint, updates, origin);
}

export function sendLeaves(
  host: Host,
  endpoint: Endpoint,
  leavers: Leaver[],
  origin: string,
): Promise<void> {
  const found = leavers.map(({ id, reason, updatedAt, at }) => ({
    ...asUpdate({ id, fields: { updated: isoTime(updatedAt) } }, at),
    leftReason: reason,
  }));
  return enqueueFound(host, endpoint, found, `leave ${origin}`);
}
