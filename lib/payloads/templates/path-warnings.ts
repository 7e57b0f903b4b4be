// Finds misspelt paths, which would otherwise render as nothing, by following them in the samples.

import { isObject, own } from '../../platform/json.ts';
import { nearestName } from '../../platform/nearest-name.ts';
import { errorAt } from './errors.ts';
import { type Node, parseTemplate } from './parse.ts';
import { sampleBodies, sampleBody } from './samples.ts';
import { valueAt } from './scope.ts';

const MAX_WARNINGS = 10;

/** Keys that real bodies have and the samples lack. What lies under them is not checked. */
const OTHER_KEYS = `
  active accountType aggregateprogress aggregatetimeestimate aggregatetimeoriginalestimate
  aggregatetimespent archived assigneeType atlassianId attachment avatarId avatarUrls backfill
  colorName comment completeDate content created creator data description emailAddress endDate
  entered environment eventType fieldtype iconUrl id issuelinks issuerestriction
  issue_event_type_name jql jsdPublic key lastViewed lead left leftReason mergedTo mimeType name
  names originBoardId parent progress projectCategory projectId projectLead projectTypeKey
  properties released renderedFields resolutiondate security self simplified site started startDate
  statusCategory statuscategorychangedate subtasks systemLink test thumbnail timeestimate
  timeoriginalestimate timespent timeSpentSeconds timetracking timeZone tmpFromAccountId
  tmpToAccountId transition type updated username userReleaseDate userStartDate value versions
  visibility votes watches worklog workratio`
  .trim()
  .split(/\s+/);

/** What the samples hold at one place. Undefined where real bodies can hold anything. */
type Values = unknown[] | undefined;

const valuesAt = (values: unknown[], key: string): unknown[] =>
  values.map((value) => valueAt(value, [key])).filter((value) => value !== undefined);

function suggestionFor(key: string, parents: unknown[]): string | undefined {
  if (parents.some((parent) => own(parent, 'fields', key) !== undefined)) return `fields.${key}`;
  if (OTHER_KEYS.includes(key) || /^(customfield_)?\d+$/.test(key)) return undefined;
  const [, customId] = /^custom_?fields?_?(\d+)$/i.exec(key) ?? [];
  if (customId) return `customfield_${customId}`;
  const siblings = parents.filter(isObject).flatMap((parent) => Object.keys(parent));
  return siblings.length > 0 ? nearestName(key, [...siblings, ...OTHER_KEYS]) : undefined;
}

/** Follows a path as rendering does. `scopes` has the innermost section first. */
function follow(path: string[], scopes: Values[]): { values?: Values; meant?: string } {
  const [first] = path;
  if (first === undefined) return { values: scopes[0] };
  const start = scopes.findIndex((scope) => !scope || valuesAt(scope, first).length > 0);
  let values = start < 0 ? scopes.flat() : scopes[start];
  for (const [index, key] of path.entries()) {
    // A custom event's data is its sender's own.
    if (!values || key === 'data') return {};
    const found = valuesAt(values, key);
    if (found.length === 0) {
      const suggestion = suggestionFor(key, values);
      return { meant: suggestion && path.with(index, suggestion).join('.') };
    }
    values = found;
  }
  return { values };
}

/** A warning for each path that is close to a real one. The template must have passed its check. */
export function pathWarnings(template: string): string[] {
  const { source, nodes } = parseTemplate(template);
  const warnings = new Map<string, string>();

  function visit(children: Node[], scopes: Values[]): void {
    for (const node of children) {
      if (node.kind === 'text' || warnings.size === MAX_WARNINGS) continue;
      const { name, path, keepsItems } = node.expression;
      const { values, meant } = path ? follow(path, scopes) : { values: [], meant: undefined };
      if (meant && !warnings.has(name)) {
        const cause = `{{${name}}} is not in Jira's bodies; did you mean {{${meant}}}?`;
        warnings.set(name, `In the template at ${errorAt(source, node.at, cause).message}`);
      }
      if (node.kind === 'inverted') visit(node.children, scopes);
      if (node.kind !== 'section') continue;
      visit(node.children, [keepsItems ? values?.flat() : undefined, ...scopes]);
    }
  }

  visit(nodes, [[...sampleBodies(), sampleBody('event', 'custom:sample')]]);
  return [...warnings.values()];
}
