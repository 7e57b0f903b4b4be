// Reads issues from Jira, each with its whole history, comments and worklogs.
import type { Jira } from '../../jira/client.ts';
import { JiraUnavailable } from '../../jira/errors.ts';
import { type Issue, issueTime } from '../../jira/events/body.ts';
import { fetchIssues } from '../../jira/fetch-issues.ts';
import {
  entriesIn,
  type EntryNoun,
  fetchEntryPage,
  type ListCursor,
  readHistories,
  wholeList,
} from '../../jira/issue-lists.ts';
import { securityFieldsOf } from '../../jira/restriction.ts';
import { idOf, searchAll } from '../../jira/search.ts';
import type { Site } from '../../jira/site.ts';
import { chunked, eachOf } from '../../platform/batches.ts';
import { SECOND } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import { idAt, type Json, own } from '../../platform/json.ts';
import type { IssueWithPast } from './history-events.ts';

/** An entry in the history can be stamped a little after the `updated` that its edit set. */
export const STAMP_LAG_MS = SECOND;

const LISTS_AT_ONCE = 4;

/** Cloud reads them from its database, past a search index that may lag. Data Center has no such call for many. */
function fetchWithChangelog(jira: Jira, ids: string[]): Promise<Issue[]> {
  const fields = ['*all', ...securityFieldsOf(jira)];
  if (jira.deployment === 'cloud') return fetchIssues(jira, ids, fields, 'changelog');
  const jql = `id in (${ids.join(', ')}) ORDER BY id ASC`;
  return searchAll(jira, { jql, fields, withChangelog: true });
}

async function readEntries(jira: Jira, issue: Issue, noun: EntryNoun): Promise<Json[]> {
  const embedded = wholeList(own(issue, 'fields', noun), `${noun}s`);
  if (embedded) return embedded;
  const byId = new Map<string | undefined, Json>();
  for (let cursor: ListCursor | undefined = {}; cursor;) {
    const page: Awaited<ReturnType<typeof fetchEntryPage>> = await fetchEntryPage(
      jira,
      idOf(issue),
      noun,
      cursor,
    );
    for (const entry of page?.entries ?? []) byId.set(idAt(entry, 'id'), entry);
    cursor = page?.next;
  }
  return [...byId.values()];
}

/** Cloud's webhooks leave out an issue's comments and worklogs, and Data Center's have them. */
function asInWebhook({ deployment }: Jira, issue: Issue): Issue {
  const { comment: _comments, worklog: _worklogs, ...fields } = issue.fields ?? {};
  return deployment === 'cloud' ? { ...issue, fields } : issue;
}

async function readWholePasts(
  host: Host,
  { site, jira }: { site: Site; jira: Jira },
  ids: string[],
  wholeLists: EntryNoun[],
): Promise<IssueWithPast[]> {
  const issues = await fetchWithChangelog(jira, ids);
  const histories = await readHistories(host, site, issues);
  const shown = issues.filter((issue) => histories.has(idOf(issue)));
  return eachOf(shown, LISTS_AT_ONCE, async ({ changelog: _history, ...issue }) => {
    // Jira leaves out the field of worklogs where time tracking is off.
    const read = async (noun: EntryNoun): Promise<Json[]> =>
      wholeLists.includes(noun) && own(issue, 'fields', noun)
        ? readEntries(jira, issue, noun)
        : entriesIn(own(issue, 'fields', noun), `${noun}s`);
    // An edit that the state does not show yet is left until it does.
    const stateAt = issueTime(issue, 'updated') + STAMP_LAG_MS;
    const history = (histories.get(idOf(issue)) ?? []).filter(({ at }) => !(at > stateAt));
    return {
      issue: asInWebhook(jira, issue),
      history,
      comments: await read('comment'),
      worklogs: await read('worklog'),
    };
  });
}

export interface Pasts {
  /** An issue that has been deleted or hidden is left out. */
  pasts: IssueWithPast[];
  /** Why Jira failed to give each of the other issues, by its id. */
  failures: Map<string, string>;
}

/** A refused token or a rate limit is never the fault of one issue. */
const mayBeOneIssuesFault = (error: unknown): error is JiraUnavailable =>
  error instanceof JiraUnavailable && ['partial', 'unreachable', 'query'].includes(error.reason);

/**
 * Up to 100 issues. Of a list whose noun is not in `wholeLists`, there is only the part that came with
 * the issue. One issue can make a call for many fail, and the reply seldom says which. So a read that
 * fails is made again in halves, unless Jira is failing altogether, which throws `JiraUnavailable`.
 */
export async function readPasts(
  host: Host,
  source: { site: Site; jira: Jira },
  ids: string[],
  wholeLists: EntryNoun[],
): Promise<Pasts> {
  const result: Pasts = { pasts: [], failures: new Map() };
  async function read(some: string[]): Promise<void> {
    try {
      result.pasts.push(...(await readWholePasts(host, source, some, wholeLists)));
    } catch (error) {
      if (!mayBeOneIssuesFault(error)) throw error;
      // This throws if Jira cannot even list them.
      await searchAll(source.jira, { jql: `id in (${some.join(', ')})`, fields: ['id'] });
      if (some.length === 1) result.failures.set(some[0] as string, error.message);
      else for (const half of chunked(some, Math.ceil(some.length / 2))) await read(half);
    }
  }
  if (ids.length > 0) await read(ids);
  return result;
}
