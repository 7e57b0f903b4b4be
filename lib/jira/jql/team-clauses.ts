// A team's search returns only its own issues, but its JQL could still tell it about other projects.
//
// - A clause such as `issueFunction in linkedIssuesOf("project = HR AND text ~ merger")` chooses among
//   the team's issues by what others say. So only functions that read no other issue are allowed.
// - Jira's errors and results differ between a project or an issue that exists and one that does not.
//   So a team may name only its own, and those that one of its issues already shows, such as a parent.
//   Any other is refused in the same words, before Jira can be asked to check or run the JQL.
import pMap from 'p-map';
import { SECOND } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import { invalid, Problem } from '../../platform/problem.ts';
import { type Jira, savedJira } from '../client.ts';
import { unlessUnavailable } from '../errors.ts';
import { isBuiltInField, loadFieldTypes } from '../field-names.ts';
import { searchPages } from '../search.ts';
import type { Site } from '../site.ts';
import { type Leaf, leavesOf, parseJql } from './parse.ts';
import { type Project, withinProjects } from './projects.ts';
import { isId, localField } from './vocabulary.ts';

const HARMLESS_FUNCTIONS = new Set(
  `now startOfDay startOfWeek startOfMonth startOfYear endOfDay endOfWeek endOfMonth endOfYear
  currentLogin lastLogin currentUser membersOf inactiveUsers updatedBy cascadeOption choiceOption
  standardIssueTypes subtaskIssueTypes standardWorkTypes subtaskWorkTypes
  openSprints closedSprints futureSprints
  releasedVersions unreleasedVersions latestReleasedVersion earliestUnreleasedVersion
  componentsLeadByUser linkedIssues linkedWorkItems
  approved approver myApproval myPending myPendingApproval pending pendingApprovalBy pendingBy
  breached everBreached completed paused running elapsed remaining withinCalendarHours
  organizationMembers`
    .toLowerCase()
    .split(/\s+/),
);

/** Each runs a query whose text is somewhere else. */
const QUERY_FIELDS = new Set(['filter', 'savedfilter', 'request', 'searchrequest']);

const CODE = 'outside-team';

function refuseReadingOthers({ text, field, calls }: Leaf): void {
  const refused = calls.find(({ name }) => !HARMLESS_FUNCTIONS.has(name.toLowerCase()));
  if (!refused && !QUERY_FIELDS.has(field)) return;
  const what = refused ? `the function ${refused.name}()` : 'a saved filter';
  throw invalid(
    'jql',
    `a team cannot use \`${text.slice(0, 200)}\`, since ${what} may read other projects' issues`,
    CODE,
  );
}

// ---- The projects and issues that JQL names

interface Reference {
  kind: 'project' | 'issue';
  value: string;
  /** A clause that matches the issues which show it. Absent if not even a match makes it the team's to know. */
  shownBy?: string;
}

const PROJECT_FIELD = /^(project|space|parentproject)$/;
const OWN_KEY_FIELD = /^(id|key|issue|issuekey|workitem|workitemkey)$/;
const RELATIVE_FIELD = /^(parent|parentepic|epic link|parent link|linkedissue|issuelink)$/;
const RELATIVE_FIELD_TYPE = /:(gh-epic-link|jpo-custom-field-parent)$/;
/** The values of a field of one of these types are not issues, even if they look like keys. */
const PLAIN_TYPES = /^(string|number|date|datetime|option.*|user|group|version|component|json)$/;

const ISSUE_KEY = /^(\p{L}[\p{L}\d_]*)-[\d*]+$/u;
/** The docs' way to match nothing. No project has an issue with the number 0. */
const HEARTBEAT_KEY = 'INVALID-0';

const referenceTo = (kind: Reference['kind'], field: string, value: string): Reference => ({
  kind,
  value,
  shownBy: `${/^(\w+|cf\[\d+\])$/.test(field) ? field : JSON.stringify(field)} = ${JSON.stringify(value)}`,
});

function referencesInCall({ name, args }: Leaf['calls'][number]): Reference[] {
  if (/versions?$/i.test(name)) return args.map((arg) => referenceTo('project', 'project', arg));
  const [value] = /^linked/i.test(name) ? args : [];
  if (value === undefined) return [];
  return [{ kind: 'issue', value, shownBy: `issue in ${name}(${JSON.stringify(value)})` }];
}

/** Undefined if only Jira's list of fields can say what the values are. */
function referencesInValues({ field, operator, values }: Leaf): Reference[] | undefined {
  if (PROJECT_FIELD.test(field)) return values.map((each) => referenceTo('project', field, each));
  if (RELATIVE_FIELD.test(field)) return values.map((each) => referenceTo('issue', field, each));
  // Jira finds an issue by the key that it had in another project, which its new team is not told.
  if (OWN_KEY_FIELD.test(field))
    return values.flatMap((value) => (value === HEARTBEAT_KEY ? [] : { kind: 'issue', value }));
  const isPlain =
    isBuiltInField(field) || field === 'sprint' || (localField(field) && !field.startsWith('cf['));
  return isPlain || /[~<>]/.test(operator) || values.length === 0 ? [] : undefined;
}

/** For the clauses on custom fields, and on fields that Hookwell does not know. */
export async function loadReferencesByType(jira: Jira, leaves: Leaf[]): Promise<Reference[]> {
  if (leaves.length === 0) return [];
  const typesByName = await loadFieldTypes(jira);
  return leaves.flatMap(({ field, values }) => {
    const types = typesByName.get(field) ?? [{}];
    if (types.some(({ type }) => type === 'project'))
      return values.map((each) => referenceTo('project', field, each));
    const holdsIssues = types.some(({ custom = '' }) => RELATIVE_FIELD_TYPE.test(custom));
    const isPlain = types.every(({ type = '' }) => PLAIN_TYPES.test(type));
    return values
      .filter((each) => holdsIssues || (!isPlain && ISSUE_KEY.test(each)))
      .map((each) => referenceTo('issue', field, each));
  });
}

/** An issue's id is a serial number, which says nothing of its project. */
function isPlainlyAllowed({ kind, value }: Reference, projects: Project[]): boolean {
  if (kind === 'issue' && isId(value)) return true;
  const project = (kind === 'issue' ? ISSUE_KEY.exec(value)?.[1] : value)?.toUpperCase();
  return projects.some(({ id, key }) => project === id || project === key.toUpperCase());
}

/** Data Center rejects a search that names something which does not exist. That must look like no match. */
async function isShownToTeam(jira: Jira, projects: Project[], clause: string): Promise<boolean> {
  const jql = `${withinProjects(undefined, projects).condition} AND ${clause}`;
  async function hasMatch(): Promise<boolean> {
    for await (const { issues } of searchPages(jira, { jql, fields: ['id'] }))
      if (issues.length > 0) return true;
    return false;
  }
  return unlessUnavailable(hasMatch(), (error) => {
    if (error.reason === 'query') return false;
    throw error;
  });
}

/** The searches are made at once, so that they fit in one admin request with the filter's other look-ups. */
const MAX_SEARCHES = 20;
const TIMEOUT_MS = 3 * SECOND;

function refuse({ kind, value }: Reference): never {
  const advice =
    kind === 'project'
      ? "is not the key of one of the team's projects"
      : "is not in one of the team's projects, nor the parent of one of its issues or linked to one";
  throw invalid('jql', `${JSON.stringify(value.slice(0, 200))} ${advice}`, CODE);
}

async function refuseOthersNames(
  host: Host,
  site: Site,
  projects: Project[],
  leaves: Leaf[],
): Promise<void> {
  const othersAmong = (references: Reference[]): Reference[] =>
    references.filter((each) => !isPlainlyAllowed(each, projects));
  const evident = othersAmong(
    leaves.flatMap((leaf) => [
      ...(referencesInValues(leaf) ?? []),
      ...leaf.calls.flatMap(referencesInCall),
    ]),
  );
  const untyped = leaves.filter((leaf) => !referencesInValues(leaf));
  if (evident.length + untyped.length === 0) return;

  const jira = await savedJira(host, site, { timeoutMs: TIMEOUT_MS });
  const others = [...evident, ...othersAmong(await loadReferencesByType(jira, untyped))];
  if (others.length > MAX_SEARCHES)
    throw invalid('jql', `names over ${MAX_SEARCHES} projects and issues outside the team`, CODE);
  const areShown = await pMap(
    others,
    ({ shownBy }) => shownBy !== undefined && isShownToTeam(jira, projects, shownBy),
  );
  const unknown = others.find((_, index) => !areShown[index]);
  if (unknown) refuse(unknown);
}

/** Throws a `Problem` for JQL that could tell a team with these projects something about any other. */
export async function checkTeamClauses(
  host: Host,
  site: Site,
  projects: Project[],
  jql: string,
): Promise<void> {
  const leaves = leavesOf(parseJql(jql).logic);
  leaves.forEach(refuseReadingOthers);
  await unlessUnavailable(refuseOthersNames(host, site, projects, leaves), ({ message }) => {
    const cause = `Jira must be asked whether this names anything outside the team. ${message}`;
    throw new Problem(502, cause, 'jql');
  });
}
