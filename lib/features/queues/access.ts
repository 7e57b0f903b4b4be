import * as z from 'zod';
import type { Site } from '../../jira/site.ts';
import type { Host } from '../../platform/host.ts';
import { Problem } from '../../platform/problem.ts';
import { contextCheck, hasContext, type IssueArgument } from './context.ts';
import { MAX_COUNT, MAX_DELAY_SECONDS, MAX_LEASE_SECONDS, MAX_REASON_CHARS } from './limits.ts';
import { queueOfMessageId } from './message-id.ts';
import { type Queue, queueStore } from './queue.ts';
import { unknownMessage } from './settle.ts';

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
  // Truncated and not refused: a script may pass a whole error page, and the reject must still work.
  reason: z
    .string('must be text')
    .overwrite((text) => text.slice(0, MAX_REASON_CHARS).toWellFormed())
    .optional()
    .describe(`Shown on the message, up to ${MAX_REASON_CHARS} characters`),
};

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
