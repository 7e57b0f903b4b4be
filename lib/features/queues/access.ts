// Finds the queue that a REST call or a script names, and checks the queue's context, which limits it
// to issues of some projects and types.
import * as z from 'zod';
import { unlessUnavailable } from '../../jira/errors.ts';
import { requestJira } from '../../jira/request.ts';
import type { Site } from '../../jira/site.ts';
import type { Host } from '../../platform/host.ts';
import { idAt, own } from '../../platform/json.ts';
import { invalid, Problem } from '../../platform/problem.ts';
import { isWithin, loadTeam } from '../../webhooks/team.ts';
import {
  MAX_COUNT,
  MAX_DELAY_SECONDS,
  MAX_LEASE_SECONDS,
  MAX_REASON_CHARS,
  MAX_WAIT_SECONDS,
} from './limits.ts';
import { queueOfMessageId } from './message.ts';
import { type Queue, queueStore } from './queue.ts';
import { unknownMessage } from './settle.ts';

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
  if (reply.status !== 200 && reply.status !== 404)
    throw unchecked(502, `it answered ${reply.status}`);
  // The site's token reads every project, so a team is told of no issue outside its own.
  const projects =
    host.team === undefined ? undefined : ((await loadTeam(host, host.team))?.projects ?? []);
  if (reply.status === 404 || !isWithin(projects, idAt(reply.body, 'fields', 'project', 'id')))
    throw invalid(
      'issue',
      `Jira has no issue ${reference} that ${projects ? 'the team' : 'its token'} may see`,
    );
  return factsOf(reply.body);
}

const hasContext = ({ context }: Queue): boolean =>
  Boolean(context?.projects?.length || context?.issueTypes?.length);

const sameName = (a: string, b = ''): boolean =>
  a.normalize().toLowerCase() === b.normalize().toLowerCase();

/**
 * Makes a check that throws if an issue is outside a queue's context. Jira is asked at most once
 * per issue.
 */
function contextCheck(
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

/** The arguments that REST and scripts share. */
export const queueArguments = {
  count: z.int().min(1).max(MAX_COUNT, `is over the count limit of ${MAX_COUNT} a call`).default(1),
  priority: z.int('must be a whole number').default(0),
  idempotencyKey: z.string().min(1).max(1024).optional(),
  leaseSeconds: z.number().positive().max(MAX_LEASE_SECONDS),
  delaySeconds: z
    .number()
    .min(0)
    .max(MAX_DELAY_SECONDS)
    .optional()
    .describe('The message cannot be taken until this has passed'),
  waitSeconds: z
    .number()
    .min(0)
    .max(MAX_WAIT_SECONDS)
    .default(0)
    .describe('How long to wait for a message, if none is ready'),
  // Truncated and not refused: a script may pass a whole error page, and the reject must still work.
  reason: z
    .string('must be text')
    .overwrite((text) => text.slice(0, MAX_REASON_CHARS).toWellFormed())
    .optional()
    .describe(`Shown on the message, up to ${MAX_REASON_CHARS} characters`),
};

/** The list that a batch call takes. */
export const batchOf = <T extends z.ZodType>(item: T): z.ZodArray<T> =>
  z.array(item).max(MAX_COUNT, `is over the limit of ${MAX_COUNT} messages a call`);

export const newMessage = z.strictObject({
  payload: z.unknown().nonoptional('is required'),
  priority: queueArguments.priority,
  idempotencyKey: queueArguments.idempotencyKey,
  delaySeconds: queueArguments.delaySeconds,
});

/** Each method finds a queue, and checks the queue's context if an issue is given. */
export interface QueueAccess {
  byName(name: string, issue?: IssueArgument): Promise<Queue>;
  byMessage(id: string, issue?: IssueArgument): Promise<Queue>;
}

/**
 * Make one for each REST call or script run. It reads each queue's definition only once.
 * `loadSite` gives the Jira to ask about an issue that is given by its key alone.
 */
export function queueAccess(
  host: Host,
  caller: 'admin' | 'script',
  loadSite: () => Promise<Site>,
): QueueAccess {
  const known = new Map<string, Queue>();
  const checkContext = contextCheck(host, loadSite);

  async function byName(name: string, issue?: IssueArgument): Promise<Queue> {
    const queue = known.get(name) ?? (await queueStore(host).get(name));
    known.set(name, queue);
    if (issue !== undefined) await checkContext(queue, issue);
    else if (caller === 'script' && hasContext(queue))
      throw new Problem(
        400,
        `The queue "${name}" has a context: use the method that ends in For, and give it an issue`,
      );
    return queue;
  }

  return {
    byName,
    async byMessage(id, issue) {
      const name = queueOfMessageId(id);
      if (!name) throw unknownMessage(id);
      return byName(name, issue);
    },
  };
}
