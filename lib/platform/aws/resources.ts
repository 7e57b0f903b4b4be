// The one declaration of what Hookwell runs on. The stack and the local runtime both build from it.

export interface IndexSpec {
  /** Absent on a local index, which shares the table's `pk`. */
  partitionKey?: string;
  sortKey: string;
  /** Attributes held beside the keys. */
  include: readonly string[];
}

/** Every key attribute is a string. The partition key is `pk`, and the sort key `sk`. */
export interface TableSpec {
  sortKey: boolean;
  /** Whether items are deleted once their `ttl`, in epoch seconds, has passed. */
  ttl?: boolean;
  stream?: boolean;
  indexes?: Readonly<Record<string, IndexSpec>>;
}

const tableSpecs = {
  config: { sortKey: true, ttl: true },
  events: { sortKey: false, ttl: true },
  due: { sortKey: true, stream: true },
  lanes: { sortKey: true, ttl: true },
  // The backlogs. A table or a local index cannot be renamed without replacing the table.
  owed: { sortKey: true, ttl: true, indexes: { byTurn: { sortKey: 'turn', include: [] } } },
  logs: {
    sortKey: true,
    ttl: true,
    indexes: {
      byFeed: { partitionKey: 'feed', sortKey: 'sk', include: ['row', 'issueKey'] },
      byIssue: { partitionKey: 'issueKey', sortKey: 'sk', include: ['row', 'feed'] },
      byTime: { partitionKey: 'shard', sortKey: 'sk', include: ['row', 'feed', 'issueKey'] },
    },
  },
  messages: {
    sortKey: true,
    ttl: true,
    indexes: { byState: { sortKey: 'place', include: [] } },
  },
} satisfies Record<string, TableSpec>;

export type TableName = keyof typeof tableSpecs;
export const tables: Readonly<Record<TableName, TableSpec>> = tableSpecs;

/**
 * A blob's name starts with the days for which it is kept, and the bucket has a lifecycle rule for
 * each of these. Retention is a setting, which a rule fixed at deployment could not follow.
 */
export const BLOB_LIFETIMES_DAYS = [4, 10, 35, 100, 370] as const;

export type FunctionName = 'ingest' | 'admin' | 'timer' | 'deliver' | 'batch' | 'list' | 'script';

/** Each is `lambdas/<name>.ts`, which exports `create(host)` and `handler`. */
export const functions: Readonly<
  Record<FunctionName, { memoryMb: number; timeoutSeconds: number }>
> = {
  ingest: { memoryMb: 512, timeoutSeconds: 25 },
  admin: { memoryMb: 1024, timeoutSeconds: 29 },
  timer: { memoryMb: 256, timeoutSeconds: 60 },
  deliver: { memoryMb: 512, timeoutSeconds: 180 },
  // A schedule is billed while it waits for Jira, so only `list` has room to render a long list.
  batch: { memoryMb: 1024, timeoutSeconds: 900 },
  // 3,008 MB is the most that a new account may ask for.
  list: { memoryMb: 3008, timeoutSeconds: 900 },
  script: { memoryMb: 1024, timeoutSeconds: 45 },
};

export interface QueueSpec {
  /** The function that it triggers. Triggers report partial failures and use no batching window. */
  worker: FunctionName;
  batchSize: number;
  /**
   * A cap on the trigger, so that slow work leaves the account room for ingest. With a cap, Lambda
   * keeps five billed polls open on an idle queue. Without one, it can drop to two.
   */
  maxConcurrency?: number;
  fifo?: boolean;
}

export type QueueName = 'bursts' | 'backlogs' | 'batches' | 'lists' | 'pushes';

/** A message that has been tried this often goes to a dead-letter queue. */
export const MAX_RECEIVES = 5;

/** All but `pushes` carry timers. */
export const queues: Readonly<Record<QueueName, QueueSpec>> = {
  bursts: { worker: 'deliver', batchSize: 10, maxConcurrency: 30 },
  backlogs: { worker: 'deliver', batchSize: 10, maxConcurrency: 30 },
  // Searches run concurrently in constant memory, so schedules due together need few instances.
  batches: { worker: 'batch', batchSize: 10, maxConcurrency: 50 },
  // Rendering a long list takes most of an instance's memory. A schedule uses one at most.
  lists: { worker: 'list', batchSize: 1 },
  // The work is a few writes. Each script queue is a FIFO group, and so uses one instance at most.
  pushes: { worker: 'script', batchSize: 10, fifo: true },
};

/** The due table's Stream triggers `timer`, for the records that match one of these patterns. */
export const streamTrigger = {
  batchSize: 1000,
  /**
   * A failing batch blocks its shard, so retry little. The sweep sets timers for a dropped batch's
   * rows.
   */
  retryAttempts: 3,
  filters: [{ eventName: ['INSERT'] }, { dynamodb: { NewImage: { arm: { BOOL: [true] } } } }],
};

/** Scheduler invokes `timer` with this event each minute. */
export const sweepEvent = { sweep: true } as const;

/** Routes of the HTTP API. `$default` takes every other request. */
export const routes: Readonly<Record<string, FunctionName>> = {
  'POST /jira/events': 'ingest',
  'POST /jira/events/{site}': 'ingest',
  // A route of its own keeps it out of the admin API's rate limit. Automation does not retry.
  'POST /jira/automation/{site}': 'admin',
  $default: 'admin',
};

/** The lines of the API's access log that are sent to `ingest`: Jira's requests that were too large. */
export const tooLargeRequests = { status: '413', pathPrefix: '/jira/' } as const;

/** Each is generated text. `dataKey` encrypts what users save, and is never rotated. */
export const secrets = ['adminToken', 'jiraSecret', 'dataKey'] as const;
export type SecretName = (typeof secrets)[number];

const constantCase = (name: string): string => name.replace(/[A-Z]/g, '_$&').toUpperCase();

/** The environment variables through which a function finds its resources. */
export const envNames = {
  table: (name: TableName): string => `HOOKWELL_TABLE_${constantCase(name)}`,
  queueUrl: (name: QueueName): string => `HOOKWELL_QUEUE_${constantCase(name)}_URL`,
  queueArn: (name: QueueName): string => `HOOKWELL_QUEUE_${constantCase(name)}_ARN`,
  secret: (name: SecretName): string => `HOOKWELL_SECRET_${constantCase(name)}`,
  bucket: 'HOOKWELL_BUCKET',
  scriptFunction: 'HOOKWELL_SCRIPT_FUNCTION',
  scheduleGroup: 'HOOKWELL_SCHEDULE_GROUP',
  /** The role with which Scheduler sends timers to the queues. */
  schedulerRole: 'HOOKWELL_SCHEDULER_ROLE',
  /** `true` leaves the SQS delay out of timers. */
  schedulerOnly: 'HOOKWELL_SCHEDULER_ONLY',
  allowTargets: 'HOOKWELL_ALLOW_TARGETS',
  /** Comma-separated CIDRs from which the admin API may be called. Unset means anywhere. */
  adminRanges: 'HOOKWELL_ADMIN_RANGES',
  /** `option` if the deployment gave `adminRanges`, or `stored` to keep those that were last given. */
  adminRangesSource: 'HOOKWELL_ADMIN_RANGES_SOURCE',
  /** `true` if the stack knows of no subscriber to its alarms. */
  alarmsUnwatched: 'HOOKWELL_ALARMS_UNWATCHED',
  /** The folder that `buildConsole` filled, for the admin function. */
  consoleDir: 'HOOKWELL_CONSOLE_DIR',
} as const;
