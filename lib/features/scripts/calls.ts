// Answers a script's calls: it counts them, and passes each to the handler of its global.
import * as z from 'zod';
import { possibleMentionsIn } from '../../events/mentions.ts';
import type { Host } from '../../platform/host.ts';
import { idAt } from '../../platform/json.ts';
import { invalid, Problem } from '../../platform/problem.ts';
import { parseArguments } from './arguments.ts';
import { connectionCalls } from './connection-calls.ts';
import { callJira, runSite } from './jira-calls.ts';
import { CALL_LIMITS, MAX_STORE_TTL_SECONDS } from './limits.ts';
import { hasLongInteger, withLongNumbersAsText } from './numbers.ts';
import { type QueueCaller, queueCalls } from './queue-calls.ts';
import type { Calls } from './sandbox.ts';
import { sharedStore, type Store, storeKey as key } from './shared-store.ts';
import type { Runnable } from './store.ts';

const setOptions = z
  .strictObject({ ttlSeconds: z.number().positive().max(MAX_STORE_TTL_SECONDS).optional() })
  .prefault({});
const by = z.int('must be a whole number').default(1);

/** The `store` global. */
async function callStore(store: Store, method: string, args: unknown[]): Promise<unknown> {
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

type CallKind = keyof typeof CALL_LIMITS;

/** Which call limit applies to each of a script's globals. */
const KINDS = new Map<string, CallKind>([
  ['queue', 'queue'],
  ['store', 'store'],
  ['request', 'connection'],
  ['requestJira', 'Jira'],
]);

const STORES_JSON = /^(store\.set|queue\.push(Batch)?(For)?)$/;
const READS_OR_PUSHES = /^queue\.(push|pushBatch|peek|size|stats)(For)?$/;

/** Whether a call may change anything, other than by a push or in the store. */
function mayWrite(kind: CallKind, name: string, args: unknown[]): boolean {
  if (kind === 'store') return false;
  if (kind === 'queue') return !READS_OR_PUSHES.test(name);
  const options = args[kind === 'Jira' ? 1 : 2];
  return !/^(GET|HEAD)$/i.test(idAt(options, 'method') ?? 'GET');
}

/** The calls of one run, which are its only way out of the sandbox. */
export function scriptCalls(host: Host, script: Runnable, caller: QueueCaller): Calls {
  const site = runSite(host, script.site);
  const request = connectionCalls(host, script.connections ?? []);
  const handlers: Record<CallKind, (method: string, args: unknown[]) => Promise<unknown>> = {
    queue: queueCalls(host, site, caller),
    store: (method, args) => callStore(caller.held?.store() ?? sharedStore(host), method, args),
    connection: (_, args) => request(args),
    Jira: async (_, args) => callJira(host, await site.load(), script, args),
  };
  const made = { queue: 0, store: 0, connection: 0, Jira: 0 };

  return async (name, args) => {
    const [owner = '', method = ''] = name.split('.');
    const kind = KINDS.get(owner);
    if (!kind) return { error: `There is no ${name}` };
    if (++made[kind] > CALL_LIMITS[kind])
      return { error: `${name}: over the call limit of ${CALL_LIMITS[kind]} ${kind} calls a run` };
    if (STORES_JSON.test(name) && hasLongInteger(args))
      return { error: `${name}: has an integer too large to keep exactly; send it as a string` };
    try {
      if (mayWrite(kind, name, args)) await caller.held?.release();
      const value = await handlers[kind](method, args);
      // A reply may name its issue only in the request's path.
      for (const each of possibleMentionsIn([args, value])) caller.given.add(each);
      return { value: withLongNumbersAsText(value) };
    } catch (error) {
      if (error instanceof Problem) return { error: `${name}: ${error.message}` };
      host.log.error("A script's call failed", { method: name, error });
      return { error: `${name}: failed inside Hookwell, whose own log has the cause` };
    }
  };
}
