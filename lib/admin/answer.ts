import type { Context } from 'hono';
import type { Host } from '../platform/host.ts';
import { idAt } from '../platform/json.ts';
import { parseObject } from '../platform/parse-body.ts';
import { CONCURRENT_CHANGE, Problem } from '../platform/problem.ts';
import { loadConfig } from '../webhooks/config.ts';
import { actorOf, audit, auditRefusal } from './access/audit.ts';
import { originOf } from './access/browser.ts';
import type { Caller } from './access/caller.ts';
import { isAudited, refusalOf } from './access/roles.ts';
import { listSessions, refusalOfOldSignIn } from './access/sessions.ts';
import { etagOf, staleETag } from './routes/etag.ts';
import { parseBody, parseQuery } from './routes/input.ts';
import { operationOf, type Route } from './routes/route.ts';

/** The name of an object whose path has only its id. It is read first, as the request may delete it. */
async function loadName(host: Host, { path }: Route, id = ''): Promise<string | undefined> {
  if (path === '/api/sessions/{id}')
    return (await listSessions(host)).find((session) => session.id === id)?.name;
  if (!path.startsWith('/api/webhooks/{id}')) return undefined;
  return (await loadConfig(host)).webhooksById.get(id)?.name;
}

/** Answers one request to an `/api` route: checks the role and the input, handles it, audits it. */
export async function answer(
  host: Host,
  route: Route,
  caller: Caller,
  context: Context,
): Promise<Response> {
  const { req } = context;
  const params = req.param();
  const operation = operationOf(route);
  const bytes = await req.arrayBuffer();
  const given = bytes.byteLength > 0 ? parseObject(bytes) : {};
  const name = await loadName(host, route, params.id);
  const record = { ...actorOf(caller), method: req.method, path: req.path, name };

  const { needsRecentSignIn: needs } = route;
  const needsRecentSignIn = typeof needs === 'function' ? needs(given) : needs;
  const refusal =
    refusalOf(caller, { operation, params, body: given }) ??
    (needsRecentSignIn ? refusalOfOldSignIn(caller, host.clock.now()) : undefined);
  if (refusal) {
    await auditRefusal(host, { ...record, refusal: refusal.message });
    throw refusal;
  }

  const ifMatch = req.header('if-match');
  const mustBeNew = req.header('if-none-match')?.trim() === '*';
  const reply = await route
    .handle({
      host,
      caller,
      params,
      origin: originOf(context),
      query: parseQuery(route, req.queries()),
      body: parseBody(route, given),
      etag: etagOf({ ifMatch, mustBeNew }, (value) => context.header('etag', value)),
    })
    .catch((error: unknown) => {
      const lostRace = error instanceof Problem && error.code === CONCURRENT_CHANGE;
      throw lostRace && route.hasETag && (ifMatch || mustBeNew) ? staleETag() : error;
    });

  if (isAudited(operation)) {
    await audit(host, {
      ...record,
      name: idAt(reply, 'name') ?? name,
      createdId: route.status === 201 ? idAt(reply, 'id') : undefined,
      role: idAt(reply, 'role'),
      fields: Object.keys(given),
    });
  }
  return route.reply ? context.json(reply as object, route.status ?? 200) : context.body(null, 204);
}
