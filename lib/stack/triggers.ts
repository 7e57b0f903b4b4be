import { Duration } from 'aws-cdk-lib';
import { FilterCriteria, StartingPosition } from 'aws-cdk-lib/aws-lambda';
import { queues, streamTrigger } from '../platform/aws/resources.ts';
import { accept } from './accept.ts';
import type { Parts } from './connect.ts';
import { allow } from './grant.ts';
import { eachNamed } from './naming.ts';

const POLL_QUEUE = ['sqs:ReceiveMessage', 'sqs:DeleteMessage', 'sqs:GetQueueAttributes'];
const POLL_STREAM = ['dynamodb:DescribeStream', 'dynamodb:GetShardIterator', 'dynamodb:GetRecords'];

export function triggerFromQueues(parts: Parts, cap?: number): void {
  eachNamed(queues, (id, name) => {
    const { worker, batchSize, maxConcurrency } = queues[name];
    const { lambda, role } = parts.functions[worker];
    const { queueArn } = parts.queues.byName[name];
    allow(role, POLL_QUEUE, [queueArn]);
    lambda.addEventSourceMapping(id, {
      eventSourceArn: queueArn,
      batchSize,
      maxConcurrency: cap ? Math.min(maxConcurrency ?? cap, cap) : maxConcurrency,
      reportBatchItemFailures: true,
    });
  });
}

export function triggerFromStream({ storage, queues, functions }: Parts): void {
  const { lambda, role } = functions.timer;
  const eventSourceArn = storage.tables.due.tableStreamArn as string;
  const destination = queues.deadLetters.timers.queueArn;
  allow(role, POLL_STREAM, [eventSourceArn]);
  allow(role, ['dynamodb:ListStreams'], ['*']);
  accept(role, 'IAM5[Resource::*]', 'The trigger needs ListStreams, which takes no resource.');
  allow(role, ['sqs:SendMessage'], [destination]);
  lambda.addEventSourceMapping('Stream', {
    eventSourceArn,
    startingPosition: StartingPosition.TRIM_HORIZON,
    batchSize: streamTrigger.batchSize,
    filters: streamTrigger.filters.map((pattern) => FilterCriteria.filter(pattern)),
    retryAttempts: streamTrigger.retryAttempts,
    maxRecordAge: Duration.minutes(5),
    onFailure: { bind: () => ({ destination }) },
  });
}
