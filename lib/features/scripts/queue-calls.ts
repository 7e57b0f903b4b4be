import * as z from 'zod';
import { SECOND } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import { derivedId } from '../../platform/ids.ts';
import { invalid } from '../../platform/problem.ts';
import {
  batchOf,
  issueArgument,
  type IssueArgument,
  newMessage,
  queueAccess,
  queueArguments,
} from '../queues/access.ts';
import { countMessages, loadStats } from '../queues/browse.ts';
import { endAfter, type MessageView } from '../queues/message.ts';
import { preparePushes, type PushRequest, type PushRequests, shortenedTo } from '../queues/push.ts';
import type { Queue } from '../queues/queue.ts';
import { ackMessages, type AckResult, type Settlement, settleMessage } from '../queues/settle.ts';
import { type Take, takenView, waitAndTake } from '../queues/take.ts';
import { parseArguments } from './arguments.ts';
import type { ConsumerRun } from './consumer-run.ts';
import type { HeldWrites } from './held-writes.ts';
import { MAX_CALL_BYTES, SCRIPT_TIME_LIMIT_SECONDS, TIME_AFTER_WAIT_SECONDS } from './limits.ts';
import { type Pulls, runLeaseSeconds } from './pulls.ts';
import type { RunSite } from './jira-calls.ts';

const { count, priority, idempotencyKey, delaySeconds, waitSeconds, reason } = queueArguments;
const name = z.string("must be a queue's name");
const messageId = z.string("must be a message's id");
const pushArguments = {
  payload: z.unknown(),
  priority,
  options: z.strictObject({ idempotencyKey, delaySeconds }).prefault({}),
};
const takeOptions = z.strictObject({ waitSeconds }).prefault({});
const requeueOptions = z.strictObject({ delaySeconds }).prefault({});

export interface QueueCaller {
  /** Identifies the webhook delivery that the run is for. It is the same in each retry. */
  delivery?: string;
  pulls: Pulls;
  consumer?: ConsumerRun;
  /** Given to the run of a batch. */
  held?: HeldWrites;
  /** Collects the issues and people in what its calls give the run, so that erasure can find its output. */
  given: Set<string>;
}

/** The `queue` global of one run. */
export function queueCalls(
  host: Host,
  site: RunSite,
  { delivery, pulls, consumer, held, given: mentions }: QueueCaller,
): (method: string, args: unknown[]) => Promise<unknown> {
  const access = queueAccess(host, 'script', site.load);
  /** Scripts settle by id alone, so their receipts are kept for them. */
  const receipts = new Map<string, string | undefined>();
  const equalPushes = new Map<string, number>();
  const waitsEndAt =
    host.clock.now() + (SCRIPT_TIME_LIMIT_SECONDS - TIME_AFTER_WAIT_SECONDS) * SECOND;

  /** An idempotency key that is the same only for the same push in a retry of this delivery. */
  function deliveryKey(queue: Queue, payload: unknown): string | undefined {
    if (delivery === undefined) return undefined;
    const push = derivedId(JSON.stringify([delivery, queue.id, payload]));
    const occurrence = (equalPushes.get(push) ?? 0) + 1;
    equalPushes.set(push, occurrence);
    return `delivery ${push} ${occurrence}`;
  }

  async function push(queue: Queue, given: PushRequests): Promise<MessageView[]> {
    const lineage = await consumer?.loadLineage();
    const complete = (request: PushRequest): PushRequest => ({
      ...request,
      idempotencyKey: request.idempotencyKey ?? deliveryKey(queue, request.payload),
      lineage,
    });
    const requests = Array.isArray(given) ? given.map(complete) : complete(given);
    const prepared = await preparePushes(host, queue, requests);
    if (held) return held.push(queue, prepared);
    const messages = await prepared.send();
    if (lineage && prepared.fresh.length > 0) consumer?.sent(queue, lineage, prepared.fresh.length);
    return messages;
  }

  async function take(
    queue: Queue,
    how: Take['how'],
    count: number,
    waitSeconds = 0,
  ): Promise<MessageView[]> {
    const plain: Take = {
      how,
      count,
      maxBytes: MAX_CALL_BYTES,
      leaseSeconds: runLeaseSeconds(queue),
    };
    const request = consumer?.adjust(queue, plain) ?? plain;
    const until = Math.min(host.clock.now() + waitSeconds * SECOND, waitsEndAt);
    return (await waitAndTake(host, queue, request, until)).map((message) => {
      const now = host.clock.now();
      // The script is shown the queue's lease, which is the one that applies if its run succeeds.
      const leaseUntil = how === 'pull' ? endAfter(queue.leaseSeconds, now) : undefined;
      const view = takenView(queue, { ...message, leaseUntil }, request, now);
      for (const name of message.origin?.mentions ?? []) mentions.add(name);
      site.holdWorkFrom(message.pushedAt);
      if (how !== 'peek') consumer?.took(queue, view.id, message, how);
      if (how === 'pull') {
        receipts.set(view.id, view.receipt);
        pulls.set(view.id, { queue, message, leaseUntil });
      }
      return view;
    });
  }

  async function settle(
    verb: 'ack' | 'reject' | 'requeue',
    { messageId: id, issue }: { messageId: string; issue?: IssueArgument },
    details?: Pick<Settlement, 'reason' | 'delaySeconds'>,
  ): Promise<object> {
    const queue = await access.byMessage(id, issue);
    // Requeueing a message that this run did not take counts as a push to its queue.
    const countsAsPush = verb === 'requeue' && !consumer?.hasTaken(id);
    const lineage = countsAsPush ? await consumer?.loadLineage() : undefined;
    const receipt = receipts.get(id);
    const status = await settleMessage(host, queue, verb, { id, receipt, lineage, ...details });
    pulls.delete(id);
    consumer?.settled(id, verb, details?.delaySeconds);
    if (lineage) consumer?.sent(queue, lineage);
    return { id, status };
  }

  async function ackBatch(queue: Queue, ids: string[]): Promise<AckResult[]> {
    const acks = ids.map((id) => ({ id, receipt: receipts.get(id) }));
    const results = await ackMessages(host, queue, acks);
    for (const { id } of results.filter(({ ok }) => ok)) {
      pulls.delete(id);
      consumer?.settled(id, 'ack');
    }
    return results;
  }

  return async (method, args) => {
    const verb = method.replace(/For$/, '');
    // Only a `For` method has the second argument.
    const withIssue = (verb === method ? {} : { issue: issueArgument }) as {
      issue: z.ZodType<IssueArgument | undefined>;
    };
    const find = (given: { name: string; issue?: IssueArgument }): Promise<Queue> =>
      access.byName(given.name, given.issue);

    switch (verb) {
      case 'push': {
        const given = parseArguments({ name, ...withIssue, ...pushArguments }, args);
        const { payload, priority, options } = given;
        return (await push(await find(given), { payload, priority, ...options }))[0];
      }
      case 'pushBatch': {
        const given = parseArguments({ name, ...withIssue, messages: batchOf(newMessage) }, args);
        return shortenedTo(MAX_CALL_BYTES, await push(await find(given), given.messages));
      }
      case 'pull':
      case 'consume': {
        const given = parseArguments({ name, ...withIssue, count, options: takeOptions }, args);
        return take(await find(given), verb, given.count, given.options.waitSeconds);
      }
      case 'peek': {
        const given = parseArguments({ name, ...withIssue, count }, args);
        return take(await find(given), verb, given.count);
      }
      case 'ack':
        return settle(verb, parseArguments({ messageId, ...withIssue }, args));
      case 'ackBatch': {
        const given = parseArguments({ name, ...withIssue, ids: batchOf(messageId) }, args);
        return ackBatch(await find(given), given.ids);
      }
      case 'reject': {
        const given = parseArguments({ messageId, ...withIssue, reason }, args);
        return settle(verb, given, { reason: given.reason });
      }
      case 'requeue': {
        const given = parseArguments({ messageId, ...withIssue, options: requeueOptions }, args);
        return settle(verb, given, given.options);
      }
      case 'stats':
        return loadStats(host, await find(parseArguments({ name, ...withIssue }, args)));
      case 'size':
        return countMessages(host, await find(parseArguments({ name, ...withIssue }, args)));
      default:
        throw invalid('queue', `has no method ${method}`);
    }
  };
}
