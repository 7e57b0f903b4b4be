/**
 * What Jira may do about its history, where Atlassian does not say or accounts differ. Hookwell must
 * be right with every value. The first is the stand-in's default.
 */
export const UNCONFIRMED = {
  /** Whether a webhook's `changelog.id` is the id of the same entry in the REST history. */
  historyIdsMatch: [true, false],
  /** Whether a later entry always has a higher id. */
  historyIdsAscend: [true, false],
  /** How much later than the issue's `updated` an entry's `created` is. */
  historyLagMs: [0, 3],
  /** How much later than the edit a webhook's `timestamp` is. Captures show up to about 50 ms. */
  timestampLagMs: [0, 50],
  /** Whether Cloud's `jira:issue_created` has a changelog. The REST history never has that entry. */
  createHasChangelog: [false, true],
  /** The form of `created` in `changelog/bulkfetch`. */
  bulkTimes: ['milliseconds', 'seconds', 'text'],
  bulkOrder: ['oldest first', 'newest first'],
  /** The `nextPageToken` of its last page. */
  bulkLastToken: ['null', 'absent'],
  /** How many of an issue's newest entries Cloud's search embeds. */
  embeddedHistories: [40, 20],
  /** Which 20 of an issue's comments Cloud embeds. */
  embeddedComments: ['newest', 'oldest'],
  /** Whether deleting a comment leaves a `Comment` item, with its text. No webhook has that entry. */
  commentDeleteLeavesItem: [true, false],
  /** On Cloud. On Data Center it does. */
  commentDeleteMovesUpdated: [true, false],
  /** On Data Center. On Cloud it does. */
  rankMovesUpdated: [true, false],
  /** Whether Cloud sends the issue's update beside a worklog's own webhook, as Data Center does. */
  worklogSendsUpdate: [false, true],
  /** Whether Jira sends each issue's update beside a link's own webhook. */
  linkSendsUpdates: [true, false],
  /** Whether a worklog feed includes the entries whose time is exactly `since`. */
  feedRepeatsBoundary: [false, true],
  /** JQL rounds a bound on `updated` or `created` down to a multiple of this. */
  timePrecisionMs: [1, 1000, 60_000],
} as const;

export type Unconfirmed = {
  -readonly [Name in keyof typeof UNCONFIRMED]: (typeof UNCONFIRMED)[Name][number];
};

/** A setting for each switch, which `choose` picks from its values. */
export const chooseUnconfirmed = (choose: (values: readonly unknown[]) => unknown): Unconfirmed =>
  Object.fromEntries(
    Object.entries(UNCONFIRMED).map(([name, values]) => [name, choose(values)]),
  ) as Unconfirmed;

/** How the stand-in misbehaves. Set these at any time; each holds until it is set back. */
export interface Behaviour extends Unconfirmed {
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
  /** Data Center has Cloud's API for admin webhooks, and not the one that came with version 10. */
  isBeforeVersion10: boolean;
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
  /** The ids of issues that make Data Center's search answer 500 if it is asked for their history. */
  brokenHistories: Set<string>;
  /** A delete's webhook has only the issue's id and key. */
  bareDeletes: boolean;
}

export const goodBehaviour = (): Behaviour => ({
  ...chooseUnconfirmed(([usual]) => usual),
  indexLagMs: 0,
  reconciles: true,
  latencyMs: 0,
  pageSizes: [Infinity],
  repeatsToken: false,
  repeatsIssue: false,
  omitsIsLast: false,
  isBeforeVersion10: false,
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
  brokenHistories: new Set(),
  bareDeletes: false,
});
