import * as z from 'zod';
import type { Caller } from '../access/caller.ts';
import type { Host } from '../../platform/host.ts';
import type { Json } from '../../platform/json.ts';
import type { ETag } from './etag.ts';

type ParamsOf<Path> = Path extends `${string}{${infer Name}}${infer Rest}`
  ? Record<Name, string> & ParamsOf<Rest>
  : object;

/** One entry gives a route its checks, its types and its place in the OpenAPI document. */
export interface RouteSpec<Path = string, Query = unknown, Body = unknown, Reply = unknown> {
  method: 'get' | 'post' | 'put' | 'patch' | 'delete';
  path: Path;
  summary: string;
  /** Its name in OpenAPI, on which generated clients depend. By default, it is made from the method and the path. */
  operationId?: string;
  query?: z.ZodType<Query> & { shape: object };
  /** A request with no body is checked as `{}`. */
  body?: z.ZodType<Body>;
  /** Shown in OpenAPI in place of `body`, where the input can be checked only once it is merged. */
  documentedBody?: z.ZodType;
  /** Without one, the route answers 204. */
  reply?: z.ZodType<Reply>;
  status?: 201 | 202;
  /** Says in OpenAPI that the route uses `etag`: it replies with one and, unless it is a GET, checks one. */
  hasETag?: boolean;
  /** For a request that reveals or makes a lasting credential, or that changes who may sign in. */
  needsRecentSignIn?: boolean | ((body: Json) => boolean);
}

export interface Call<Path = string, Query = unknown, Body = unknown> {
  host: Host;
  caller: Caller;
  /** The origin at which the caller reached the service. */
  origin: string;
  params: ParamsOf<Path>;
  query: Query;
  body: Body;
  etag: ETag;
}

export interface Route extends RouteSpec {
  handle(call: Call): Promise<unknown>;
}

/** How other tables name a route: `get /api/webhooks/{id}`. */
export const operationOf = ({ method, path }: RouteSpec): string => `${method} ${path}`;

/** The body of a route that merges changes into `whole` and then checks the result. */
export function patchOf(
  whole: z.ZodObject,
  more: z.ZodRawShape = {},
): { body: z.ZodType<Record<string, unknown>>; documentedBody: z.ZodType } {
  const optional = Object.entries(whole.shape).map(([key, field]) => [
    key,
    z.nullish(field instanceof z.ZodDefault ? field.unwrap() : field),
  ]);
  return {
    body: z.looseObject({}),
    documentedBody: z.object({ ...Object.fromEntries(optional), ...more }),
  };
}

/** `handle` returns the reply's body, or throws a `Problem`. */
export function route<Path extends string, Query, Body, Reply = void>(
  spec: RouteSpec<Path, Query, Body, Reply>,
  handle: (call: Call<Path, Query, Body>) => Promise<NoInfer<Reply>>,
): Route {
  return { ...spec, handle } as Route;
}
