import { afterEach, beforeEach, expect, test } from '@jest/globals';
import { queues } from '../../lib/platform/aws/resources.ts';
import { sendMessage } from '../../lib/platform/aws/sqs.ts';
import { pollQueue, succeeded } from '../../lib/local/aws/poller.ts';
import { sqsName } from '../../lib/local/aws/environment.ts';
import { startEmulators, type TestEmulators } from '../support/emulators.ts';
import { eventually } from '../support/eventually.ts';

let aws: TestEmulators;
let stop: AbortController;
let polling: Promise<void> | undefined;

beforeEach(async () => {
  [aws, stop] = [await startEmulators(), new AbortController()];
});
afterEach(async () => {
  stop.abort();
  await polling;
  await aws.stop();
});

function poll(queue, handler) {
  const source = aws.fauxqs.sourceOf(queue);
  polling = pollQueue({ queue, source, handler, log: aws.host.log }, stop.signal);
}

const queueNamed = (name) => aws.fauxqs.stores.sqsStore.getQueueByName(name)!;

function endVisibility(name) {
  for (const entry of queueNamed(name).inflightMessages.values()) entry.visibilityDeadline = 0;
}

test('no more batches run at once than the trigger allows', async () => {
  const { maxConcurrency, batchSize } = queues.bursts;
  for (let n = 0; n < (maxConcurrency + 3) * batchSize; n++)
    await sendMessage(aws.host, 'bursts', n, {});
  const gate = Promise.withResolvers<void>();
  let started = 0;
  poll('bursts', () => (started++, gate.promise));
  await eventually(() => expect(started).toBeGreaterThan(0));
  const atOnce = started;
  gate.resolve();
  await eventually(() => expect(started).toBe(maxConcurrency + 3));
  expect(atOnce).toBe(maxConcurrency);
});

test('only the message reported as failed comes again, until it is a dead letter', async () => {
  await sendMessage(aws.host, 'bursts', 'good', {});
  await sendMessage(aws.host, 'bursts', 'bad', {});
  const bodies: string[] = [];
  poll('bursts', async ({ Records }) => {
    bodies.push(...Records.map(({ body }) => JSON.parse(body)));
    const failed = Records.filter(({ body }) => body === '"bad"');
    return { batchItemFailures: failed.map(({ messageId }) => ({ itemIdentifier: messageId })) };
  });
  await eventually(() => {
    endVisibility('bursts');
    expect(queueNamed('bursts-dead').messages).toMatchObject([{ body: '"bad"' }]);
  });
  expect(bodies.sort()).toEqual(['bad', 'bad', 'bad', 'bad', 'bad', 'good']);
});

test('a FIFO group waits behind its message that failed', async () => {
  for (const n of ['1', '2', '3']) {
    await sendMessage(aws.host, 'pushes', Number(n), {
      MessageGroupId: 'g',
      MessageDeduplicationId: n,
    });
  }
  const bodies: string[] = [];
  poll('pushes', async ({ Records }) => {
    if (bodies.push(...Records.map(({ body }) => body)) === 2) throw new Error('failed');
  });
  await eventually(() => {
    endVisibility(sqsName('pushes'));
    expect(bodies).toEqual(['1', '2', '2', '3']);
  });
});

test('a failure that names no message of the batch fails all of it', () => {
  const records: any[] = [{ messageId: 'a' }, { messageId: 'b' }];
  expect(succeeded(records, { batchItemFailures: [{ itemIdentifier: 'c' }] })).toEqual([]);
});
