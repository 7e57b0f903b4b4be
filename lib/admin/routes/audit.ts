import * as z from 'zod';
import { loadAuditPage, auditSchema } from '../access/audit.ts';
import { fromCursor, listOf, pageQuery, toCursor } from './paging.ts';
import { type Route, route } from './route.ts';

const name = z.string().trim().max(1000).optional();

export const auditRoutes: Route[] = [
  route(
    {
      method: 'get',
      path: '/api/audit',
      operationId: 'listAuditEntries',
      summary: 'List changes, sign-ins and refusals, newest first',
      query: z.object({
        actor: name.describe('The name of a token or a person, in any letter case'),
        object: name.describe('A name, an id, a kind such as webhooks, or both: queues/invoices'),
        ...pageQuery,
      }),
      reply: listOf(auditSchema),
    },
    async ({ host, query: { cursor, ...search } }) => {
      const position = fromCursor(cursor, z.string().min(1).max(64));
      const { items, before } = await loadAuditPage(host, { ...search, before: position });
      return { items, cursor: toCursor(before) };
    },
  ),
];
