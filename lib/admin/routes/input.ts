import * as z from 'zod';
import { type Json, mapLeaves, rounded } from '../../platform/json.ts';
import { invalid } from '../../platform/problem.ts';
import { validated } from '../../platform/validate.ts';
import type { RouteSpec } from './route.ts';

const NO_BODY = z.strictObject({});

/** Refuses a parameter that the route does not declare, whether or not its schema is strict. */
export function parseQuery(
  { query }: RouteSpec,
  parameters: Partial<Record<string, string[]>>,
): unknown {
  const known = Object.keys(query?.shape ?? {});
  const given: Json = {};
  for (const [name, values = []] of Object.entries(parameters)) {
    if (!known.includes(name)) {
      const cause = `is not a known query parameter; this route takes ${known.join(', ') || 'none'}`;
      throw invalid(name, cause, 'unknown-parameter');
    }
    if (values.length > 1) throw invalid(name, 'is given more than once');
    // Ignore empty values, which is how a form sends its unused filters.
    if (values[0]) given[name] = values[0];
  }
  return query && validated(query, given);
}

/** Many clients write null for a key that they leave unset. */
function withoutUnset(schema: z.ZodType, given: Json): Json {
  if (!Object.values(given).includes(null)) return given;
  const refused = new Set(schema.safeParse(given).error?.issues.map(({ path }) => path[0]));
  return Object.fromEntries(
    Object.entries(given).filter(([key, value]) => value !== null || !refused.has(key)),
  );
}

/** The keys that carry a caller's own data, or its id, which Hookwell passes on unchanged. */
const DATA_KEYS = new Set(['data', 'elementId', 'event', 'payload']);

/** Any other number is a setting, which a schema must see as a number however many digits it has. */
const withSettingsRounded = (body: Json): Json =>
  Object.fromEntries(
    Object.entries(body).map(([key, value]) => [
      key,
      DATA_KEYS.has(key) ? value : mapLeaves(value, rounded),
    ]),
  );

/** Refuses a key that the route does not declare, unless its schema is a `looseObject`. */
export function parseBody({ method, body = NO_BODY }: RouteSpec, sent: Json): unknown {
  const given = withSettingsRounded(sent);
  const schema = body instanceof z.ZodObject && !body.def.catchall ? body.strict() : body;
  // In a PATCH, null clears a key.
  return validated(schema, method === 'patch' ? given : withoutUnset(schema, given));
}
