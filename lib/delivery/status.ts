// What is known about a webhook's receiver, its rate limit and Jira. The records share one
// item, so that a delivery reads them once. The item is empty while all is well.
import { signal } from '../due/watch.ts';
import { type Condition, type Key, type Table, table, type Update } from '../platform/aws/table.ts';
import type { Host } from '../platform/host.ts';
import type { Webhook } from '../webhooks/webhook.ts';

export interface Circuit {
  /** Failed requests since the last success, not counting deliveries that are themselves at fault. */
  failures?: number;
  failingSince?: number;
  /** The elements that those requests were about, up to as many as open the circuit. */
  failingElements?: Set<string>;
  lastError?: string;
  lastStatusCode?: number;
  lastFailureAt?: number;
  /** The start of the first request that was accepted after a failure. */
  acceptedAt?: number;
  /** Set while the circuit is open: the time of the next probe. */
  probeAt?: number;
  /** What `Retry-After` asked for. Nothing but a new destination shortens it. */
  retryAfter?: number;
  disabledReason?: string;
  /** Set while replies are slow, so that the webhook is served from its backlog. */
  slow?: boolean;
  /** Set from a failed batch until a success. Meanwhile deliveries are sent one at a time. */
  batchFailed?: boolean;
  /** Learnt from a 413. */
  maxBatchBytes?: number;
  /** Set while a fault of Hookwell's own stops it from sending. */
  pause?: { until: number; cause: string };
}

/** Kept only for a destination that has to be looked for. See `destination-check.ts`. */
export interface DestinationChecks {
  /** The last check that let requests start, whether or not it got an answer. */
  checkedAt?: number;
  /** The destination is known to have kept all that it accepted before this time. */
  foundAt?: number;
  /** Requests that relied on a check made by this time may have been dropped. */
  lostThrough?: number;
  /** The latest such time whose requests are all back in their lanes, and when that was done. */
  resentThrough?: number;
  resentAt?: number;
}

export interface RateLimiter {
  /** No request that has a slot starts after this time. */
  lastRequestAt?: number;
  /** Set while the backlog's worker has slots booked. */
  isInRound?: true;
}

export interface JiraStatus {
  /** Set while Jira cannot be asked about waiting deliveries. */
  jira?: { error: string; since: number; failedAt: number; askAt: number };
  /** Why the last search for a schedule or for catch-up failed. */
  searchError?: string;
  /** The same, for the other jobs that read Jira. `features/reads/failures.ts` sets them all. */
  backfillError?: string;
  verifyError?: string;
  repairError?: string;
  matchesError?: string;
}

/** What a webhook's jobs have been asked to do. */
export interface Requests {
  /** Bring the waiting retries forward. */
  retryNow?: 'admin' | 'recovery';
  /** The id of the last request to run its schedule now. */
  run?: string;
}

export type Status = Circuit & DestinationChecks & RateLimiter & JiraStatus & Requests;

/** The item sits beside the webhook's backlog entries, under a key that no entity has. */
const keyOf = (webhookId: string): Key => ({ pk: webhookId, sk: '-' });
const statusTable = (host: Host): Table<Key & Status> => table(host, 'owed');

export const loadStatus = async (host: Host, webhookId: string): Promise<Status> =>
  (await statusTable(host).get(keyOf(webhookId))) ?? {};

export const deleteStatus = (host: Host, webhookId: string): Promise<boolean> =>
  statusTable(host).delete(keyOf(webhookId));

/** Setting any of these means that something has gone wrong. */
const SIGNS_OF_TROUBLE = [
  'lastFailureAt',
  'disabledReason',
  'pause',
  'jira',
  'searchError',
  'backfillError',
  'matchesError',
  'verifyError',
  'repairError',
] as const;

/** Sets the keys that are given, and removes those given as undefined. Returns the whole status. */
export async function writeStatus(
  host: Host,
  webhookId: string,
  changes: Status,
  { set = [], add, values }: Pick<Update, 'set' | 'add' | 'values'> = {},
): Promise<Status> {
  if (SIGNS_OF_TROUBLE.some((key) => changes[key] !== undefined))
    await signal(host, 'webhook', webhookId);
  const keys = Object.keys(changes) as (keyof Status)[];
  const status = await statusTable(host).update(keyOf(webhookId), {
    set: [
      ...set,
      ...keys.filter((key) => changes[key] !== undefined).map((key) => `#${key} = :${key}`),
    ],
    remove: keys.filter((key) => changes[key] === undefined).map((key) => `#${key}`),
    add,
    values: { ...changes, ...values },
  });
  return status as Status;
}

/** Changes the copy in memory too, and writes nothing if that copy already agrees. */
export async function updateStatus(
  host: Host,
  { webhook, status }: { webhook: Webhook; status: Status },
  changes: Status,
): Promise<void> {
  if ((Object.keys(changes) as (keyof Status)[]).every((key) => status[key] === changes[key]))
    return;
  Object.assign(status, changes);
  await writeStatus(host, webhook.id, changes);
}

/** Sets keys, in the copy in memory too, if the stored status meets a condition. Returns whether it did. */
export async function updateStatusIf(
  host: Host,
  { webhook, status }: { webhook: Webhook; status: Status },
  changes: RateLimiter,
  { condition, values }: Condition,
): Promise<boolean> {
  const saved = await statusTable(host).update(keyOf(webhook.id), {
    set: Object.keys(changes).map((key) => `#${key} = :${key}`),
    condition,
    values: { ...changes, ...values },
  });
  if (saved) Object.assign(status, changes);
  return saved !== undefined;
}

export async function extendRetryAfter(host: Host, webhookId: string, at: number): Promise<void> {
  await statusTable(host).update(keyOf(webhookId), {
    set: ['#retryAfter = :at'],
    condition: 'attribute_not_exists(#retryAfter) OR #retryAfter < :at',
    values: { at },
  });
}
