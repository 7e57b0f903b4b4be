import { hash } from 'node:crypto';
import type { SQSBatchResponse, SQSEvent, SQSRecord } from 'aws-lambda';
import { type QueueName, queues } from '../../platform/aws/resources.ts';
import type { Log } from '../../platform/host.ts';
import { ACCOUNT, queueArn, REGION } from './environment.ts';

export interface Received {
  messageId: string;
  receiptHandle: string;
  body: string;
  sentTimestamp: number;
  approximateReceiveCount: number;
  approximateFirstReceiveTimestamp?: number;
  messageGroupId?: string;
  messageDeduplicationId?: string;
  sequenceNumber?: string;
}

/** A queue to poll. As on AWS, the queue itself handles visibility, FIFO order and dead letters. */
export interface MessageSource {
  /** Receives the messages that are visible now, and makes them invisible. */
  receive(count: number): Received[];
  /** Resolves when there may be more to receive, or when `stopped`. */
  wait(stopped: AbortSignal): Promise<void>;
  delete(receiptHandle: string): void;
}

export const sqsRecord = (queue: QueueName, message: Received): SQSRecord => ({
  messageId: message.messageId,
  receiptHandle: message.receiptHandle,
  body: message.body,
  attributes: {
    ApproximateReceiveCount: String(message.approximateReceiveCount),
    ApproximateFirstReceiveTimestamp: String(message.approximateFirstReceiveTimestamp),
    SentTimestamp: String(message.sentTimestamp),
    SenderId: ACCOUNT,
    ...(queues[queue].fifo && {
      SequenceNumber: message.sequenceNumber,
      MessageGroupId: message.messageGroupId,
      MessageDeduplicationId: message.messageDeduplicationId,
    }),
  },
  messageAttributes: {},
  md5OfBody: hash('md5', message.body),
  eventSource: 'aws:sqs',
  eventSourceARN: queueArn(queue),
  awsRegion: REGION,
});

/**
 * The records that succeeded. If a failure names an unknown message, Lambda fails the whole batch.
 */
export function succeeded(records: SQSRecord[], reply: unknown): SQSRecord[] {
  const failures = (reply as Partial<SQSBatchResponse> | undefined)?.batchItemFailures ?? [];
  const failed = new Set(failures.map((failure) => failure.itemIdentifier));
  const rest = records.filter((record) => !failed.has(record.messageId));
  return rest.length + failed.size === records.length ? rest : [];
}

export interface Trigger {
  queue: QueueName;
  source: MessageSource;
  handler: (event: SQSEvent) => Promise<unknown>;
  log: Log;
}

/** Emulates Lambda's SQS trigger. Resolves after `stopped`, once its last batches have ended. */
export async function pollQueue(
  { queue, source, handler, log }: Trigger,
  stopped: AbortSignal,
): Promise<void> {
  const { batchSize, maxConcurrency = Infinity } = queues[queue];
  const running = new Set<Promise<unknown>>();
  let onBatchEnd = (): void => {};

  async function work(Records: SQSRecord[]): Promise<void> {
    try {
      const reply = await handler({ Records });
      for (const record of succeeded(Records, reply)) source.delete(record.receiptHandle);
    } catch (error) {
      log.error('A batch of messages failed, and will be received again', { queue, error });
    }
  }

  while (!stopped.aborted) {
    if (running.size >= maxConcurrency) {
      await new Promise<void>((resolve) => (onBatchEnd = resolve));
      continue;
    }
    const records = source.receive(batchSize).map((message) => sqsRecord(queue, message));
    if (records.length === 0) {
      await source.wait(stopped);
      continue;
    }
    const batch = work(records).finally(() => {
      running.delete(batch);
      onBatchEnd();
    });
    running.add(batch);
  }
  await Promise.all(running);
}
