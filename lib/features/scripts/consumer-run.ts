// One run of a queue's consumer: what it took, and what becomes of the messages it left unsettled.

import { eachOf } from '../../platform/batches.ts';
import { functions } from '../../platform/aws/resources.ts';
import type { Host } from '../../platform/host.ts';
import { ledgerOf } from '../queues/ledger.ts';
import { PAGE_SIZE } from '../queues/limits.ts';
import { endAfter, type Lineage, type Message } from '../queues/message.ts';
import { maxAttemptsOf, type Queue, wakeConsumer } from '../queues/queue.ts';
import { failMessage, type Verb } from '../queues/settle.ts';
import { type Take, takeMessages } from '../queues/take.ts';
import { type Activity, backoffMs } from './backoff.ts';

/** What the consumer job tells each run. */
export interface ConsumerContext {
  queueId: string;
  retries: Take['retries'];
  /** The id of the latest run that acknowledged a message. */
  lastAckRun?: string;
}

/** Longer than the script function can run, so a lease ends only if that function dies. */
const RUN_LEASE_SECONDS = functions.script.timeoutSeconds + 5;

interface Held {
  queue: Queue;
  message: Message;
}

export class ConsumerRun {
  readonly #host: Host;
  readonly #runId: string;
  readonly #consuming: ConsumerContext;
  /** Pulled from any queue and not yet settled, by message id. */
  readonly #held = new Map<string, Held>();
  /** The ids of the messages that it took from its own queue. */
  readonly #taken = new Set<string>();
  readonly #handled = new Set<string>();
  #acknowledged = false;
  #consumed = false;
  #pushedBack = 0;
  /** The fewest hops of any message that the run may be acting on. */
  #hops: number | undefined;
  #chain: number | undefined;
  #wrote = false;

  constructor(host: Host, runId: string, consuming: ConsumerContext) {
    this.#host = host;
    this.#runId = runId;
    this.#consuming = consuming;
  }

  #isOwn(queue: Queue): boolean {
    return queue.id === this.#consuming.queueId;
  }

  #heldOfOwnQueue(): Held[] {
    return [...this.#held.values()].filter(({ queue }) => this.#isOwn(queue));
  }

  /** A run gets a suspect message alone, so that another failure can be counted against that message. */
  #apartFromSuspects(offered: Message[]): Message[] {
    const held = this.#heldOfOwnQueue();
    if (held.some(({ message }) => message.suspect)) return [];
    const first = offered.findIndex(({ suspect }) => suspect);
    if (first < 0) return offered;
    return offered.slice(0, first === 0 && held.length === 0 ? 1 : first);
  }

  /** The script's request, with the rules for a consumer added. */
  adjust(queue: Queue, take: Take): Take {
    const leaseSeconds = Math.min(queue.leaseSeconds ?? Infinity, RUN_LEASE_SECONDS);
    if (!this.#isOwn(queue)) return { ...take, leaseSeconds };
    const limit: Take['limit'] = (offered) =>
      take.how === 'pull' ? this.#apartFromSuspects(offered) : offered;
    return { ...take, leaseSeconds, retries: this.#consuming.retries, limit };
  }

  took(queue: Queue, id: string, message: Message, how: 'pull' | 'consume'): void {
    if (how === 'pull') this.#held.set(id, { queue, message });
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
    this.#held.delete(id);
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

  sent(queue: Queue, { hops }: Lineage): void {
    this.#wrote = true;
    if (queue.consumer) this.#chain = hops;
    if (this.#isOwn(queue)) this.#pushedBack += 1;
  }

  /** A run that succeeded keeps what it left unsettled, under the queue's own lease or none. */
  async #keep({ queue, message }: Held): Promise<void> {
    if ((queue.leaseSeconds ?? Infinity) <= RUN_LEASE_SECONDS) return;
    const leaseUntil = endAfter(queue.leaseSeconds, this.#host.clock.now());
    await ledgerOf(this.#host, queue.id).move(message, { status: 'processing', leaseUntil });
  }

  async #release({ queue, message }: Held): Promise<void> {
    const suspect = this.#isOwn(queue) || message.suspect;
    await ledgerOf(this.#host, queue.id).move(message, { status: 'pending', suspect });
  }

  /**
   * The run failed while it held only this message. The message is given up only if the consumer
   * has acknowledged another since its first failure, so that an outage fails no message.
   */
  async #countFailure({ queue, message }: Held, lastError: string): Promise<void> {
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

  /** Deals with the messages that are still held. `error` is given if the run failed. */
  async end(error: string | undefined): Promise<Activity> {
    const held = [...this.#held.values()];
    const own = this.#heldOfOwnQueue();
    const blamed = error !== undefined && own.length === 1 ? own[0] : undefined;
    const others = new Set(held.map(({ queue }) => queue).filter((queue) => !this.#isOwn(queue)));
    try {
      await eachOf(held, PAGE_SIZE, (one) => {
        if (error === undefined) return this.#keep(one);
        return one === blamed ? this.#countFailure(one, error) : this.#release(one);
      });
      if (error !== undefined)
        await eachOf(others, PAGE_SIZE, (queue) => wakeConsumer(this.#host, queue));
    } catch (fault) {
      this.#host.log.error("A run's messages were left to their leases", { error: fault });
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
