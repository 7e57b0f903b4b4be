import * as z from 'zod';
import {
  batchOf,
  issueArgument,
  newMessage,
  queueAccess,
  type QueueAccess,
  queueArguments,
} from '../../features/queues/access.ts';
import {
  browseMessages,
  loadStats,
  purgeMessages,
  queueStats,
} from '../../features/queues/browse.ts';
import { REST_LEASE_SECONDS } from '../../features/queues/limits.ts';
import { ackResult, messageView } from '../../features/queues/message-schema.ts';
import type { MessageView } from '../../features/queues/message.ts';
import { pushMessages, shortenedTo } from '../../features/queues/push.ts';
import { queueStore } from '../../features/queues/queue.ts';
import { ackMessages, settleMessage } from '../../features/queues/settle.ts';
import { type Take, takenView, waitAndTake } from '../../features/queues/take.ts';
import { REPLY_BUDGET_BYTES } from '../../platform/aws/admin-budget.ts';
import { SECOND } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import { invalid } from '../../platform/problem.ts';
import { requireSite } from '../../webhooks/sites.ts';
import { FOR_ADMINS, FOR_QUEUE_USERS, FOR_READERS_AND_QUEUE_USERS } from '../access/roles.ts';
import { type ETag, IF_MATCH, itemETag, tagOf } from './etag.ts';
import { deletedSchema, fromCursor, listOf, pageQuery, toCursor } from './paging.ts';
import { route } from './route.ts';

const { count, leaseSeconds, delaySeconds, waitSeconds, reason } = queueArguments;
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

/** Each pull adds an attempt, so this tells one worker's hold on a message from the next. */
const stateOf = ({ id, status, attempts }: MessageView): unknown => [id, status, attempts];

const checkWith = (etag: ETag) => (message: MessageView) => etag.check(stateOf(message));

const peekBody = z.strictObject({ count, issue, site });
const consumeBody = peekBody.extend({ waitSeconds });
const pullBody = consumeBody.extend({
  leaseSeconds: leaseSeconds.optional().describe(`Default: the queue's, or ${REST_LEASE_SECONDS}`),
});

function takeRoute(how: Take['how'], summary: string) {
  const body = { pull: pullBody, consume: consumeBody, peek: peekBody }[how] as typeof pullBody;
  const reply = z.object({ items: z.array(messageView) });
  return route(
    {
      method: 'post',
      path: `/api/queues/{name}/${how}`,
      operationId: `${how}Messages`,
      summary,
      access: FOR_QUEUE_USERS,
      action: `${how} from the queue {name}` as const,
      audited: false,
      touches: { queue: 'params.name', issue: 'body.issue', site: 'body.site' },
      body,
      reply,
    },
    async ({ host, params, body }) => {
      // Asking Jira about the issue can take time, which counts as part of the wait.
      const until = host.clock.now() + (body.waitSeconds ?? 0) * SECOND;
      const queue = await accessFor(host, body.site).byName(params.name, body.issue);
      const take: Take = {
        how,
        count: body.count,
        maxBytes: REPLY_BUDGET_BYTES,
        leaseSeconds: body.leaseSeconds ?? queue.leaseSeconds ?? REST_LEASE_SECONDS,
      };
      const taken = await waitAndTake(host, queue, take, until);
      return { items: taken.map((message) => takenView(queue, message, take, host.clock.now())) };
    },
  );
}

const receipt = z.string().optional();
const ackBody = z.strictObject({ issue, site, receipt });
const rejectBody = ackBody.extend({ reason });
const requeueBody = ackBody.extend({ delaySeconds });

function settleRoute(verb: 'ack' | 'reject' | 'requeue', summary: string) {
  const bodies = { ack: ackBody, reject: rejectBody, requeue: requeueBody };
  type Body = z.infer<typeof rejectBody> & z.infer<typeof requeueBody>;
  const body: z.ZodType<Body, Partial<Body>> = bodies[verb];
  const reply = messageView.pick({ id: true, status: true });
  return route(
    {
      method: 'post',
      path: `/api/messages/{id}/${verb}`,
      summary,
      access: FOR_QUEUE_USERS,
      action: `${verb} the message {name}`,
      audited: false,
      touches: { message: 'params.id', issue: 'body.issue', site: 'body.site' },
      headers: IF_MATCH,
      body,
      reply,
    },
    async ({ host, params: { id }, body: { issue, site, ...details }, etag }) => {
      const queue = await accessFor(host, site).byMessage(id, issue);
      const settlement = { id, ...details, check: checkWith(etag) };
      return { id, status: await settleMessage(host, queue, verb, settlement) };
    },
  );
}

const pushBody = z.strictObject({
  ...newMessage.partial().shape,
  priority: newMessage.shape.priority.unwrap().optional().describe('Higher goes first. Default: 0'),
  messages: batchOf(newMessage)
    .optional()
    .describe('A batch, in place of `payload` and its options'),
  issue,
  site,
});

export const messageRoutes = [
  route(
    {
      method: 'post',
      path: '/api/queues/{name}/push',
      operationId: 'pushMessage',
      summary: 'Push a message, or a batch in its order',
      access: FOR_QUEUE_USERS,
      action: 'push to the queue {name}',
      audited: false,
      touches: { queue: 'params.name', issue: 'body.issue', site: 'body.site' },
      body: pushBody,
      reply: z.union([messageView, z.object({ items: z.array(messageView) })]),
      status: 201,
    },
    async ({ host, params, body: { issue, site, messages, ...single } }) => {
      const [beside] = Object.entries(single).find(([, value]) => (value ?? null) !== null) ?? [];
      if (messages && beside)
        throw invalid(beside, 'cannot be given beside messages; give it in each message');
      const queue = await accessFor(host, site).byName(params.name, issue);
      const pushed = await pushMessages(host, queue, messages ?? single);
      return messages
        ? { items: shortenedTo(REPLY_BUDGET_BYTES, pushed) }
        : (pushed[0] as MessageView);
    },
  ),
  route(
    {
      method: 'post',
      path: '/api/queues/{name}/ack',
      operationId: 'ackMessages',
      summary: 'Delete a batch of processing messages. Each succeeds or fails by itself',
      access: FOR_QUEUE_USERS,
      action: 'ack messages of the queue {name}',
      audited: false,
      touches: {
        queue: 'params.name',
        message: 'body.messages',
        issue: 'body.issue',
        site: 'body.site',
      },
      body: z.strictObject({
        messages: batchOf(z.strictObject({ id: z.string().max(1000), receipt })),
        issue,
        site,
      }),
      reply: z.object({ items: z.array(ackResult) }),
    },
    async ({ host, params, body }) => {
      const queue = await accessFor(host, body.site).byName(params.name, body.issue);
      return { items: await ackMessages(host, queue, body.messages) };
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
      access: FOR_READERS_AND_QUEUE_USERS,
      action: 'read the stats of the queue {name}',
      touches: { queue: 'params.name', issue: 'query.issue', site: 'query.site' },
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
      access: FOR_ADMINS,
      action: 'read the messages of the queue {name}',
      touches: { queue: 'params.name' },
      query: z.object({ ...pageQuery, status }),
      reply: listOf(messageView.extend({ etag: itemETag })),
    },
    async ({ host, params, query: { cursor, ...query } }) => {
      const queue = await queueStore(host).get(params.name);
      const after = fromCursor(cursor, position);
      const { items, next } = await browseMessages(host, queue, { ...query, after });
      const tagged = items.map((message) => ({ ...message, etag: tagOf(stateOf(message)) }));
      return { items: tagged, cursor: toCursor(next) };
    },
  ),
  route(
    {
      method: 'delete',
      path: '/api/queues/{name}/messages',
      summary: 'Purge messages, of one status or all. Call again while `more` is true',
      access: FOR_ADMINS,
      action: 'delete the messages of the queue {name}',
      touches: { queue: 'params.name' },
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
    {
      method: 'delete',
      path: '/api/messages/{id}',
      summary: 'Delete a message of any status',
      access: FOR_ADMINS,
      action: 'delete the message {name}',
      touches: { message: 'params.id' },
      headers: IF_MATCH,
    },
    async ({ host, params: { id }, etag }) => {
      const queue = await accessFor(host).byMessage(id);
      await settleMessage(host, queue, 'delete', { id, check: checkWith(etag) });
    },
  ),
];
