import { SECOND } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import { invalid, Problem } from '../../platform/problem.ts';
import { findJira, type Jira } from '../client.ts';
import { describeConnection } from '../connection.ts';
import { howToConnect, unlessUnavailable } from '../errors.ts';
import { askForQueryErrors } from '../search.ts';
import type { Site } from '../site.ts';
import { leavesOf, type Parsed, parseJql } from './parse.ts';
import type { Filter } from './predicate.ts';
import type { Project } from './projects.ts';
import { checkTeamClauses } from './team-clauses.ts';
import { type IdsOf, resolveNames, translate } from './translate.ts';

interface Review {
  idsOf?: IdsOf;
  warnings: string[];
}

// A check and four rounds of look-ups must fit in one admin request.
const TIMEOUT_MS = 4 * SECOND;

const AS_SPELT = 'names are compared as each event spells them';

function reviewAlone({ logic }: Parsed): Review {
  const warnings = [
    `No Jira connection is saved, so ${AS_SPELT}, and an event that does not show the ` +
      "filter's fields (a worklog, a link, some comments, a version or a component) waits until one is.",
  ];
  if (leavesOf(logic).some(({ comparison }) => comparison?.field === 'parent')) {
    warnings.push('Events do not show that an issue has no parent, so those will wait too.');
  }
  return { warnings };
}

async function reviewWith(jira: Jira, { query, logic }: Parsed): Promise<Review> {
  const messages = await askForQueryErrors(jira, query);
  if (messages.length > 0) throw invalid('jql', `Jira rejects it: ${messages.join(' ')}`);
  return { idsOf: await resolveNames(jira, logic), warnings: [] };
}

/**
 * Throws a `Problem` for invalid JQL, or for JQL that a team with `projects` may not use. If Jira is
 * unavailable, the filter is accepted with a warning.
 */
export async function compileFilter(
  host: Host,
  site: Site,
  jql: string,
  projects: Project[] | undefined,
): Promise<{ filter: Filter; warnings: string[] }> {
  const parsed = parseJql(jql);
  if (projects) await checkTeamClauses(host, site, projects, jql);
  const jira = await findJira(host, site, { timeoutMs: TIMEOUT_MS });
  const { idsOf, warnings } = jira
    ? await unlessUnavailable(reviewWith(jira, parsed), ({ message }): Review => ({
        warnings: [
          `${message}. The filter was not checked, and ${AS_SPELT} until it is saved again.`,
        ],
      }))
    : reviewAlone(parsed);

  const { predicate, forJira } = translate(parsed.logic, idsOf);
  const needsJira = forJira.length > 0;
  if (needsJira && !jira) {
    const cause = `only Jira can evaluate \`${forJira[0]}\`, and no Jira connection is saved`;
    throw invalid('jql', `${cause}: ${howToConnect(site)}`, 'jira-not-connected');
  }
  const { condition, query } = parsed;
  return {
    filter: { condition, query, predicate, needsJira, ...(idsOf && { checked: true }) },
    warnings,
  };
}

/** For a filter that is saved unchanged. If Jira has never checked it, that is tried again, and costs at most a warning. */
export async function refreshFilter(
  host: Host,
  site: Site,
  stored: Filter,
  projects: Project[] | undefined,
): Promise<{ filter: Filter; warnings: string[] }> {
  if (stored.checked || !(await describeConnection(host, site)))
    return { filter: stored, warnings: [] };
  try {
    return await compileFilter(host, site, stored.query, projects);
  } catch (error) {
    if (error instanceof Problem) return { filter: stored, warnings: [error.message] };
    throw error;
  }
}
