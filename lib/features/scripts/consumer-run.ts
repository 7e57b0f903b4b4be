// One run of a queue's consumer: what it took, and what becomes of the messages it left unsettled.

import { MINUTE, SECOND } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import { ledgerOf } from '../queues/ledger.ts';
import type { Lineage, Message } from '../queues/message.ts';
import { maxAttemptsOf, type Queue } from '../queues/queue.ts';
import { failMessage, type Verb } from '../queues/settle.ts';
import { type Take, takeMessages } from '../queues/take.ts';
import { keepPulls, type Pull, type Pulls, returnPulls, writeAfterRun } from './pulls.ts';

/** What the consumer job tells each run. */
export interface ConsumerContext {
  queueId: string;
  retries: Take['retries'];
  /** The id of the latest run that acknowledged a message. */
  lastAckRun?: string;
}

/** What a consumer's run did with queues. */
export interface Activity {
  /** How many messages of its own queue it took or settled, not counting those it requeued at once. */
  handled: number;
  acknowledged: boolean;
  /** Whether it pushed or requeued anything, and so may have woken itself. */
  wrote: boolean;
  /** If it pushed to a queue with a consumer: how many runs, with this one, led to that push. */
  chain?: number;
  /** Whether it took messages that a consumer had pushed, and pushed more to its queue than it took. */
  multiplied: boolean;
  /** Whether it failed on a message that had failed before. That message waits, so the consumer need not. */
  failedAgain: boolean;
}

const LONGEST_BACKOFF_MS = 5 * MINUTE;

/** The wait after this many failures or stalls in a row: one second, doubled each time. */
export const backoffMs = (count: number): number =>
  count === 0 ? 0 : Math.min(2 ** (count - 1) * SECOND, LONGEST_BACKOFF_MS);

export class ConsumerRun {
  readonly #host: Host;
  readonly #runId: string;
  readonly #consuming: ConsumerContext;
  readonly #pulls: Pulls;
  /** The ids of the messages that it took from its own queue. */
  readonly #taken = new Set<string>();
  readonly #handled = new Set<string>();
  #acknowledged = false;
  #consumed = false;
  #pushedBack = 0;
  /** The fewest hops of the messages that it took. Its pushes continue the shortest chain. */
  #hops: number | undefined;
  #chain: number | undefined;
  #wrote = false;

  constructor(host: Host, runId: string, consuming: ConsumerContext, pulls: Pulls) {
    this.#host = host;
    this.#runId = runId;
    this.#consuming = consuming;
    this.#pulls = pulls;
  }

  #isOwn(queue: Queue): boolean {
    return queue.id === this.#consuming.queueId;
  }

  #pullsOfOwnQueue(): Pull[] {
    return [...this.#pulls.values()].filter(({ queue }) => this.#isOwn(queue));
  }

  /** A run gets a suspect message alone, so that another failure can be counted against that message. */
  #apartFromSuspects(offered: Message[]): Message[] {
    const held = this.#pullsOfOwnQueue();
    if (held.some(({ message }) => message.suspect)) return [];
    const first = offered.findIndex(({ suspect }) => suspect);
    if (first < 0) return offered;
    return offered.slice(0, first === 0 && held.length === 0 ? 1 : first);
  }

  /** The script's request, with the rules for a consumer added. */
  adjust(queue: Queue, take: Take): Take {
    if (!this.#isOwn(queue)) return take;
    const limit: Take['limit'] = (offered) =>
      take.how === 'pull' ? this.#apartFromSuspects(offered) : offered;
    return { ...take, retries: this.#consuming.retries, limit };
  }

  took(queue: Queue, id: string, message: Message, how: 'pull' | 'consume'): void {
    if (!this.#isOwn(queue)) return;
    this.#hops = Math.min(this.#hops ?? Infinity, message.lineage?.hops ?? 0);
    this.#taken.add(id);
    this.#consumed ||= how === 'consume';
    // Pulling a message again after its lease expired does not count as progress.
    if (how === 'consume' || message.attempts === 1) this.#handled.add(id);
  }

  hasTaken(id: string): boolean {
    return this.#taken.has(id);
  }

  settled(id: string, verb: Verb, delaySeconds = 0): void {
    this.#wrote ||= verb === 'requeue';
    if (!this.#taken.has(id)) return;
    this.#acknowledged ||= verb === 'ack';
    if (verb === 'requeue' && delaySeconds < 1) this.#handled.delete(id);
    else this.#handled.add(id);
  }

  /**
   * The lineage for a message that the run pushes. If the run has taken no message yet, the one at
   * the front of its queue counts as the cause.
   */
  async loadLineage(): Promise<Lineage> {
    if (this.#hops === undefined) {
      const { queueId: id, retries } = this.#consuming;
      const peek: Take = { how: 'peek', count: 1, maxBytes: Infinity, retries };
      const [front] = await takeMessages(this.#host, { id }, peek);
      this.#hops = front?.lineage?.hops ?? 0;
    }
    return { hops: this.#hops + 1 };
  }

  sent(queue: Queue, { hops }: Lineage, count = 1): void {
    this.#wrote = true;
    if (queue.consumer) this.#chain = hops;
    if (this.#isOwn(queue)) this.#pushedBack += count;
  }

  async #returnAsSuspect({ queue, message }: Pull): Promise<void> {
    await ledgerOf(this.#host, queue.id).move(message, { status: 'pending', suspect: true });
  }

  /**
   * The run failed while it held only this message. The message is given up only if the consumer
   * has acknowledged another since its first failure, so that an outage fails no message.
   */
  async #countFailure({ queue, message }: Pull, lastError: string): Promise<void> {
    const ackRun = this.#acknowledged ? this.#runId : this.#consuming.lastAckRun;
    const { count: before, ackRunBefore } = message.failures ?? { count: 0, ackRunBefore: ackRun };
    const failures = { count: before + 1, lastError, ackRunBefore };
    const hasAcknowledgedSince = ackRun !== undefined && ackRun !== ackRunBefore;
    if (hasAcknowledgedSince && failures.count >= maxAttemptsOf(queue)) {
      await failMessage(this.#host, queue, message, { reason: lastError, failures });
      return;
    }
    await ledgerOf(this.#host, queue.id).move(message, {
      status: 'pending',
      suspect: true,
      failures,
      retryAt: this.#host.clock.now() + backoffMs(failures.count),
    });
  }

  /** Deals with the messages that are still unsettled. `error` is given if the run failed. */
  async end(error: string | undefined): Promise<Activity> {
    const host = this.#host;
    const own = this.#pullsOfOwnQueue();
    const blamed = error !== undefined && own.length === 1 ? own[0] : undefined;
    if (error === undefined) await keepPulls(host, this.#pulls);
    else {
      await writeAfterRun(host, own, (pull) =>
        blamed ? this.#countFailure(pull, error) : this.#returnAsSuspect(pull),
      );
      await returnPulls(
        host,
        [...this.#pulls.values()].filter(({ queue }) => !this.#isOwn(queue)),
      );
    }
    return {
      handled: this.#handled.size,
      acknowledged: this.#acknowledged || (this.#consumed && error === undefined),
      wrote: this.#wrote,
      chain: this.#chain,
      multiplied: (this.#hops ?? 0) > 0 && this.#pushedBack > this.#taken.size,
      failedAgain: blamed?.message.failures !== undefined,
    };
  }
}
