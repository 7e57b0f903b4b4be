import * as z from 'zod';
import {
  deleteQueueRow,
  emptyQueue,
  flushQueue,
  listQueue,
  queueRowSchema,
  releaseQueueRow,
} from '../delivery-queue/rows.ts';
import { listOf, pageQuery } from './paging.ts';
import { type Route, route } from './route.ts';

const more = z.literal(true).optional().describe('Time ran out; call again for the rest');

export const deliveryQueueRoutes: Route[] = [
  route(
    {
      method: 'get',
      path: '/api/delivery-queue',
      summary: 'List the bursts that are waiting',
      query: z.object(pageQuery),
      reply: listOf(queueRowSchema),
    },
    ({ host, query }) => listQueue(host, query),
  ),
  route(
    {
      method: 'post',
      path: '/api/delivery-queue/flush',
      summary: 'Fire every PENDING row now, and try every backlog',
      reply: z.object({ flushed: z.number(), more }),
    },
    ({ host }) => flushQueue(host),
  ),
  route(
    {
      method: 'delete',
      path: '/api/delivery-queue',
      summary: 'Delete every row, with no delivery and no log row',
      reply: z.object({ deleted: z.number(), more }),
    },
    ({ host }) => emptyQueue(host),
  ),
  route(
    {
      method: 'post',
      path: '/api/delivery-queue/{id}/release',
      operationId: 'releaseDeliveryQueueRow',
      summary: 'Return a PROCESSING row to PENDING',
      reply: queueRowSchema,
    },
    ({ host, params }) => releaseQueueRow(host, params.id),
  ),
  route(
    {
      method: 'delete',
      path: '/api/delivery-queue/{id}',
      operationId: 'deleteDeliveryQueueRow',
      summary: 'Delete one row, with no delivery and no log row',
      query: z.object({
        unlessStarted: z
          .enum(['true', 'false'])
          .optional()
          .describe('Answer 409, and keep the row, if sending has started'),
      }),
    },
    ({ host, params, query }) => deleteQueueRow(host, params.id, query.unlessStarted === 'true'),
  ),
];
