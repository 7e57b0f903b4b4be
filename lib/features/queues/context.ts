// A queue's context limits it to issues of some projects and types.
import * as z from 'zod';
import { unlessUnavailable } from '../../jira/errors.ts';
import { requestJira } from '../../jira/request.ts';
import type { Site } from '../../jira/site.ts';
import type { Host } from '../../platform/host.ts';
import { idAt, own } from '../../platform/json.ts';
import { invalid, Problem } from '../../platform/problem.ts';
import type { Queue } from './queue.ts';

const KEY_OR_ID = /^(?:([A-Z][A-Z0-9_]*)-)?\d+$/i;

const NOT_AN_ISSUE = 'must be an issue object, or a key such as PROJ-123';

export const issueArgument = z.union([z.string(), z.number(), z.record(z.string(), z.unknown())], {
  error: NOT_AN_ISSUE,
});

export type IssueArgument = z.infer<typeof issueArgument>;

interface IssueFacts {
  /** The issue's key, or else its id. */
  reference?: string;
  project?: string;
  type?: string;
}

function factsOf(issue: unknown): IssueFacts {
  const body = typeof issue === 'object' ? issue : { key: issue };
  const match = KEY_OR_ID.exec((idAt(body, 'key') ?? idAt(body, 'id') ?? '').trim());
  return {
    reference: match?.[0].toUpperCase(),
    project: idAt(own(body, 'fields'), 'project', 'key') ?? match?.[1],
    type: idAt(own(body, 'fields'), 'issuetype', 'name'),
  };
}

async function askJira(host: Host, site: Site, reference: string): Promise<IssueFacts> {
  const unchecked = (status: 502 | 503, cause: string): Problem =>
    new Problem(status, `Jira could not be asked about ${reference}: ${cause}`, 'issue');
  const path = `/rest/api/2/issue/${reference}?fields=project,issuetype`;
  const reply = await unlessUnavailable(
    requestJira(host, site, { method: 'GET', path }),
    (error) => {
      throw unchecked(503, error.message);
    },
  );
  if (reply.status === 404)
    throw invalid('issue', `Jira has no issue ${reference} that its token may see`);
  if (reply.status !== 200) throw unchecked(502, `it answered ${reply.status}`);
  return factsOf(reply.body);
}

export const hasContext = ({ context }: Queue): boolean =>
  Boolean(context?.projects?.length || context?.issueTypes?.length);

const sameName = (a: string, b = ''): boolean =>
  a.normalize().toLowerCase() === b.normalize().toLowerCase();

/**
 * Makes a check that throws if an issue is outside a queue's context. Jira is asked at most once
 * per issue.
 */
export function contextCheck(
  host: Host,
  loadSite: () => Promise<Site>,
): (queue: Queue, issue: IssueArgument) => Promise<void> {
  const asked = new Map<string, IssueFacts>();

  async function lookUp(given: IssueFacts, fact: 'project' | 'type'): Promise<string | undefined> {
    const { reference } = given;
    if (given[fact] || !reference) return given[fact];
    if (!asked.has(reference))
      asked.set(reference, await askJira(host, await loadSite(), reference));
    return asked.get(reference)?.[fact];
  }

  return async ({ name, context = {} }, issue) => {
    const given = factsOf(issue);
    if (!given.reference && !given.project) throw invalid('issue', NOT_AN_ISSUE);
    const rules = [
      ['project', context.projects],
      ['type', context.issueTypes],
    ] as const;
    for (const [fact, allowed = []] of rules) {
      if (allowed.length === 0) continue;
      const actual = await lookUp(given, fact);
      if (allowed.some((one) => sameName(one, actual))) continue;
      throw invalid(
        'issue',
        `${given.reference ?? 'it'} is outside the context of the queue "${name}": ` +
          `its ${fact} is ${actual ?? 'not given'}, and the queue takes ${allowed.join(', ')}`,
      );
    }
  };
}
