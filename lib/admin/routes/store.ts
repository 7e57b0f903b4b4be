import * as z from 'zod';
import { validated } from '../../platform/validate.ts';
import {
  deleteValue,
  listEntries,
  storeEntry,
  storeKey,
  storeKeyPrefix,
} from '../../features/scripts/shared-store.ts';
import { fromCursor, listOf, pageQuery, toCursor } from './paging.ts';
import { type Route, route } from './route.ts';

export const storeRoutes: Route[] = [
  route(
    {
      method: 'get',
      path: '/api/store',
      summary: "List the scripts' store, in order of key",
      query: z.strictObject({ ...pageQuery, prefix: storeKeyPrefix.optional() }),
      reply: listOf(storeEntry),
    },
    async ({ host, query: { cursor, ...query } }) => {
      const after = fromCursor(cursor, storeKey);
      const { items, next } = await listEntries(host, { ...query, after });
      return { items, cursor: toCursor(next) };
    },
  ),
  route(
    {
      method: 'delete',
      path: '/api/store/{key}',
      operationId: 'deleteStoreKey',
      summary: "Remove a key from the scripts' store",
    },
    ({ host, params }) => deleteValue(host, validated(z.object({ key: storeKey }), params).key),
  ),
];
