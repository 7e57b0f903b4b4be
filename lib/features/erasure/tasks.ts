// An erasure is done as a list of small tasks, which is saved after each. Every task can be repeated.

type Cursor = Record<string, unknown>;

export type Task =
  /** Asks Jira for the id, its keys and its relatives. */
  | { type: 'begin' }
  // These follow an issue's ids to its events, and read nothing else of the log or the events.
  | { type: 'find-bursts'; after?: Cursor }
  | { type: 'follow-name'; name: string }
  | { type: 'follow-entity'; entity: string; elementId: string }
  | { type: 'element-log'; elementId: string; after?: Cursor }
  | { type: 'take-back' }
  // These read everything.
  | { type: 'scan-events'; after?: Cursor }
  | { type: 'scan-blobs'; after?: string }
  | { type: 'scan-log'; after?: Cursor }
  | { type: 'scan-slack'; after?: Cursor }
  | { type: 'separate-old-events'; step: number; after?: Cursor }
  // Both ways of working use these.
  | { type: 'backlogs' }
  | { type: 'backlog'; webhookId: string; after?: string }
  | { type: 'queues' }
  | { type: 'queue'; queueId: string; after?: Cursor }
  | { type: 'await-consumers'; claims?: string[] }
  | { type: 'scan-runs'; after?: Cursor }
  | { type: 'names-from-jira' }
  | { type: 'await-slack'; erasureId: string; entity: string; messageIds: string[]; until: number };

export type TaskOf<Type extends Task['type']> = Task & { type: Type };

/** Either the tasks to do next, before any others, or that the same task must be tried again shortly. */
export type Next = Task[] | 'wait';

/** The task for the next page, if there is one. */
export const continued = <T extends Task & { after?: unknown }>(task: T, after: T['after']): T[] =>
  after === undefined ? [] : [{ ...task, after }];

/** Runs are read last, since a consumer that has taken a message can still be writing one. */
export const COPY_TASKS: Task[] = [
  { type: 'queues' },
  { type: 'await-consumers' },
  { type: 'scan-runs' },
  { type: 'names-from-jira' },
];
