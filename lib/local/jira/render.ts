import type { Issue } from '../../jira/events/body.ts';
import { SHOWN_OF_RELATIVE } from '../../jira/relatives.ts';
import { DAY } from '../../platform/clock.ts';
import type { Json } from '../../platform/json.ts';
import {
  attachmentJson,
  commentJson,
  derivedValuesOf,
  sprintJson,
  jiraTime,
  namedJson,
  userJson,
} from './entities.ts';
import {
  BLOCKS,
  isMarkedIn,
  type IssueFields,
  type IssueState,
  secondsSpentOn,
  type Site,
} from './model.ts';
import { hexOf, noise, sentence, uuidOf } from './prose.ts';

interface FieldFormat {
  id: string;
  /** The kind of object that the field holds. Without one, it holds plain text or a number. */
  kind?: string;
  /** The field's name in a changelog, if that differs from its id. */
  label?: string;
}

export const FIELD_FORMATS: Record<keyof IssueFields, FieldFormat> = {
  project: { id: 'project', kind: 'project' },
  summary: { id: 'summary' },
  description: { id: 'description' },
  issuetype: { id: 'issuetype', kind: 'issuetype' },
  status: { id: 'status', kind: 'status' },
  priority: { id: 'priority', kind: 'priority' },
  resolution: { id: 'resolution', kind: 'resolution' },
  assignee: { id: 'assignee', kind: 'user' },
  reporter: { id: 'reporter', kind: 'user' },
  labels: { id: 'labels' },
  components: { id: 'components', kind: 'component', label: 'Component' },
  fixVersions: { id: 'fixVersions', kind: 'version', label: 'Fix Version' },
  security: { id: 'security', kind: 'securitylevel' },
  restrictedTo: { id: 'issuerestriction' },
  storyPoints: { id: 'customfield_10016', label: 'Story Points' },
  team: { id: 'customfield_10050', kind: 'customFieldOption', label: 'Team' },
  affectedVersion: {
    id: 'customfield_10049',
    kind: 'customFieldOption',
    label: 'Affected Version',
  },
};

// A cache of users, statuses and the like, which are most of the work of rendering an issue.
const rendered = new WeakMap<Site, Map<string, Json>>();

function entity(site: Site, kind: string, name: string): Json {
  const known = rendered.get(site) ?? new Map<string, Json>();
  const json =
    (site.changes.has(`${kind} ${name}`) ? undefined : known.get(kind + name)) ??
    (kind === 'user' ? userJson(site, name) : namedJson(site, kind, name));
  rendered.set(site, known.set(kind + name, json));
  return json;
}

function valueJson(site: Site, { kind }: FieldFormat, value: unknown): unknown {
  if (Array.isArray(value)) return value.map((each) => valueJson(site, { id: '', kind }, each));
  return kind && typeof value === 'string' ? entity(site, kind, value) : value;
}

const UNUSED_FIELDS = Object.fromEntries(
  Array.from({ length: 48 }, (_, n) => [`customfield_${10_051 + ((n * 37) % 131)}`, null]),
);

const estimateOf = ({ id }: IssueState): number => (1 + (noise(id).readUInt8() % 16)) * 1800;

/** The fields that logging work changes. */
export function timeFields(state: IssueState): Record<'timespent' | 'timeestimate', number | null> {
  const spent = secondsSpentOn(state);
  return { timespent: spent || null, timeestimate: Math.max(0, estimateOf(state) - spent) };
}

/** The fields that every real issue has and no test sets. Most are derived from the issue's id. */
function background(site: Site, state: IssueState): Json {
  const { id, key, createdAt, updatedAt } = state;
  const [a = 0, b = 0, c = 0, d = 0] = noise(id);
  const self = `${site.siteUrl}/rest/api/2/issue/${key}`;
  const estimate = estimateOf(state);
  const progress = { progress: 0, total: estimate, percent: 0 };
  const { sprint, creator, approver } = derivedValuesOf(state);
  return {
    ...UNUSED_FIELDS,
    statuscategorychangedate: jiraTime(createdAt + d),
    lastViewed: jiraTime(updatedAt - c * 37),
    duedate: c % 3 === 0 ? null : jiraTime(createdAt + (c % 40) * DAY).slice(0, 10),
    environment: d % 4 === 0 ? sentence(`${id}.environment`, 8) : null,
    creator: entity(site, 'user', creator),
    ...timeFields(state),
    timeoriginalestimate: estimate,
    aggregatetimeestimate: estimate,
    aggregatetimeoriginalestimate: estimate,
    aggregatetimespent: null,
    timetracking: { originalEstimateSeconds: estimate, remainingEstimateSeconds: estimate },
    workratio: 0,
    progress,
    aggregateprogress: progress,
    watches: { self: `${self}/watchers`, watchCount: 1 + (b % 6), isWatching: b % 2 === 0 },
    votes: { self: `${self}/votes`, votes: c % 3, hasVoted: false },
    versions: [],
    issuelinks: [],
    subtasks: [],
    attachment: state.attachments.map((attachment) => attachmentJson(site, attachment)),
    customfield_10000: '{}',
    customfield_10019: `0|i${hexOf(`${id}.rank${state.rankedAt ?? ''}`, 5)}:`,
    customfield_10020: [{ ...sprintJson(site, sprint), startDate: jiraTime(createdAt) }],
    customfield_10031: [entity(site, 'user', approver)],
    customfield_10034: entity(site, 'customFieldOption', sentence(`area${d % 12}`, 2)),
    customfield_10037: `https://crm.example.com/cases/${uuidOf(`${id}.case`)}`,
    customfield_10041: `${sentence(`${id}.acceptance`, 10 + (a % 20))}.`,
  };
}

function restrictionJson(site: Site, { restrictedTo: role }: IssueState): Json {
  const issuerestrictions = role
    ? { projectrole: [{ restrictionValue: site.idOf('projectrole', role) }] }
    : {};
  return { issuerestrictions, shouldDisplay: role !== null };
}

/** Jira shows each relative as it is now, and leaves out one that has been deleted. */
function relativesJson(site: Site, { parentId, links }: IssueState): Json {
  function stubOf(id: string | undefined): Issue | undefined {
    const relative = id === undefined ? undefined : site.issueOf(id);
    return relative && issueJson(site, relative, SHOWN_OF_RELATIVE);
  }
  const issuelinks = links?.flatMap(({ id, direction, otherId }) => {
    const other = stubOf(otherId);
    return other ? { id, type: BLOCKS, [`${direction}Issue`]: other } : [];
  });
  const parent = stubOf(parentId);
  return { ...(issuelinks && { issuelinks }), ...(parent && { parent }) };
}

/** An issue as REST v2 and webhooks show it, with all its fields or only those named. */
export function issueJson(site: Site, state: IssueState, only?: string[]): Issue {
  const { id, key, comments, archived } = state;
  const fields: Json = { created: jiraTime(state.createdAt), updated: jiraTime(state.updatedAt) };
  for (const [name, format] of Object.entries(FIELD_FORMATS)) {
    fields[format.id] = valueJson(site, format, state[name as keyof IssueFields]);
  }
  fields.issuerestriction = restrictionJson(site, state);
  if (site.deployment === 'datacenter') {
    delete fields.issuerestriction;
    const listed = comments.map((comment) =>
      commentJson(site, state, comment, isMarkedIn(comment, 'issue')),
    );
    fields.comment = {
      comments: listed,
      maxResults: listed.length,
      total: listed.length,
      startAt: 0,
    };
    if (state.security === null) delete fields.security;
    if (archived) fields.archiveddate = jiraTime(archived.at);
  }
  if (!only?.every((name) => name in fields || name === 'security')) {
    Object.assign(fields, background(site, state));
  }
  if (only !== SHOWN_OF_RELATIVE) Object.assign(fields, relativesJson(site, state));
  const shown =
    only &&
    Object.fromEntries(only.filter((name) => name in fields).map((name) => [name, fields[name]]));
  // The real shape of this mark is not documented.
  const mark = archived &&
    site.deployment === 'cloud' && { softArchived: { archivedBy: userJson(site, archived.by) } };
  return {
    id,
    self: `${site.siteUrl}/rest/api/2/issue/${id}`,
    key,
    fields: shown ?? fields,
    ...mark,
  };
}
