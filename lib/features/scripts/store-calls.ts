import * as z from 'zod';
import { invalid } from '../../platform/problem.ts';
import { parseArguments } from './arguments.ts';
import { MAX_STORE_TTL_SECONDS } from './limits.ts';
import { type Store, storeKey as key } from './shared-store.ts';

const setOptions = z
  .strictObject({ ttlSeconds: z.number().positive().max(MAX_STORE_TTL_SECONDS).optional() })
  .prefault({});
const by = z.int('must be a whole number').default(1);

/** The `store` global. */
export async function callStore(store: Store, method: string, args: unknown[]): Promise<unknown> {
  switch (method) {
    case 'get':
      return store.get(parseArguments({ key }, args).key);
    case 'set': {
      const given = parseArguments({ key, value: z.unknown(), options: setOptions }, args);
      return store.set(given.key, given.value, given.options.ttlSeconds);
    }
    case 'increment': {
      const given = parseArguments({ key, by }, args);
      return store.increment(given.key, given.by);
    }
    case 'delete':
      return store.delete(parseArguments({ key }, args).key);
    default:
      throw invalid('store', `has no method ${method}`);
  }
}
