// What each function may do. Its role and its environment are both made from this.
import {
  type FunctionName,
  type QueueName,
  queues,
  type SecretName,
  type TableName,
} from '../platform/aws/resources.ts';

export type TableAction =
  'GetItem' | 'BatchGetItem' | 'Query' | 'Scan' | 'PutItem' | 'UpdateItem' | 'DeleteItem';

export interface TableAccess {
  table: TableName;
  index?: string;
  actions: TableAction[];
  /** The only partition keys that the actions may name. `*` stands for any text. */
  keys?: string[];
}

export interface Access {
  tables: TableAccess[];
  /** Reads and writes the bucket. */
  blobs?: true;
  deletesBlobs?: true;
  reads?: SecretName[];
  rotates?: SecretName[];
  sendsTo?: QueueName[];
  /**
   * May create Scheduler schedules, which send to the same queues that the function may send to.
   */
  schedules?: true;
  invokesScript?: true;
  /** Calls Jira or receivers, and so runs in the VPC if there is one. */
  callsOut?: true;
}

const on = (table: TableName, ...actions: TableAction[]): TableAccess => ({ table, actions });
const query = (table: TableName, index: string): TableAccess => ({ ...on(table, 'Query'), index });
const config = (action: TableAction, ...keys: string[]): TableAccess => ({
  ...on('config', action),
  keys,
});

/**
 * Joins the entries for one table or index that have no keys, and those for one action that have
 * keys. Each entry becomes a statement, and a role's inline policy holds only so many.
 */
function merged(entries: TableAccess[]): TableAccess[] {
  // The construct runs on Node 20 too, which has no `Map.groupBy`.
  const joined = new Map<string, TableAccess>();
  for (const entry of entries) {
    const { table, index, actions, keys } = entry;
    const group = [table, index, keys && actions].join();
    const earlier = joined.get(group);
    joined.set(group, {
      ...entry,
      actions: [...new Set([...(earlier?.actions ?? []), ...actions])],
      keys: keys && [...new Set([...(earlier?.keys ?? []), ...keys])],
    });
  }
  return [...joined.values()];
}

const READ_WEBHOOKS = [
  config('GetItem', 'settings'),
  config('Query', 'webhook', 'site', 'team', 'team-project'),
  // To tell whether a backfill was cancelled, and whether a webhook that an earlier release stored is a mirror.
  config('BatchGetItem', 'backfill', 'verify'),
];

/** Whatever reads or stores an event applies the active erasures to it. */
const READ_ERASURES = config('Query', 'erasing');

/** Reads the connection, and shares Jira's `Retry-After` with every other caller. */
const CALL_JIRA = [config('GetItem', 'jira', 'jira-wait'), config('PutItem', 'jira-wait')];

/** The grants for claiming due rows, and sending what is already in lanes. */
const SEND = [
  ...READ_WEBHOOKS,
  READ_ERASURES,
  config('GetItem', 'shape'),
  ...CALL_JIRA,
  config('BatchGetItem', 'jira-answer'),
  config('PutItem', 'jira-answer'),
  on('events', 'BatchGetItem'),
  on('due', 'Query', 'UpdateItem', 'DeleteItem'),
  on('lanes', 'BatchGetItem', 'Query', 'PutItem'),
  on('owed', 'GetItem', 'PutItem', 'UpdateItem', 'DeleteItem'),
  query('owed', 'byTurn'),
  on('logs', 'PutItem'),
  // To push to a script queue that is a webhook's destination.
  config('GetItem', 'queue'),
  on('messages', 'BatchGetItem', 'PutItem'),
];

/** Adds the grants for storing events, putting them into lanes, and filtering them. */
const DELIVER = [
  ...SEND,
  config('Query', 'matches'),
  on('events', 'PutItem', 'UpdateItem'),
  on('logs', 'Query'),
];

/** A Slack bot sends only from a backlog's job, and records each message that it posts. */
const POST_TO_SLACK = [
  config('Query', 'slack-message'),
  config('PutItem', 'slack-message', 'slack-shown'),
];

/** A backlog's job also cleans up a deleted webhook. */
const DELETE_LANES = on('lanes', 'DeleteItem');

/** The scripts' key-value store, and each team's. */
const inStore = (...actions: TableAction[]): TableAccess => ({
  ...on('messages', ...actions),
  keys: ['store*'],
});

const USE_MESSAGES = [on('messages', 'BatchGetItem', 'PutItem'), query('messages', 'byState')];

/** An erasure reads every place that can hold an issue's text, and rewrites it. */
const ERASE = [
  config('BatchGetItem', 'erasure', 'slack-message'),
  config('Query', 'retired-webhook', 'queue', 'slack-message', 'slack-shown'),
  config('PutItem', 'erasure', 'erasing', 'slack-message', 'slack-shown'),
  config('UpdateItem', 'settings'),
  config('DeleteItem', 'erasing', 'jira-answer'),
  on('events', 'Scan'),
  on('due', 'Scan'),
  on('owed', 'Query'),
  on('logs', 'Scan'),
  query('logs', 'byIssue'),
  on('messages', 'Scan'),
  query('messages', 'byState'),
];

/** The queues that carry timers: all of them, or those that trigger one function. */
const timerQueues = (worker?: FunctionName): QueueName[] =>
  (Object.keys(queues) as QueueName[]).filter(
    (name) => name !== 'pushes' && (!worker || queues[name].worker === worker),
  );

export const access: Readonly<Record<FunctionName, Access>> = {
  ingest: {
    tables: [
      ...READ_WEBHOOKS,
      READ_ERASURES,
      config('GetItem', 'rotation'),
      config('PutItem', 'last-event', 'team-project'),
      config('GetItem', 'last-sweep'),
      on('events', 'BatchGetItem', 'PutItem', 'UpdateItem'),
      on('due', 'BatchGetItem', 'UpdateItem'),
      on('lanes', 'BatchGetItem'),
      // To write receipts, and to recognise a retry that a lane has forgotten.
      on('logs', 'Query', 'PutItem'),
    ],
    blobs: true,
    // The secrets of sites other than the default one are sealed.
    reads: ['jiraSecret', 'dataKey'],
  },
  admin: {
    tables: [
      on('config', 'GetItem', 'BatchGetItem', 'Query', 'PutItem', 'UpdateItem', 'DeleteItem'),
      on('events', 'BatchGetItem', 'PutItem', 'UpdateItem'),
      on('due', 'GetItem', 'BatchGetItem', 'Query', 'Scan', 'PutItem', 'UpdateItem', 'DeleteItem'),
      on('lanes', 'BatchGetItem', 'PutItem'),
      on('owed', 'GetItem', 'Query', 'PutItem', 'UpdateItem', 'DeleteItem'),
      query('owed', 'byTurn'),
      on('logs', 'GetItem', 'BatchGetItem', 'Query', 'PutItem'),
      query('logs', 'byFeed'),
      query('logs', 'byIssue'),
      query('logs', 'byTime'),
      ...USE_MESSAGES,
      on('messages', 'Query'),
      inStore('DeleteItem'),
    ],
    blobs: true,
    reads: ['adminToken', 'jiraSecret', 'dataKey'],
    rotates: ['adminToken', 'jiraSecret'],
    sendsTo: ['pushes'],
    invokesScript: true,
    callsOut: true,
  },
  timer: {
    tables: [
      ...READ_WEBHOOKS,
      on('due', 'Scan', 'UpdateItem'),
      config('PutItem', 'last-sweep'),
      // To tally the log for the Overview.
      config('GetItem', 'overview'),
      config('PutItem', 'overview'),
      config('Query', 'retired-webhook'),
      query('logs', 'byFeed'),
      query('logs', 'byTime'),
    ],
    sendsTo: timerQueues(),
    schedules: true,
  },
  deliver: {
    tables: merged([
      ...DELIVER,
      DELETE_LANES,
      ...POST_TO_SLACK,
      // To update a thread's first message, and to take messages back.
      config('Query', 'slack-shown', 'slack-stuck', 'former-bot'),
      config('BatchGetItem', 'slack-message', 'slack-stuck'),
      config('PutItem', 'slack-stuck'),
      config('DeleteItem', 'slack-stuck'),
      // To look at what is in trouble.
      config('GetItem', 'last-sweep', 'last-event'),
      on('due', 'GetItem'),
      on('owed', 'Query'),
      // To flush a long queue.
      on('due', 'Scan'),
      // To report a backfill or a verification that failed.
      config('GetItem', 'backfill', 'verify'),
      // To stop a consumer that loops.
      config('PutItem', 'queue'),
      // PutItem marks which event a script's own write accounts for.
      on('messages', 'Query', 'PutItem', 'DeleteItem'),
      query('messages', 'byState'),
    ]),
    blobs: true,
    reads: ['dataKey'],
    sendsTo: [...timerQueues('deliver'), 'pushes'],
    invokesScript: true,
    callsOut: true,
  },
  batch: {
    tables: merged([
      ...DELIVER,
      on('due', 'PutItem'),
      config('GetItem', 'backfill', 'verify'),
      config('PutItem', 'backfill', 'verify', 'jira-slot'),
      config('DeleteItem', 'backfill', 'verify', 'jira-slot'),
      config('Query', 'jira-slot'),
      // To list the issues that matched when an alert was saved.
      config('PutItem', 'matches'),
      config('DeleteItem', 'matches'),
      // To catch up.
      config('GetItem', 'last-event'),
      config('Query', 'catch-up*'),
      config('PutItem', 'catch-up*'),
      on('due', 'BatchGetItem'),
      // To find what a deleted event bus dropped.
      query('logs', 'byFeed'),
      on('logs', 'BatchGetItem'),
      ...ERASE,
    ]),
    blobs: true,
    deletesBlobs: true,
    reads: ['dataKey'],
    sendsTo: [...timerQueues('batch'), 'pushes'],
    callsOut: true,
  },
  list: {
    tables: merged([...SEND, DELETE_LANES, ...POST_TO_SLACK]),
    blobs: true,
    reads: ['dataKey'],
    sendsTo: [...timerQueues('list'), 'pushes'],
    invokesScript: true,
    callsOut: true,
  },
  // It runs users' code, so it can read no webhook, event or token.
  script: {
    tables: [
      config('GetItem', 'queue', 'script', 'connection', 'site', 'team'),
      ...CALL_JIRA,
      on('due', 'UpdateItem'),
      ...USE_MESSAGES,
      inStore('GetItem', 'DeleteItem'),
    ],
    reads: ['dataKey'],
    sendsTo: ['pushes'],
    callsOut: true,
  },
};
