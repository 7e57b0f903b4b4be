import type { Context } from 'hono';
import * as z from 'zod';
import { queueOfMessageId } from '../features/queues/message.ts';
import type { Host } from '../platform/host.ts';
import { idAt, isObject, type Json, mapLeaves, rounded } from '../platform/json.ts';
import { parseObject, parseValue } from '../platform/parse-body.ts';
import { CONCURRENT_CHANGE, invalid, Problem } from '../platform/problem.ts';
import { inTeam, type Owned } from '../platform/team-scope.ts';
import { validated } from '../platform/validate.ts';
import { loadConfig } from '../webhooks/config.ts';
import { actorOf, audit, auditRefusal } from './access/audit.ts';
import { changesBetween } from './access/audit-changes.ts';
import { originOf } from './access/browser.ts';
import type { Caller } from './access/caller.ts';
import { ROLE_SUMMARIES } from './access/roles.ts';
import { enterTeam, refusalOfTeam, type TeamRequest, withChosenTeam } from './access/scope.ts';
import { findSession, refusalOfOldSignIn } from './access/sessions.ts';
import { etagOf, staleETag } from './routes/etag.ts';
import { routes } from './routes/index.ts';
import { type Call, createsObject, paramFor, type Route, type RouteSpec } from './routes/route.ts';

/** An object whose path has only its id. It is read first, as the request may delete it. */
async function loadNamed(
  host: Host,
  route: Route,
  params: Record<string, string>,
): Promise<(Owned & { name: string }) | undefined> {
  const webhookId = paramFor('webhook', route, params);
  if (webhookId) return (await loadConfig(host)).webhooksById.get(webhookId);
  const sessionId = paramFor('session', route, params);
  return sessionId ? findSession(host, sessionId) : undefined;
}

/** Whether a token with the role `queues` lists the queue that the request is about, if any. */
function holdsQueue(
  { queues = [] }: Caller,
  route: Route,
  params: Record<string, string>,
): boolean {
  const messageId = paramFor('message', route, params);
  if (messageId !== undefined) return queues.includes(queueOfMessageId(messageId) ?? '');
  const queue = paramFor('queue', route, params);
  return queue === undefined || queues.includes(queue);
}

/** Undefined if the route's `access` allows the request. */
function refusalOf(
  caller: Caller,
  route: Route,
  params: Record<string, string>,
  body: Json,
  now: number,
): Problem | undefined {
  const { kind, name, role, queues } = caller;
  const { roles, adminOnlyKeys = [], needsRecentSignIn } = route.access;
  const isAllowed =
    roles.includes(role) &&
    (role === 'admin' || adminOnlyKeys.every((key) => (body[key] ?? null) === null)) &&
    (role !== 'queues' || holdsQueue(caller, route, params));
  if (!isAllowed) {
    const who = kind === 'token' ? `The token "${name}"` : name;
    return new Problem(
      403,
      `${who} may ${ROLE_SUMMARIES[role]}${queues ? `: ${queues.join(', ')}` : ''}`,
    );
  }
  const mustBeRecent =
    typeof needsRecentSignIn === 'function' ? needsRecentSignIn(body) : needsRecentSignIn;
  return mustBeRecent ? refusalOfOldSignIn(caller, now) : undefined;
}

const NO_BODY = z.strictObject({});
const ANY_BODY = z.looseObject({});

/** An empty value is ignored, since that is how a form sends its unused filters. */
function onlyValue(name: string, values: string[] = []): string | undefined {
  if (values.length > 1) throw invalid(name, 'is given more than once');
  return values[0] || undefined;
}

/** Refuses a parameter that the route does not declare, whether or not its schema is strict. */
function parseQuery({ query }: RouteSpec, parameters: Partial<Record<string, string[]>>): unknown {
  const known = Object.keys(query?.shape ?? {});
  const given: Json = {};
  for (const [name, values] of Object.entries(parameters)) {
    if (!known.includes(name)) {
      const cause = `is not a known query parameter; this route takes ${known.join(', ') || 'none'}`;
      throw invalid(name, cause, 'unknown-parameter');
    }
    const value = onlyValue(name, values);
    if (value !== undefined) given[name] = value;
  }
  return query && validated(query, given);
}

/** Applies `change` to a body, and to each message of a batch in it, whose keys are read as a body's are. */
function withMessages(body: Json, change: (part: Json, path: string) => Json): Json {
  const { messages, ...rest } = body;
  if (!Array.isArray(messages)) return change(body, '');
  const changed = messages.map((each, index) =>
    isObject(each) ? change(each, `messages.${index}.`) : each,
  );
  return { ...change(rest, ''), messages: changed };
}

/** Many clients write null for a key that they leave unset. */
function withoutUnset(schema: z.ZodType, given: Json): Json {
  let refused: Set<string> | undefined;
  const isRefused = (field: string): boolean =>
    (refused ??= new Set(
      schema.safeParse(given).error?.issues.map(({ path }) => path.join('.')),
    )).has(field);
  return withMessages(given, (part, path) =>
    Object.fromEntries(
      Object.entries(part).filter(([key, value]) => value !== null || !isRefused(path + key)),
    ),
  );
}

/** The keys that carry a caller's own data, or its id, which Hookwell passes on unchanged. */
const DATA_KEYS = new Set(['data', 'elementId', 'event', 'payload']);

/** Any other number is a setting, which a schema must see as a number however many digits it has. */
const withSettingsRounded = (body: Json): Json =>
  withMessages(body, (part) =>
    Object.fromEntries(
      Object.entries(part).map(([key, value]) => [
        key,
        DATA_KEYS.has(key) ? value : mapLeaves(value, rounded),
      ]),
    ),
  );

function readBody({ takesAnyJson }: RouteSpec, bytes: ArrayBuffer): Json {
  if (bytes.byteLength === 0) return {};
  return takesAnyJson ? { data: parseValue(bytes) } : parseObject(bytes);
}

/** Refuses a key that the route does not declare, unless its schema is a `looseObject`. */
function parseBody(
  { method, body: declared = NO_BODY, checksOwnBody }: RouteSpec,
  sent: Json,
): unknown {
  const body = checksOwnBody ? ANY_BODY : declared;
  const given = withSettingsRounded(sent);
  const schema = body instanceof z.ZodObject && !body.def.catchall ? body.strict() : body;
  // In a PATCH, null clears a key.
  return validated(schema, method === 'patch' ? given : withoutUnset(schema, given));
}

/**
 * The object that a request edits, for the audit trail. It is read through the GET route at the same
 * path, which hides every secret. Undefined if the route is no edit, or there is nothing to read.
 */
async function loadEdited({ method, path }: Route, call: Call): Promise<Json | undefined> {
  const reader = routes.find((route) => route.method === 'get' && route.path === path);
  if (!reader || (method !== 'patch' && method !== 'put')) return undefined;
  const etag = etagOf({ mustBeNew: false }, () => {});
  try {
    const shown = await reader.handle({ ...call, body: {}, etag });
    return isObject(shown) ? shown : undefined;
  } catch (error) {
    // The object may not exist yet. Nor may a failed read stop an edit, which may be its repair.
    if (!(error instanceof Problem))
      call.host.log.error('Could not read values to audit', { error });
    return undefined;
  }
}

/** Answers one request to an `/api` route: checks the role, the team and the input, handles it, audits it. */
export async function answer(
  instance: Host,
  route: Route,
  authenticated: Caller,
  context: Context,
): Promise<Response> {
  const { req } = context;
  const params = req.param();
  const given = readBody(route, await req.arrayBuffer());
  const { team: teams, ...parameters } = req.queries();
  const request: TeamRequest = {
    asked: onlyValue('team', teams),
    body: given,
    method: route.method,
    touchesDeployment: route.touches === 'deployment',
    createsObject: createsObject(route),
  };
  const caller = withChosenTeam(authenticated, request.asked);
  const named = await loadNamed(inTeam(instance, caller.team), route, params);
  const record = { ...actorOf(caller), method: req.method, path: req.path, name: named?.name };

  const refusal =
    refusalOfTeam(caller, request) ?? refusalOf(caller, route, params, given, instance.clock.now());
  if (refusal) {
    await auditRefusal(instance, { ...record, refusal: refusal.message });
    throw refusal;
  }

  const host = await enterTeam(instance, caller, request);
  const ifMatch = req.header('if-match');
  const mustBeNew = req.header('if-none-match')?.trim() === '*';
  const call: Call = {
    host,
    caller,
    params,
    routes,
    origin: originOf(context),
    query: parseQuery(route, parameters),
    body: parseBody(route, given),
    header: (name) => req.header(name),
    etag: etagOf({ ifMatch, mustBeNew }, (value) => context.header('etag', value)),
  };
  const before = await loadEdited(route, call);
  const reply = await route.handle(call).catch((error: unknown) => {
    const lostRace = error instanceof Problem && error.code === CONCURRENT_CHANGE;
    throw lostRace && route.hasETag && (ifMatch || mustBeNew) ? staleETag() : error;
  });

  if (route.audited ?? route.method !== 'get') {
    const fields = Object.keys(given);
    // The reply will not do, since it can hold a new secret.
    const after = before && (await loadEdited(route, call));
    await audit(host, {
      ...record,
      name: idAt(reply, 'name') ?? named?.name,
      team: idAt(reply, 'team') ?? named?.team ?? host.team,
      createdId: route.status === 201 ? idAt(reply, 'id') : undefined,
      role: idAt(reply, 'role'),
      fields,
      changes: before && after && changesBetween(fields, before, after),
    });
  }
  return route.reply ? context.json(reply as object, route.status ?? 200) : context.body(null, 204);
}
