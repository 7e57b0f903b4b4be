import type { Clock } from './clock.ts';
import type { Send } from './exchange.ts';
import { memoized } from './memoized.ts';

export type Service = 'dynamodb' | 'sqs' | 's3' | 'scheduler' | 'secretsmanager' | 'lambda';

export const METRIC_NAMESPACE = 'Hookwell';

export type Metric = 'NeedsAttention' | 'NewTrouble';

export interface Log {
  info(message: string, fields?: Record<string, unknown>): void;
  warn(message: string, fields?: Record<string, unknown>): void;
  error(message: string, fields?: Record<string, unknown>): void;
  /** Metrics count trouble only, so a healthy stack pays for none. */
  count(metric: Metric, amount?: number): void;
}

/** Bounds how many calls are in flight. */
export interface CallLimiter {
  /** Makes the call once there is room for it. */
  run<T>(call: () => Promise<T>): Promise<T>;
  /** Halves the number of calls that are allowed at once. It then grows back. */
  slowDown(): void;
}

/**
 * The time, randomness and I/O of one function instance. Lambda, `npm start` and tests each supply
 * one.
 */
export interface Host {
  env: Readonly<Record<string, string | undefined>>;
  clock: Clock;
  randomBytes(count: number): Buffer;
  log: Log;
  /** Options for an SDK client, such as its endpoint. On AWS there are none. */
  clientOptions?(service: Service): object;
  /** Options for the clients of a webhook's queue, topic, bus or bucket. On AWS there are none. */
  destinationOptions?: object;
  /** Stands in for the network between us and receivers or Jira. */
  send?: Send;
  /** Whether the client of the current REST request has hung up. Lambda is never told, so only the local runtime has this. */
  hasClientGone?(): boolean;
  /** The team to whose objects the stores are limited. Only `inTeam` sets it. */
  team?: string;
  /** A job's limit on its calls to each Jira connection. Only `withCallLimits` sets it. */
  jiraLimiter?(connectionId: string): CallLimiter;
  /** With `team` or `jiraLimiter`, the host that has neither. The two share their clients and caches. */
  instance?: Host;
}

/** Makes a client or a cache once for each instance of a function. */
export function perHost<T>(make: (host: Host) => T): (host: Host) => T {
  const ofInstance = memoized(make, new WeakMap<Host, T>());
  return (host) => ofInstance(host.instance ?? host);
}

export function requiredEnv(host: Host, name: string): string {
  const value = host.env[name];
  if (value === undefined) throw new Error(`This function's environment lacks ${name}`);
  return value;
}
