import type { Json } from '../../platform/json.ts';
import { Problem } from '../../platform/problem.ts';
import { queueOfMessageId } from '../../features/queues/message.ts';
import type { Caller } from './caller.ts';
import { type Role, ROLE_SUMMARIES } from './role-names.ts';

// Routes are named as in the OpenAPI document. One that is in no list here is for admins alone.
// To open a route to another role, list it here and in `test/access/roles.test.ts`.

const CHECKS = ['post /api/cron/preview', 'post /api/jql/check'];

/** These show no body of an event, delivery, message or run. Log rows leave theirs out. */
const READING = new Set([
  ...CHECKS,
  ...[
    'status',
    'overview',
    'attention',
    'audit',
    'settings',
    'jira',
    'jira/check',
    'sites',
    'sites/{name}',
    'sites/{name}/jira',
    'sites/{name}/jira/check',
    'event-types',
    'webhook-names',
    'webhooks',
    'webhooks/{id}',
    'webhooks/{id}/backfill',
    'webhooks/{id}/verify',
    'webhooks/{id}/backlog',
    'delivery-queue',
    'explain',
    'logs',
    'logs/{id}',
    'queues',
    'queues/{name}',
    'queues/{name}/stats',
    'scripts',
    'scripts/{name}',
    'connections',
    'connections/{name}',
  ].map((path) => `get /api/${path}`),
]);

/** These save nothing and send nothing. */
const DRY_RUNS = new Set([
  'post /api/webhooks/check',
  'post /api/webhooks/preview',
  'post /api/webhooks/{id}/preview',
]);

const MESSAGING = new Set([
  ...['push', 'pull', 'consume', 'peek'].map((verb) => `post /api/queues/{name}/${verb}`),
  ...['ack', 'reject', 'requeue'].map((verb) => `post /api/messages/{id}/${verb}`),
  'get /api/queues/{name}',
  'get /api/queues/{name}/stats',
]);

/** Traffic and dry runs, which would bury the changes in the audit trail. */
const UNAUDITED = new Set([...CHECKS, ...MESSAGING, 'post /api/events', ...DRY_RUNS]);

export const isAudited = (operation: string): boolean =>
  ['get /api/secrets/jira', 'get /api/sites/{name}/secret'].includes(operation) ||
  (!operation.startsWith('get ') && !UNAUDITED.has(operation));

export interface Attempt {
  operation: string;
  params: Record<string, string>;
  body: Json;
}

const mayRead = ({ operation }: Attempt): boolean => READING.has(operation);

/** With `logId`, a preview shows a real event. */
const mayPlan = (attempt: Attempt): boolean =>
  mayRead(attempt) || (DRY_RUNS.has(attempt.operation) && (attempt.body.logId ?? null) === null);

function mayUseQueues({ operation, params }: Attempt, { queues = [] }: Caller): boolean {
  if (!MESSAGING.has(operation)) return operation === 'get /api/status';
  const queue = params.name ?? queueOfMessageId(params.id ?? '');
  return queue !== undefined && queues.includes(queue);
}

/** To add a role, name it in `role-names.ts` and give it a rule here. */
const RULES: Record<Role, (attempt: Attempt, caller: Caller) => boolean> = {
  admin: () => true,
  read: mayRead,
  plan: mayPlan,
  events: ({ operation }) => operation === 'post /api/events',
  queues: mayUseQueues,
  // Its one route is outside /api, in `automation.ts`.
  automation: () => false,
};

/** Returns undefined if the caller's role allows the attempt. */
export function refusalOf(caller: Caller, attempt: Attempt): Problem | undefined {
  const { kind, name, role, queues } = caller;
  if (RULES[role](attempt, caller)) return undefined;
  const who = kind === 'token' ? `The token "${name}"` : name;
  return new Problem(
    403,
    `${who} may ${ROLE_SUMMARIES[role]}${queues ? `: ${queues.join(', ')}` : ''}`,
  );
}
