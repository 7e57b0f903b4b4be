// Two teams, whose issues link to each other and move between their projects. To the other checks, a
// team's projects are part of each of its webhooks' `jql`, and a change of projects is an edit to that.
import { type Definition, FILTERS } from './purposes.ts';

export const TEAMS = { product: ['ABC', 'WEB'], operations: ['OPS'] };

/** What an admin may give the team `product` instead. */
export const OTHER_PROJECTS = [['ABC'], ['WEB'], ['ABC', 'OPS', 'WEB']];

const jqlWithin = (projects: string[], jql?: string) =>
  `project in (${projects.join(', ')})${jql ? ` AND (${jql})` : ''}`;

/** Every filter that a team's webhook can come to have. */
export const TEAM_FILTERS = [...Object.values(TEAMS), ...OTHER_PROJECTS].flatMap((projects) =>
  [undefined, ...Object.values(FILTERS)].map((jql) => jqlWithin(projects, jql)),
);

/** A team may not name another's project, so one without ABC gets a filter that names none. */
export function filterAllowedIn(projects: string[], jql?: string) {
  if (projects.includes('ABC')) return jql;
  return { [FILTERS.local]: FILTERS.either, [FILTERS.both]: FILTERS.asked }[jql ?? ''] ?? jql;
}

/** The definition as its owner writes it. */
export const asWritten = ({ bounds, ...definition }: Definition): Definition =>
  bounds ? { ...definition, jql: bounds.jql } : definition;

/** The definition as the checks see it. */
export const within = (projects: string[] | undefined, written: Definition): Definition =>
  projects
    ? { ...written, jql: jqlWithin(projects, written.jql), bounds: { projects, jql: written.jql } }
    : written;
