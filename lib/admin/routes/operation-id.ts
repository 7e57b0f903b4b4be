import * as z from 'zod';
import type { RouteSpec } from './route.ts';

const VERBS = { get: 'get', post: 'create', put: 'set', patch: 'update', delete: 'delete' };

const isParameter = (segment: string | undefined): boolean => segment?.startsWith('{') === true;

function wordsOf({ method, path, reply, status }: RouteSpec): string[] {
  const segments = path.split('/').slice(2);
  const nouns = segments.flatMap((segment, index) => {
    if (isParameter(segment)) return [];
    const namesOne = isParameter(segments[index + 1]) || status === 201;
    return namesOne ? segment.replace(/ies$/, 'y').replace(/s$/, '') : segment;
  });
  if (method === 'post' && status !== 201 && nouns.length > 1) {
    const [verb = '', ...object] = (nouns.pop() as string).split('-');
    return [verb, ...nouns, ...object];
  }
  const isList = method === 'get' && reply instanceof z.ZodObject && 'items' in reply.shape;
  return [isList ? 'list' : VERBS[method], ...nouns];
}

/**
 * A route's name in OpenAPI, made from its method and path: `listWebhooks`, `createWebhook`,
 * `getWebhookBackfill`. The last segment of a POST is its verb: `rotateWebhookSecret`.
 */
export const operationIdOf = (route: RouteSpec): string =>
  route.operationId ??
  wordsOf(route)
    .join('-')
    .replaceAll(/-(\w)/g, (_, letter: string) => letter.toUpperCase());
