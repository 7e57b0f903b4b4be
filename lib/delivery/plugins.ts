// What the delivery core needs from the rest of the service. Each function in `lambdas/` passes
// these in, so a new destination or kind of payload changes no file in this folder.
import type { EventCache, StoredEvent } from '../events/store.ts';
import type { Body } from '../jira/events/body.ts';
import type { Host } from '../platform/host.ts';
import type { RequestBody } from '../platform/long-text.ts';
import type { PayloadFormat } from '../webhooks/format.ts';
import type { Settings } from '../webhooks/settings.ts';
import type { Webhook } from '../webhooks/webhook.ts';
import type { Decision as LaneDecision, Fact } from './lane.ts';
import type { LogCode } from './log/codes.ts';
import type { Content, PreparedRequest } from './log/content.ts';
import type { SentRequest } from './log/row.ts';
import type { Receiver, RecordChange, Records } from './records.ts';
import type { Status } from './status.ts';
import type { DeliveryInLane } from './view.ts';

/** A body that is ready to send. */
export interface BuiltBody {
  body: RequestBody;
  format: PayloadFormat;
  /** For a rendered body, the id of its events' site, which the webhook's may since have replaced. */
  siteId?: string;
  /** What `body` was rendered from, after redaction. A long list has none. */
  payload?: Body;
  /** Stands for the entity's content in `payload`. It is recorded if the receiver accepts the body. */
  fingerprint?: string;
}

export interface Message extends BuiltBody {
  deliveryId: string;
  eventType: string;
  elementId: string;
  /** The review that let it leave saw every restriction that had been stored by this time. */
  preparedAt: number;
}

interface Reply {
  /** Zero if there was no reply. */
  statusCode: number;
  response?: string;
  sent?: SentRequest;
}

export interface Failure extends Reply {
  /**
   * - `gone`: the receiver asks for no more deliveries.
   * - `unavailable`: the receiver is certainly at fault, as when it answers 429.
   * - `no-reply`: no reply, or a gateway's error. An overloaded receiver does this at random.
   * - `refused`: any other failure. Either side may be at fault.
   */
  kind: 'gone' | 'unavailable' | 'no-reply' | 'refused';
  code: LogCode;
  /** Hookwell's own words. Text that may quote an issue goes in `privateError`. */
  error: string;
  privateError?: string;
  /** The refusal is of a kind that one record usually causes, such as 422 or a script's exception. */
  isAboutContent?: boolean;
  mayHaveLanded?: boolean;
  retryAfter?: number;
}

/** No request was made, for a reason that says nothing about the receiver. */
export interface NotSent {
  kind: 'not-sent';
  /** Pauses the webhook. Without it, the delivery can be tried again at once. */
  pause?: { ms: number; cause: string };
}

export type Outcome = ({ kind: 'accepted' } & Reply) | Failure | NotSent;

/** Whether a destination exists. It is `unknown` if the question got no clear answer. */
export type Presence =
  | { kind: 'found'; createdAt?: number }
  | { kind: 'missing'; failure: Failure }
  | { kind: 'unknown' };

export interface SendOptions {
  /** No request may be in flight after this time. */
  deadline: number;
  /** A destination that waits for anything, such as a token, asks this before it sends. */
  isStillWanted(this: void): Promise<boolean>;
}

export interface Destination {
  limits: {
    /** The most messages in one call of `send`. */
    items: number;
    /** A larger body is a failure, and is never sent. */
    bytes: number;
    /** The most bytes in a call that has several messages. By default, `bytes`. */
    batchBytes?: number;
    /** The longest that one call may take. */
    timeMs: number;
    /** The most calls that one worker has in flight. */
    concurrency: number;
    /** How long a batch that is not full waits for more. */
    waitMs?: number;
    /** Sends only from the backlog, so that `concurrency` holds across the whole service. */
    needsOneWorker?: boolean;
  };
  /** Loads what `send` will need, so that doing so cannot upset the spacing of a rate limit. */
  warmUp?(): Promise<unknown>;
  /** Throws `Unsendable` for a message that this destination could never send. */
  check?(this: void, message: Message): Promise<void>;
  /** Only a destination that accepts messages after it has been deleted has this. */
  lookUp?(this: void): Promise<Presence>;
  /** Gives an outcome for each message, or a single outcome for the request as a whole. */
  send(messages: Message[], options: SendOptions): Promise<Outcome | Outcome[]>;
}

/** A delivery that is due, with the events that it is made from, oldest first. */
export interface Candidate extends DeliveryInLane {
  events: StoredEvent[];
  /** A newer event whose state must be sent in place of their own. */
  stateId?: string;
  cache: EventCache;
}

/** What a review wants done with a delivery, in place of sending it now. */
export type Decision = LaneDecision & { record?: RecordChange };

export interface Permission extends Pick<PreparedRequest, 'stateId' | 'inputs'> {
  type: 'send';
  /** Sends the request that may have landed again, byte for byte. */
  isRepeat?: boolean;
  /** The version of the filter that admits all of the events. */
  filterVersion: number;
}

/** All that a body is built from. The same source always gives the same bytes. */
export interface BodySource {
  content: Content;
  request: PreparedRequest;
  elementId: string;
  cache?: EventCache;
}

export interface JiraAnswers {
  /** One for each delivery that was asked about. Undefined means that it must go on waiting. */
  decisions: (Decision | undefined)[];
  /** Set if Jira could not be asked. */
  failure?: { message: string; retryAt?: number };
}

/** Thrown where a body cannot be made, and no retry would change that. */
export class Unsendable extends Error {
  override name = 'Unsendable';
}

export interface Endpoint {
  webhook: Webhook;
  settings: Settings;
  /** Shared by the attempts of one round of work, so that they learn from each other. */
  status: Status;
  destination: Destination;
  plugins: Plugins;
  /** The configuration's, when the round began. */
  erasureVersion?: string;
}

export interface Plugins {
  destinationFor(host: Host, webhook: Webhook): Destination;
  /** Decides what may leave. It is called before every request. */
  review(host: Host, webhook: Webhook, candidate: Candidate): Promise<Decision | Permission>;
  /** Throws `Unsendable` or `EventUnavailable`. */
  buildBody(host: Host, webhook: Webhook | undefined, source: BodySource): Promise<BuiltBody>;
  askJira(host: Host, endpoint: Endpoint, waiting: DeliveryInLane[]): Promise<JiraAnswers>;
  /** Gives the features' records of an entity once `fact` has happened. `receiver` is from before it. No I/O. */
  updateRecords(records: Records, fact: Fact, webhook: Webhook, receiver: Receiver): Records;
  /** Whether an idle lane must stay for as long as its webhook does, for the sake of what it records. */
  keepsLane(webhook: Webhook, receiver: Receiver, records: Records): boolean;
  /** Runs before each round of a backlog. True means that it did some work, and the round restarts. */
  beforeRound(host: Host, endpoint: Endpoint): Promise<boolean>;
}
