import * as z from 'zod';
import { type ListedLog, LOG_STATUSES, searchLogs, updateTimeIndex } from '../../delivery/index.ts';
import { FOR_ADMINS, FOR_READERS } from '../access/roles.ts';
import { loadOtherNames } from '../explain/other-names.ts';
import { replayedSchema, replayRow } from '../logs/replay.ts';
import {
  loadLogDetail,
  logDetailSchema,
  type LogRow,
  logRowOf,
  logRowSchema,
  requireLog,
} from '../logs/view.ts';
import { timeSchema } from './fields.ts';
import { fromCursor, listOf, pageQuery, toCursor } from './paging.ts';
import { route } from './route.ts';

const name = z.string().trim().max(255).optional();

export const logPosition = z.string().regex(/^[\w-]{17}$/);

const logQuery = z
  .object({
    webhookId: name,
    site: name,
    status: z.enum(LOG_STATUSES).optional(),
    elementId: name,
    issueKey: name.describe('Any key that the issue has had'),
    deliveryId: name.describe('Only together with elementId'),
    since: timeSchema.optional(),
    ...pageQuery,
  })
  .refine(({ deliveryId, elementId }) => !deliveryId || elementId, {
    path: ['elementId'],
    error: 'is required with deliveryId',
  });

export const logRoutes = [
  route(
    {
      method: 'get',
      path: '/api/logs',
      summary: 'List attempts, newest first',
      access: FOR_READERS,
      action: 'read the logs',
      touches: {
        lists: ['logRow'],
        webhook: 'query.webhookId',
        issue: 'query.issueKey',
        element: 'query.elementId',
        site: 'query.site',
      },
      query: logQuery,
      reply: listOf(logRowSchema),
    },
    async ({ host, caller, query: { cursor, limit, since, ...filters } }) => {
      // After an upgrade there can be many webhooks, and no save to start the index.
      await updateTimeIndex(host);
      const query = {
        ...filters,
        otherNames: filters.issueKey
          ? await loadOtherNames(host, filters.issueKey, filters.site)
          : [],
        since: since ? Date.parse(since) : undefined,
        before: fromCursor(cursor, logPosition),
      };
      const shown = (row: ListedLog): LogRow => logRowOf(row, caller.role === 'admin');
      const rows: ListedLog[] = [];
      for await (const row of searchLogs(host, query, limit)) {
        if (rows.length === limit)
          return { items: rows.map(shown), cursor: toCursor(rows.at(-1)?.sk) };
        rows.push(row);
      }
      return { items: rows.map(shown) };
    },
  ),
  route(
    {
      method: 'get',
      path: '/api/logs/{id}',
      summary: 'Read an attempt, with its request and response',
      access: FOR_READERS,
      action: 'read the log row {name}',
      touches: { logRow: 'params.id' },
      reply: logDetailSchema,
    },
    async ({ host, caller, params }) => {
      const item = await requireLog(host, params.id);
      return caller.role === 'admin'
        ? loadLogDetail(host, item)
        : { ...logRowOf(item), replayable: false };
    },
  ),
  route(
    {
      method: 'post',
      path: '/api/logs/{id}/replay',
      summary: 'Send its changes again, under a new id, with the newest state',
      access: FOR_ADMINS,
      action: 'replay the log row {name}',
      touches: { logRow: 'params.id' },
      query: z.object({
        unlessReplayed: z
          .enum(['true', 'false'])
          .optional()
          .describe('Answer 409, and send nothing, if its events have been replayed before'),
      }),
      reply: replayedSchema,
    },
    async ({ host, params, query }) =>
      replayRow(host, await requireLog(host, params.id), {
        unlessReplayed: query.unlessReplayed === 'true',
      }),
  ),
];
