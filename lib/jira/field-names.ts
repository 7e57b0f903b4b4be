// Turns the field names that people type into what bodies and changelogs call those fields.

import { idAt, own } from '../platform/json.ts';
import { nearestName } from '../platform/nearest-name.ts';
import type { Jira } from './client.ts';
import { canonicalField, customNameEntry } from './fields.ts';
import { failureOf } from './http.ts';

export interface JiraField {
  id: string;
  name: string;
  custom: boolean;
}

/** Jira's own fields, and those that only changelogs have. A site need not list them all. */
const BUILT_IN_IDS =
  `summary description environment project issuetype status statusCategory priority
  resolution resolutiondate assignee reporter creator labels components fixVersions versions security
  duedate created updated lastViewed statuscategorychangedate comment worklog attachment issuelinks
  subtasks parent votes watches timetracking timeestimate timeoriginalestimate timespent workratio
  progress aggregateprogress aggregatetimeestimate aggregatetimeoriginalestimate aggregatetimespent
  archiveddate archivedby issuerestriction id key Workflow RemoteIssueLink EpicChild`.split(/\s+/);

const BUILT_IN = new Set(BUILT_IN_IDS.map(canonicalField));

export const isBuiltInField = (typed: string): boolean => BUILT_IN.has(canonicalField(typed));

export const isCustomFieldId = (typed: string): boolean =>
  /^customfield\d+$/.test(canonicalField(typed));

async function fetchFields(jira: Jira): Promise<unknown[]> {
  const reply = await jira.call({ method: 'GET', path: '/rest/api/2/field' });
  // Every Jira has fields, so an empty list is no answer.
  if (reply.status !== 200 || !Array.isArray(reply.body) || reply.body.length === 0)
    throw failureOf(reply, 'the request for its fields');
  return reply.body;
}

export async function loadFields(jira: Jira): Promise<JiraField[]> {
  return (await fetchFields(jira)).map((field) => ({
    id: idAt(field, 'id') ?? '',
    name: idAt(field, 'name')?.trim() ?? '',
    custom: own(field, 'custom') === true,
  }));
}

/** How JQL names each custom field that holds one or more objects of a type, such as `user`. */
export async function loadClausesHolding(jira: Jira, type: string): Promise<string[]> {
  return (await fetchFields(jira)).flatMap((field) => {
    const number = idAt(field, 'id')?.match(/^customfield_(\d+)$/)?.[1];
    const holdsType = ['type', 'items'].some((key) => own(field, 'schema', key) === type);
    return number && holdsType && own(field, 'searchable') !== false ? `cf[${number}]` : [];
  });
}

/** By each name that JQL has for a field, in lower case: the type of its values, and its app's own type. */
export async function loadFieldTypes(
  jira: Jira,
): Promise<Map<string, { type?: string; custom?: string }[]>> {
  const types = new Map<string, { type?: string; custom?: string }[]>();
  for (const field of await fetchFields(jira)) {
    const schema = own(field, 'schema');
    const type = idAt(schema, 'items') ?? idAt(schema, 'type');
    const id = idAt(field, 'id')?.replace(/^customfield_(\d+)$/, 'cf[$1]');
    for (const name of [id, idAt(field, 'name'), own(field, 'clauseNames')].flat()) {
      const key = idAt(name)?.trim().toLowerCase();
      if (key)
        types.set(key, [...(types.get(key) ?? []), { type, custom: idAt(schema, 'custom') }]);
    }
  }
  return types;
}

const sameText = (a: string, b: string): boolean => a.toLowerCase() === b.toLowerCase();

/**
 * The fields that a typed name means. An id comes first, then a built-in field's name, then a
 * custom field's name, which several may share, and last another spelling such as `fixVersion`.
 */
export function fieldsNamed(typed: string, known: JiraField[]): JiraField[] {
  const canonical = canonicalField(typed);
  const tests: ((field: JiraField) => boolean)[] = [
    ({ id }) => sameText(id, typed),
    ({ name, custom }) => !custom && sameText(name, typed),
    ({ name }) => sameText(name, typed),
    ({ id }) => canonicalField(id) === canonical,
  ];
  const found = tests.map((test) => known.filter(test)).find((fields) => fields.length > 0);
  return found ?? (isBuiltInField(typed) ? [{ id: typed, name: typed, custom: false }] : []);
}

/** The other custom fields with this one's name. Data Center's changelog cannot tell them apart. */
export const namesakesOf = (field: JiraField, known: JiraField[]): JiraField[] =>
  known.filter(
    ({ id, name, custom }) =>
      field.custom && custom && id !== field.id && sameText(name, field.name),
  );

/** What to list so as to match a field in an issue, and in the changelogs of either deployment. */
export const entriesFor = ({ id, name, custom }: JiraField): string[] =>
  custom ? [id, customNameEntry(name)] : [id];

export const nearestField = (typed: string, known: JiraField[] = []): string | undefined =>
  nearestName(typed, [...BUILT_IN_IDS, ...known.flatMap(({ id, name }) => [id, name])]);
