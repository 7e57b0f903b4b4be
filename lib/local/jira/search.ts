import type { Issue } from '../../jira/events/body.ts';
import type { Clock } from '../../platform/clock.ts';
import type { Json } from '../../platform/json.ts';
import type { Behaviour } from './behaviour.ts';
import { commentJson, worklogJson } from './entities.ts';
import { embeddedHistory } from './history.ts';
import { GROUPS, isField, KEY_FIELDS, noSuchField, sorted, testOf } from './jql-match.ts';
import { BadQuery, idsBounding, parseQuery, type Term, termsOf } from './jql-syntax.ts';
import { BUILT_IN, type IssueState, projectName, type Site, TOKEN_USER } from './model.ts';
import type { Answer } from './registrations.ts';
import { issueJson } from './render.ts';
import type { Store } from './store.ts';

export interface World {
  site: Site;
  store: Store;
  clock: Clock;
  behaviour: Behaviour;
}

export interface SearchInput {
  jql?: string;
  fields?: string | string[];
  maxResults?: number | string;
  startAt?: number | string;
  nextPageToken?: string;
  reconcileIssues?: number[];
  expand?: string | string[];
}

const KEPT_LISTS = 20;

/** The most issues on a page. Data Center's is the default of `jira.search.views.default.max`. */
const PAGE_LIMITS = { cloudIdsOnly: 5000, cloud: 100, datacenter: 1000 };

/** A search or a read of an issue shows only this many of its worklogs and, on Cloud, its comments. */
const EMBEDDED_NOTES = 20;

export const mayBrowse = ({ site, behaviour }: World, project: string): boolean =>
  !behaviour.hiddenProjects.has(project) && !site.closedProjects.has(project);

function isVisible(world: World, { id, project, reporter, assignee }: IssueState): boolean {
  const { hidden, ownIssuesOnly } = world.behaviour;
  const isReadableArchive = world.site.closedProjects.get(project) === 'archived and readable';
  if (hidden.has(id) || !(isReadableArchive || mayBrowse(world, project))) return false;
  return !ownIssuesOnly.has(project) || [reporter, assignee].includes(TOKEN_USER);
}

const namesIn = (list: string | string[] = []): string[] =>
  [list].flat().flatMap((each) => each.split(','));

export function visibleIssue(world: World, idOrKey: string): IssueState | undefined {
  const state = world.store.find(idOrKey);
  return state && isVisible(world, state) ? state : undefined;
}

/** An error for each field, group or value in a term that Jira does not know by that name. */
function unknownNameErrors({ behaviour }: World, { field, values, group }: Term): string[] {
  const isGone = (name: string): boolean => behaviour.unknownNames.has(name.toLowerCase());
  if (!isField(field) || isGone(field)) return [noSuchField(field)];
  if (group !== undefined && (!GROUPS.has(group) || isGone(group)))
    return [`Function 'membersOf' can not generate a list of users for group '${group}'.`];
  return values.flatMap((value) => (value && isGone(value) ? noSuchValue(field, value) : []));
}

/** Throws for a field that the stand-in has never had. Cloud's search would only find nothing. */
export function requireKnownFields(jql: string): void {
  const unknown = termsOf(parseQuery(jql).where).find(({ field }) => !isField(field));
  if (unknown) throw new BadQuery(noSuchField(unknown.field));
}

const noSuchValue = (field: string, value: string): string =>
  `The value '${value}' does not exist for the field '${field}'.`;

/**
 * The matches among `issues`, in order. The ids in `fresh` are read from the database, not the
 * index.
 */
export function matches(
  world: World,
  jql: string,
  issues: ReadonlyMap<string, IssueState>,
  fresh: string[] = [],
): IssueState[] {
  const { site, store, clock, behaviour } = world;
  const query = parseQuery(jql);
  const hasUnknownName = (term: Term): boolean => unknownNameErrors(world, term).length > 0;
  if (behaviour.unknownNameEmpties === 'query' && termsOf(query.where).some(hasUnknownName))
    return [];
  const isMissingBound = ({ field, operator, values }: Term): boolean =>
    behaviour.boundNeedsIssue &&
    field === 'id' &&
    /^[<>]/.test(operator) &&
    !store.find(String(values[0]));
  const test = testOf(
    query.where,
    site,
    { now: clock.now(), precisionMs: behaviour.timePrecisionMs },
    (term) => hasUnknownName(term) || isMissingBound(term),
  );
  const ids = idsBounding(query.where) ?? new Set([...issues.keys(), ...fresh]);
  const states = [...ids].flatMap((id) => (fresh.includes(id) ? store.live : issues).get(id) ?? []);
  return sorted(
    states.filter(
      (state) => !state.archived && !site.closedProjects.has(state.project) && test(state),
    ),
    query,
    site,
  );
}

/** What strict validation finds wrong with a query. */
export function queryErrors(world: World, jql: string): string[] {
  const { site } = world;
  function errorsFor(field: string, value: string): string[] {
    if ([...KEY_FIELDS, 'parent'].includes(field) && !visibleIssue(world, value)) {
      return [`An issue with key '${value}' does not exist for field '${field}'.`];
    }
    if (!Object.hasOwn(BUILT_IN, field) || /^unresolved$|\(\)$/i.test(value)) return [];
    const known = site
      .namesOf(field)
      .flatMap((name) => [name, site.idOf(field, name), projectName(name)]);
    const exists = known.some((each) => each.toLowerCase() === value.toLowerCase());
    return exists ? [] : [noSuchValue(field, value)];
  }
  try {
    return termsOf(parseQuery(jql).where).flatMap((term) => {
      const unknown = unknownNameErrors(world, term);
      if (unknown.length > 0) return unknown;
      return term.values.flatMap((value) => (value === null ? [] : errorsFor(term.field, value)));
    });
  } catch (error) {
    if (error instanceof BadQuery) return [error.message];
    throw error;
  }
}

/** An issue as a read or a search shows it. Cloud embeds at most `maxHistories` of its history. */
export function issueAsRead(
  { site, behaviour }: World,
  state: IssueState,
  { fields = '*navigable', expand }: Pick<SearchInput, 'fields' | 'expand'>,
  maxHistories: number = behaviour.embeddedHistories,
): Issue {
  const names = namesIn(fields);
  const issue = issueJson(
    site,
    state,
    names.some((name) => name.startsWith('*')) ? undefined : names,
  );
  const isAsked = (name: string): boolean => names.includes(name) || names.includes('*all');
  for (const name of ['issuerestriction', 'comment'])
    if (!isAsked(name)) delete issue.fields?.[name];

  const cutShort = <T>(key: string, notes: T[], render: (note: T) => Json, startAt = 0): Json => ({
    startAt,
    maxResults: EMBEDDED_NOTES,
    total: notes.length,
    [key]: notes.slice(startAt, startAt + EMBEDDED_NOTES).map(render),
  });
  const lists: Json = {};
  if (isAsked('comment') && site.deployment === 'cloud') {
    const older = Math.max(0, state.comments.length - EMBEDDED_NOTES);
    lists.comment = cutShort(
      'comments',
      state.comments,
      (each) => commentJson(site, state, each, false),
      behaviour.embeddedComments === 'newest' ? older : 0,
    );
  }
  if (isAsked('worklog'))
    lists.worklog = cutShort('worklogs', state.worklogs, (each) => worklogJson(site, state, each));
  return {
    ...issue,
    fields: { ...issue.fields, ...lists },
    ...(namesIn(expand).includes('changelog') && {
      changelog: embeddedHistory(site, state, maxHistories),
    }),
  };
}

export function createSearch(
  world: World,
): Record<'byToken' | 'byOffset' | 'count', (input: SearchInput) => Answer> {
  const { site, store, behaviour } = world;
  const lists = new Map<string, IssueState[]>();
  let searches = 0;
  let offsetPages = 0;

  /** Each result list is cached, so a page costs the same however many issues there are. */
  function listed(name: string, { jql = '', reconcileIssues = [] }: SearchInput): IssueState[] {
    const fresh =
      behaviour.reconciles && site.deployment === 'cloud' ? reconcileIssues.map(String) : [];
    const list =
      lists.get(name) ??
      matches(world, jql, store.index().issues, fresh).filter((state) => isVisible(world, state));
    lists.delete(name);
    lists.set(name, list);
    if (lists.size > KEPT_LISTS) lists.delete(lists.keys().next().value ?? '');
    return list;
  }

  function sizeOf(page: number, { maxResults = 50, fields }: SearchInput): number {
    const isIdsOnly = namesIn(fields).every((name) => name === 'id' || name === 'key');
    const limit =
      PAGE_LIMITS[site.deployment === 'cloud' && isIdsOnly ? 'cloudIdsOnly' : site.deployment];
    const { pageSizes } = behaviour;
    return Math.min(Number(maxResults), limit, pageSizes[page % pageSizes.length] ?? limit);
  }

  return {
    byToken(input) {
      const { nextPageToken, fields, reconcileIssues = [] } = input;
      if (reconcileIssues.length > 50) throw new BadQuery('reconcileIssues takes 50 ids at most.');
      if (nextPageToken !== undefined && !/^\d+\.\d+\.\d+$/.test(nextPageToken)) {
        throw new BadQuery('The provided next page token is invalid or expired.');
      }
      const [search = ++searches, page = 0, start = 0] =
        nextPageToken?.split('.').map(Number) ?? [];
      const whole = listed(`search ${search}`, input);
      const list = whole.slice(0, behaviour.cutsResultsAt);
      const end = start + sizeOf(page, input);
      const issues = list
        .slice(behaviour.repeatsIssue ? Math.max(0, start - 1) : start, end)
        .map((state) => (fields ? issueAsRead(world, state, input) : { id: state.id }));
      const isLast = end >= list.length;
      if (isLast) lists.delete(`search ${search}`);
      const token = (behaviour.repeatsToken && nextPageToken) || `${search}.${page + 1}.${end}`;
      const warnings = [
        { type: 'CLAUSE_RESULT_TRUNCATED', message: 'The results were truncated.' },
      ];
      return [
        200,
        {
          issues,
          ...(!isLast && { nextPageToken: token }),
          ...(!behaviour.omitsIsLast && { isLast }),
          ...(list.length < whole.length && { warnings }),
        },
      ];
    },

    count: (input) => [200, { count: listed(`search ${++searches}`, input).length }],

    byOffset(input) {
      const startAt = Number(input.startAt ?? 0);
      offsetPages = startAt === 0 ? 0 : offsetPages + 1;
      const name = JSON.stringify([
        input.jql,
        store.index().version,
        [
          behaviour.hidden,
          behaviour.hiddenProjects,
          behaviour.ownIssuesOnly,
          site.closedProjects,
        ].map((each) => [...each]),
      ]);
      // A first page never uses the cache, since the query may depend on the time.
      if (startAt === 0) lists.delete(name);
      const list = listed(name, input);
      const maxResults = sizeOf(offsetPages, input);
      const end = startAt + maxResults;
      const isPastWindow = end > behaviour.resultWindow;
      if (isPastWindow && behaviour.pastWindow === 'error') {
        const message = `Search limit exceeded. It requests ${end} results, and the limit is ${behaviour.resultWindow}.`;
        return [500, { message }];
      }
      const page = isPastWindow ? [] : list.slice(startAt, end);
      const hasHistories = namesIn(input.expand).includes('changelog');
      if (hasHistories && page.some(({ id }) => behaviour.brokenHistories.has(id)))
        return [500, { errorMessages: ['Internal server error'] }];
      const issues = page.map((state) => issueAsRead(world, state, input));
      return [200, { startAt, maxResults, total: list.length, issues }];
    },
  };
}
