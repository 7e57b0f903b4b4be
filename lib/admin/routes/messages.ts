import * as z from 'zod';
import { REPLY_BUDGET_BYTES } from '../../platform/aws/admin-budget.ts';
import {
  issueArgument,
  queueAccess,
  type QueueAccess,
  queueArguments,
} from '../../features/queues/access.ts';
import {
  browseMessages,
  purgeMessages,
  queueStats,
  loadStats,
} from '../../features/queues/browse.ts';
import { REST_LEASE_SECONDS } from '../../features/queues/limits.ts';
import { messageView } from '../../features/queues/message-schema.ts';
import { pushMessage } from '../../features/queues/push.ts';
import { queueStore } from '../../features/queues/queue.ts';
import { settleMessage } from '../../features/queues/settle.ts';
import { type Take, takeMessages, takenView } from '../../features/queues/take.ts';
import type { Host } from '../../platform/host.ts';
import { requireSite } from '../../webhooks/sites.ts';
import { deletedSchema, fromCursor, listOf, pageQuery, toCursor } from './paging.ts';
import { type Route, route } from './route.ts';

const { count, priority, idempotencyKey, leaseSeconds, delaySeconds, reason } = queueArguments;
const issue = issueArgument.optional().describe("Checked against the queue's context");
const site = z
  .string()
  .trim()
  .optional()
  .describe('The site that `issue` is in. By default, `default`');
const status = z.enum(['pending', 'processing', 'failed']).optional();
const position = z.object({ sk: z.string().length(16), place: z.string().min(1).max(100) });

const accessFor = (host: Host, siteName?: string): QueueAccess =>
  queueAccess(host, 'admin', () => requireSite(host, siteName, 'site'));

const takeBody = z.strictObject({ count, issue, site });
const pullBody = takeBody.extend({
  leaseSeconds: leaseSeconds.optional().describe(`Default: the queue's, or ${REST_LEASE_SECONDS}`),
});

function takeRoute(how: Take['how'], summary: string): Route {
  const body: z.ZodType<z.infer<typeof pullBody>> = how === 'pull' ? pullBody : takeBody;
  const reply = z.object({ items: z.array(messageView) });
  return route(
    {
      method: 'post',
      path: `/api/queues/{name}/${how}`,
      operationId: `${how}Messages`,
      summary,
      body,
      reply,
    },
    async ({ host, params, body }) => {
      const queue = await accessFor(host, body.site).byName(params.name, body.issue);
      const take: Take = {
        how,
        count: body.count,
        maxBytes: REPLY_BUDGET_BYTES,
        leaseSeconds: body.leaseSeconds ?? queue.leaseSeconds ?? REST_LEASE_SECONDS,
      };
      const taken = await takeMessages(host, queue, take);
      return { items: taken.map((message) => takenView(queue, message, take, host.clock.now())) };
    },
  );
}

const ackBody = z.strictObject({ issue, site, receipt: z.string().optional() });
const rejectBody = ackBody.extend({ reason });
const requeueBody = ackBody.extend({ delaySeconds });

function settleRoute(verb: 'ack' | 'reject' | 'requeue', summary: string): Route {
  const bodies = { ack: ackBody, reject: rejectBody, requeue: requeueBody };
  const body: z.ZodType<z.infer<typeof rejectBody> & z.infer<typeof requeueBody>> = bodies[verb];
  const reply = messageView.pick({ id: true, status: true });
  return route(
    { method: 'post', path: `/api/messages/{id}/${verb}`, summary, body, reply },
    async ({ host, params: { id }, body: { issue, site, ...details } }) => {
      const queue = await accessFor(host, site).byMessage(id, issue);
      return { id, status: await settleMessage(host, queue, verb, { id, ...details }) };
    },
  );
}

export const messageRoutes: Route[] = [
  route(
    {
      method: 'post',
      path: '/api/queues/{name}/push',
      operationId: 'pushMessage',
      summary: 'Push a message',
      body: z.strictObject({
        payload: z.unknown().nonoptional('is required'),
        priority,
        issue,
        site,
        idempotencyKey,
        delaySeconds,
      }),
      reply: messageView,
      status: 201,
    },
    async ({ host, params, body: { issue, site, ...push } }) => {
      const queue = await accessFor(host, site).byName(params.name, issue);
      return (await pushMessage(host, queue, push)).message;
    },
  ),
  takeRoute('pull', 'Take the next messages, and hold them until they are settled'),
  takeRoute('consume', 'Take the next messages, and delete them'),
  takeRoute('peek', 'Read the next messages without taking them'),
  route(
    {
      method: 'get',
      path: '/api/queues/{name}/stats',
      summary: 'Count messages',
      query: z.object({ site, issue: z.string().optional() }),
      reply: queueStats,
    },
    async ({ host, params, query }) =>
      loadStats(
        host,
        await accessFor(host, query.site).byName(params.name, query.issue || undefined),
      ),
  ),
  route(
    {
      method: 'get',
      path: '/api/queues/{name}/messages',
      summary: 'Browse messages',
      query: z.object({ ...pageQuery, status }),
      reply: listOf(messageView),
    },
    async ({ host, params, query: { cursor, ...query } }) => {
      const queue = await queueStore(host).get(params.name);
      const after = fromCursor(cursor, position);
      const { items, next } = await browseMessages(host, queue, { ...query, after });
      return { items, cursor: toCursor(next) };
    },
  ),
  route(
    {
      method: 'delete',
      path: '/api/queues/{name}/messages',
      summary: 'Purge messages, of one status or all. Call again while `more` is true',
      query: z.strictObject({ status }),
      reply: deletedSchema,
    },
    async ({ host, params, query }) =>
      purgeMessages(host, await queueStore(host).get(params.name), query.status),
  ),
  settleRoute('ack', 'Delete a processing message'),
  settleRoute('reject', 'Mark a processing message as failed'),
  settleRoute('requeue', 'Return a processing or failed message to pending'),
  route(
    { method: 'delete', path: '/api/messages/{id}', summary: 'Delete a message of any status' },
    async ({ host, params: { id } }) => {
      await settleMessage(host, await accessFor(host).byMessage(id), 'delete', { id });
    },
  ),
];
