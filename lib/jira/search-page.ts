import type { Issue } from './events/body.ts';
import { isObject, own } from '../platform/json.ts';
import type { Jira } from './client.ts';
import { JiraUnavailable } from './errors.ts';
import { errorMessagesIn, failureOf, type JiraReply } from './http.ts';

export interface Query {
  jql: string;
  fields: string[];
  /** Up to 50 issues that Cloud must read from its database, in case its search index is behind. */
  reconcileIds?: string[];
  /** Asks for as many issues in each call as Jira will give. Use it only with a few small fields. */
  longPages?: boolean;
  /** Gives each issue its history, as `changelog`. */
  withChangelog?: boolean;
}

/** The position from which a search resumes. It is plain JSON, so it can be stored. */
export interface SearchCursor {
  token?: string;
  startAt?: number;
  /** The ids on the page before, by which a resumed search finds its place. */
  recent: string[];
  /**
   * Every id so far, if the caller kept them. With them, a resumed search can still check its
   * count.
   */
  seen?: string[];
}

export interface SearchPage {
  issues: Issue[];
  /** Absent on the last page, and only there. */
  next?: SearchCursor;
}

export const PAGE_SIZE = 100;
/** Data Center's default limit. Cloud decides for itself how many it gives. */
const LONG_PAGE_SIZE = 1000;

const pageSizeOf = ({ longPages }: Query): number => (longPages ? LONG_PAGE_SIZE : PAGE_SIZE);

/** How many pages in a row may add no new issue before the search fails. */
export const MAX_STALLS = 20;

export const idOf = (issue: Issue): string => String(issue.id);

export const incompleteList = (cause: string): JiraUnavailable =>
  new JiraUnavailable('partial', `Jira's search gave only part of the list: ${cause}`);

/** Returns the issues that are not in `seen`, and adds them to it. */
export const takeUnseen = (issues: Issue[], seen: Set<string>): Issue[] =>
  issues.filter((issue) => !seen.has(idOf(issue)) && seen.add(idOf(issue)));

export function issuesIn(reply: JiraReply, what = 'the search'): Issue[] {
  const issues = own(reply.body, 'issues');
  if (reply.status === 200 && Array.isArray(issues) && issues.every(isObject)) return issues;
  throw failureOf(reply, what);
}

/** Jira words this in the account's language, but always quotes the field and the key or id. */
export const namesMissingIssue = (message: string): boolean =>
  /^issue does not exist/i.test(message) ||
  (/['"„“«]\s?(key|id|issue|issuekey)\s?['"“”»]/i.test(message) &&
    /['"„“«]\s?(\w+-)?\d+\s?['"“”»]/.test(message));

export function fetchCloudPage(
  jira: Jira,
  query: Query,
  nextPageToken?: string,
): Promise<JiraReply> {
  const body = {
    jql: query.jql,
    fields: query.fields,
    maxResults: pageSizeOf(query),
    nextPageToken,
    reconcileIssues: query.reconcileIds?.map(Number),
    expand: query.withChangelog ? 'changelog' : undefined,
  };
  return jira.call({ method: 'POST', path: '/rest/api/2/search/jql', body });
}

/**
 * Data Center rejects a query that names a missing issue, unless validation is off. But with it
 * off, an invalid clause silently matches nothing. So it is turned off only if a missing issue is
 * the only error.
 */
export async function fetchDataCenterPage(
  jira: Jira,
  query: Query,
  startAt: number,
  maxResults = pageSizeOf(query),
): Promise<JiraReply> {
  const { jql, fields } = query;
  const expand = query.withChangelog ? ['changelog'] : undefined;
  const ask = (validateQuery: boolean): Promise<JiraReply> => {
    const body = { jql, fields, startAt, maxResults, validateQuery, expand };
    return jira.call({ method: 'POST', path: '/rest/api/2/search', body });
  };
  const reply = await ask(true);
  const messages = reply.status === 400 ? errorMessagesIn(reply.body) : [];
  return messages.length > 0 && messages.every(namesMissingIssue) ? ask(false) : reply;
}
