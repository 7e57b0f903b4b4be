// The globals of a Hookwell script, for an editor. docs/reference/scripts.md shows how to use this file.

declare namespace Hookwell {
  /** The value itself, which also passes for a promise of it: `await` is optional. */
  type Result<T> = T & Pick<Promise<T>, 'then' | 'catch' | 'finally'>;

  /** What Jira or another script sent. */
  // oxlint-disable-next-line typescript/no-explicit-any
  type Json = any;

  interface Issue {
    id: string;
    key: string;
    fields: Record<string, Json>;
  }

  /** An issue, or its key. */
  type IssueArgument = Partial<Issue> | string;

  type Status = 'pending' | 'processing' | 'failed' | 'deleted';

  interface Message {
    id: string;
    payload: Json;
    priority: number;
    status: Status;
    /** How many times it was pulled or consumed. */
    attempts: number;
    pushedAt: string;
    leaseUntil?: string;
    /** It cannot be taken before this time. */
    delayedUntil?: string;
    /** The consumer's failed runs that count to `maxAttempts`, and the error of the latest. */
    failures?: number;
    error?: string;
    /** Why it is failed. */
    reason?: string;
  }

  interface Settled {
    id: string;
    status: Status;
  }

  interface Stats {
    pending: number;
    processing: number;
    failed: number;
    total: number;
  }

  interface DelayOptions {
    /** Nobody can take the message until this has passed. */
    delaySeconds?: number;
  }

  interface PushOptions extends DelayOptions {
    /** A later push to the same queue with the same key adds nothing. */
    idempotencyKey?: string;
  }

  interface NewMessage extends PushOptions {
    payload: unknown;
    priority?: number;
  }

  interface TakeOptions {
    /** How long to wait for a message if none is ready, up to 20. It ends early near the run's time limit. */
    waitSeconds?: number;
  }

  interface AckResult {
    id: string;
    ok: boolean;
    /** Why the message was not acknowledged, and a code to branch on. */
    error?: string;
    code?: string;
  }

  /** Each `For` method first checks the issue against the queue's context, and throws outside it. */
  interface Queue {
    /** Higher priority is taken first; the default is 0. */
    push(name: string, payload: unknown, priority?: number, options?: PushOptions): Result<Message>;
    /** Pushes up to 500 messages in their order. If one is invalid, none is pushed. */
    pushBatch(name: string, messages: NewMessage[]): Result<Message[]>;
    /** Takes up to `count` messages, 1 by default, and marks them as processing. */
    pull(name: string, count?: number, options?: TakeOptions): Result<Message[]>;
    /** Takes messages and deletes them at once. */
    consume(name: string, count?: number, options?: TakeOptions): Result<Message[]>;
    /** Reads the messages that a pull would take. */
    peek(name: string, count?: number): Result<Message[]>;
    /** Deletes a processing message. */
    ack(messageId: string): Result<Settled>;
    /** Deletes up to 500 processing messages. It does not throw for those that it cannot: check `ok`. */
    ackBatch(name: string, ids: string[]): Result<AckResult[]>;
    /** Marks a processing message as failed. */
    reject(messageId: string, reason?: string): Result<Settled>;
    /** Returns a processing or failed message to pending. */
    requeue(messageId: string, options?: DelayOptions): Result<Settled>;
    /** Counts the messages of every status. */
    size(name: string): Result<number>;
    stats(name: string): Result<Stats>;

    pushFor(
      name: string,
      issue: IssueArgument,
      payload: unknown,
      priority?: number,
      options?: PushOptions,
    ): Result<Message>;
    pushBatchFor(name: string, issue: IssueArgument, messages: NewMessage[]): Result<Message[]>;
    pullFor(
      name: string,
      issue: IssueArgument,
      count?: number,
      options?: TakeOptions,
    ): Result<Message[]>;
    consumeFor(
      name: string,
      issue: IssueArgument,
      count?: number,
      options?: TakeOptions,
    ): Result<Message[]>;
    peekFor(name: string, issue: IssueArgument, count?: number): Result<Message[]>;
    ackFor(messageId: string, issue: IssueArgument): Result<Settled>;
    ackBatchFor(name: string, issue: IssueArgument, ids: string[]): Result<AckResult[]>;
    rejectFor(messageId: string, issue: IssueArgument, reason?: string): Result<Settled>;
    requeueFor(messageId: string, issue: IssueArgument, options?: DelayOptions): Result<Settled>;
    sizeFor(name: string, issue: IssueArgument): Result<number>;
    statsFor(name: string, issue: IssueArgument): Result<Stats>;
  }

  interface JiraReply {
    ok: boolean;
    status: number;
    /** Parsed if it is JSON, text if not, and null if empty. */
    body: Json;
  }

  interface Reply extends JiraReply {
    /** Names are in lower case. */
    headers: Record<string, string | undefined>;
  }

  /** All scripts share it. */
  interface Store {
    /** Undefined if the key is absent or has expired. */
    get(key: string): Json;
    set(key: string, value: unknown, options?: { ttlSeconds?: number }): void;
    /** Adds a whole number, 1 by default, and returns the sum. An absent key counts as 0. */
    increment(key: string, by?: number): Result<number>;
    delete(key: string): void;
  }
}

declare const queue: Hookwell.Queue;
declare const store: Hookwell.Store;

/** Adds a line to the run's log. Objects are written as JSON. */
declare function log(...values: unknown[]): void;
declare const console: Record<'log' | 'info' | 'warn' | 'error' | 'debug', typeof log>;

/** A webhook's delivery, `{queue}` for a consumer, or what a manual run was given. */
declare const event: Hookwell.Json;
/** `event.issue`. Undefined where the event has none. */
declare const issue: Hookwell.Issue;
declare const issueKey: string;

/** Calls the saved Jira. `path` starts with `/rest/`. Only a script with `jiraWrite` may write. */
declare function requestJira(
  path: string,
  options?: { method?: string; body?: unknown },
): Hookwell.Result<Hookwell.JiraReply>;

/** Calls one of the script's `connections`, with `path` appended to its `baseUrl`. An object `body` is sent as JSON. */
declare function request(
  connection: string,
  path: string,
  options?: { method?: string; headers?: Record<string, string>; body?: unknown },
): Hookwell.Result<Hookwell.Reply>;
