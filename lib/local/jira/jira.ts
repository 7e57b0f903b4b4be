import type { Issue } from '../../jira/events/body.ts';
import { type Clock, SECOND } from '../../platform/clock.ts';
import type { Reply, Send } from '../../platform/exchange.ts';
import { type Json, parseJsonOr } from '../../platform/json.ts';
import type { Credentials } from '../../jira/connection.ts';
import { type Behaviour, goodBehaviour } from './behaviour.ts';
import type { JiraEvent } from './editor.ts';
import { createEdits, type Edits } from './edits.ts';
import { createSite, type Deployment } from './model.ts';
import { type Answer, NOT_FOUND, type Registration } from './registrations.ts';
import { issueJson } from './render.ts';
import { createRest } from './rest.ts';
import { createRestEdits } from './rest-edits.ts';
import { matches, requireKnownFields } from './search.ts';
import { createStore } from './store.ts';

export { type JiraEvent, webhooksOf } from './editor.ts';
export type { IssueFields } from './model.ts';

export interface JiraOptions {
  clock: Clock;
  deployment?: Deployment;
  /** Puts Cloud's API under `/ex/jira/{cloudId}`, away from the site's URL. */
  scoped?: boolean;
  /** Where the API is reached. It may have a path. */
  url?: string;
  /** The id that it keeps at any address. Without one, it answers 404 when asked for it. */
  instanceId?: string;
  /** The keys of the service desk projects. By default, HELP. */
  serviceDesks?: string[];
  /** The ids of issues and comments count up from here. */
  idsAfter?: number;
  /** How it behaves from the start, where that is not the default. */
  behaviour?: Partial<Behaviour>;
  /** Turns on the REST calls that edit issues, and is given the webhook for each edit. */
  onRestEdit?(this: void, event: JiraEvent): void;
}

export interface StandInJira extends Edits {
  /** Answers as Jira would, with no socket. Any other origin is unreachable. */
  send: Send;
  /** The body for `PUT /api/jira`. */
  connection: Credentials;
  siteUrl: string;
  behaviour: Behaviour;
  /** The names of the custom fields that it lists, by id. Add to it to make a field known. */
  customFields: Record<string, string>;
  /** Every request so far. Empty it to count afresh. */
  calls: { method: string; path: string; input: Json }[];
  registrations: Registration[];
  /** The issue's real state, ignoring index lag and permissions. */
  issue(idOrKey: string): Issue | undefined;
  /** The ids of the matching issues in order, ignoring index lag and permissions. */
  matching(jql: string): string[];
}

const SCOPED_PATH = '/ex/jira/00000000-0000-4000-8000-000000000001';

const INSTANCE_ID_PATHS = {
  cloud: '/_edge/tenant_info',
  datacenter: '/rest/applinks/1.0/manifest',
};

function replyOf([status, body]: Answer, headers: Reply['headers'] = {}): Reply {
  const text = JSON.stringify(body) ?? '';
  return {
    kind: 'reply',
    status,
    headers: { 'content-type': 'application/json', ...headers },
    body: text,
    truncated: false,
  };
}

/** Jira treats a bad token as an anonymous user. Only a header shows that it was refused. */
function strangersAnswer(path: string): Answer {
  if (path.endsWith('/search/jql')) return [200, { issues: [], isLast: true }];
  if (path.endsWith('/search')) return [200, { startAt: 0, maxResults: 50, total: 0, issues: [] }];
  return path.includes('/issue/') ? NOT_FOUND : [401];
}

export function createJira(options: JiraOptions): StandInJira {
  const { clock, deployment = 'cloud', scoped = false, url = 'https://jira.example.com' } = options;
  const behaviour = { ...goodBehaviour(), ...options.behaviour };
  const store = createStore(clock, () => behaviour.indexLagMs);
  const site = createSite(
    deployment,
    scoped ? 'https://site.example.com' : url,
    (id) => store.find(id),
    options.serviceDesks,
  );
  const world = { site, store, clock, behaviour };
  const calls: StandInJira['calls'] = [];
  const registrations: Registration[] = [];
  const rest = createRest(world, registrations);
  const edits = createEdits(world, options.idsAfter);
  const restEdits = options.onRestEdit && createRestEdits(world, edits, options.onRestEdit);

  const baseUrl = scoped ? url + SCOPED_PATH : url;
  const token = 'stand-in-jira-token';
  const email = deployment === 'cloud' ? 'release.bot@example.com' : undefined;
  const authorization = email ? `Basic ${btoa(`${email}:${token}`)}` : `Bearer ${token}`;

  function answer(method: string, path: string, input: Json, known: boolean): Reply {
    const waitMs = behaviour.throttledUntil - clock.now();
    if (waitMs > 0) return replyOf([429], { 'retry-after': String(Math.ceil(waitMs / SECOND)) });
    if (typeof behaviour.outage === 'number') return replyOf([behaviour.outage]);
    if (options.instanceId && path === INSTANCE_ID_PATHS[deployment])
      return replyOf([200, { [deployment === 'cloud' ? 'cloudId' : 'id']: options.instanceId }]);
    if (!path.startsWith('/rest/')) return replyOf(NOT_FOUND);
    if (!known)
      return replyOf(strangersAnswer(path), { 'x-seraph-loginreason': 'AUTHENTICATED_FAILED' });
    if (scoped && path.endsWith('/myself'))
      return replyOf([401, { code: 401, message: 'Unauthorized; scope does not match' }]);
    return replyOf(
      restEdits?.(method, path, input) ?? rest(method, path, input),
      deployment === 'cloud' ? {} : { 'x-seraph-loginreason': 'OK', 'retry-after': '0' },
    );
  }

  const send: Send = async ({ url: target, method, headers, body, timeoutMs }) => {
    const { origin, pathname, searchParams } = new URL(target);
    const unreachable = {
      kind: 'unreachable',
      cause: 'Could not connect (ECONNREFUSED)',
      mayHaveLanded: false,
    } as const;
    if (origin !== new URL(url).origin) return unreachable;
    const path = (origin + pathname).startsWith(baseUrl)
      ? (origin + pathname).slice(baseUrl.length)
      : '';
    const sent = parseJsonOr(body?.toString() || '{}', undefined);
    if (sent === undefined) return replyOf([400, { errorMessages: ['The body is not JSON.'] }]);
    const input = {
      ...Object.fromEntries(searchParams),
      ...(searchParams.has('accountId') && { accountId: searchParams.getAll('accountId') }),
      ...(sent as Json),
    };
    calls.push({ method, path, input });

    if (behaviour.outage === 'unreachable') return unreachable;
    const { latencyMs } = behaviour;
    if (latencyMs > 0) await clock.sleep(Math.min(latencyMs, timeoutMs));
    if (latencyMs > timeoutMs)
      return {
        kind: 'unreachable',
        cause: `No reply within ${timeoutMs / SECOND} s`,
        mayHaveLanded: true,
      };
    return answer(
      method,
      path,
      input,
      headers.authorization === authorization && !behaviour.tokenRevoked,
    );
  };

  return {
    ...edits,
    send,
    connection: { baseUrl, deployment, email, token },
    siteUrl: site.siteUrl,
    behaviour,
    customFields: site.customFields,
    calls,
    registrations,
    issue(idOrKey) {
      const state = store.find(idOrKey);
      return state && structuredClone(issueJson(site, state));
    },
    matching(jql) {
      requireKnownFields(jql);
      return matches(world, jql, store.live).map(({ id }) => id);
    },
  };
}
