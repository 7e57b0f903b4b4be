/** How the stand-in misbehaves. Set these at any time; each holds until it is set back. */
export interface Behaviour {
  /** How long a write takes to reach search. */
  indexLagMs: number;
  /** Whether Cloud honours `reconcileIssues`. */
  reconciles: boolean;
  latencyMs: number;
  /** The sizes of a search's pages, within Jira's own limits. The list repeats as often as needed. */
  pageSizes: number[];
  /** Cloud's pages after the first give back the token that they were sent. */
  repeatsToken: boolean;
  /** Cloud's pages begin with the last issue of the page before. */
  repeatsIssue: boolean;
  omitsIsLast: boolean;
  /** Names of fields, groups and values, in lower case, that were renamed or deleted. JQL rejects them. */
  unknownNames: Set<string>;
  /** What matches nothing when Cloud's search meets such a name. Atlassian does not say which. */
  unknownNameEmpties: 'query' | 'clause';
  /** Cloud's searches stop at this many issues, and say so in `warnings`. */
  cutsResultsAt: number;
  /** Data Center shows no result past this position. */
  resultWindow: number;
  /** What it answers there. Atlassian's article gives both. */
  pastWindow: 'error' | 'empty';
  /** `id > N` and `id < N` match nothing if there is no issue N. */
  boundNeedsIssue: boolean;
  /** Until this time every request gets 429, with the rest of the wait in `Retry-After`. */
  throttledUntil: number;
  /** Every request gets this status, or no reply at all. */
  outage: number | 'unreachable' | undefined;
  /** The token is no longer known, and searches look empty. */
  tokenRevoked: boolean;
  /** The ids of issues that the token may not see. */
  hidden: Set<string>;
  /** The keys of projects that the token may not browse. */
  hiddenProjects: Set<string>;
  /** The keys of projects in which the token may browse only as an issue's reporter or assignee. */
  ownIssuesOnly: Set<string>;
  /** The ids of issues that Jira fails to read: `bulkfetch` lists them under `issueErrors`. */
  unreadable: Set<string>;
  /** A delete's webhook has only the issue's id and key. */
  bareDeletes: boolean;
}

export const goodBehaviour = (): Behaviour => ({
  indexLagMs: 0,
  reconciles: true,
  latencyMs: 0,
  pageSizes: [Infinity],
  repeatsToken: false,
  repeatsIssue: false,
  omitsIsLast: false,
  unknownNames: new Set(),
  unknownNameEmpties: 'query',
  cutsResultsAt: Infinity,
  resultWindow: 10_000,
  pastWindow: 'error',
  boundNeedsIssue: false,
  throttledUntil: 0,
  outage: undefined,
  tokenRevoked: false,
  hidden: new Set(),
  hiddenProjects: new Set(),
  ownIssuesOnly: new Set(),
  unreadable: new Set(),
  bareDeletes: false,
});
