import type * as z from 'zod';
import type { SiteRecord } from '../../jira/site-store.ts';
import { requireSite } from '../../webhooks/sites.ts';
import type { Call, Method, Route, RouteSpec, Signature } from './route.ts';

/** Two routes with one handler: `/api/<path>` for the default site, and `/api/sites/{name}/<path>`. */
export function siteRoute<
  M extends Method,
  Path extends string,
  Body extends z.ZodType = z.ZodUndefined,
  Reply = void,
>(
  spec: Omit<RouteSpec<M, Path, z.ZodUndefined, Body, Reply>, 'touches'>,
  handleSite: (
    call: Call<string, unknown, z.output<Body>>,
    site: SiteRecord,
  ) => Promise<NoInfer<Reply>>,
): Route<Signature<M, `/api${'' | '/sites/{name}'}${Path}`, undefined, z.input<Body>, Reply>>[] {
  const { path, operationId, summary, action } = spec;
  const shared = {
    ...spec,
    touches: 'deployment',
    handle: async (call: Call<string, unknown, z.output<Body>>) =>
      handleSite(call, await requireSite(call.host, (call.params as { name?: string }).name)),
  } as const;
  return [
    { ...shared, path: `/api${path}` },
    {
      ...shared,
      path: `/api/sites/{name}${path}`,
      operationId: operationId && `${operationId}OfSite`,
      summary: `${summary}, for one site`,
      action: `${action} of the site {name}`,
    },
  ];
}
