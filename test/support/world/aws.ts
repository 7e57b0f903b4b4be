import { hash } from 'node:crypto';
import { type QueueName, type TableName, tables } from '../../../lib/platform/aws/resources.ts';
import { SECOND } from '../../../lib/platform/clock.ts';
import type { Log, Service } from '../../../lib/platform/host.ts';
import { derivedId } from '../../../lib/platform/ids.ts';
import { openStore } from '../../../lib/local/aws/dynalite-store.ts';
import { dynamoDbService } from '../../../lib/local/aws/dynamodb.ts';
import { type Invoke, lambdaService } from '../../../lib/local/aws/lambda.ts';
import { createScheduler } from '../../../lib/local/aws/scheduler.ts';
import { secretsService, type Vault } from '../../../lib/local/aws/secrets.ts';
import { createStream } from '../../../lib/local/aws/stream.ts';
import { fault, operationOf, unsupported, type WireService } from '../../../lib/local/aws/wire.ts';
import { queueNames, queueUrl, sqsName } from '../../../lib/local/aws/environment.ts';
import type { VirtualClock } from './clock.ts';
import type { Cargo } from './faults.ts';
import { createQueue } from './queue.ts';

export interface Surroundings {
  clock: VirtualClock;
  log: Log;
  vault: Vault;
  invoke: Invoke;
  /** How late each copy of something arrives. */
  carry(this: void, cargo: Cargo, body?: string): number[];
}

type Queues = Record<QueueName, ReturnType<typeof createQueue>>;

const MAX_DELAY_SECONDS = 900;
const MAX_MESSAGE_BYTES = 1024 * 1024;

function sqsService(queues: Queues, { carry }: Surroundings): WireService {
  return async (request) => {
    if (operationOf(request) !== 'SendMessage') return unsupported(operationOf(request));
    const { QueueUrl, MessageBody, MessageGroupId, DelaySeconds = 0 } = JSON.parse(request.body);
    if (!Number.isInteger(DelaySeconds) || DelaySeconds < 0 || DelaySeconds > MAX_DELAY_SECONDS)
      return fault(400, 'InvalidParameterValue', `DelaySeconds cannot be ${DelaySeconds}`);
    if (Buffer.byteLength(MessageBody) > MAX_MESSAGE_BYTES)
      return fault(400, 'InvalidParameterValue', 'The message is over 1 MiB');
    const queue = queueNames.find((name) => queueUrl(sqsName(name)) === QueueUrl) as QueueName;
    const [SequenceNumber] = carry('message', MessageBody).map((lateMs) =>
      queues[queue].send(MessageBody, DelaySeconds * SECOND + lateMs, MessageGroupId),
    );
    return { status: 200, body: { MD5OfMessageBody: hash('md5', MessageBody), SequenceNumber } };
  };
}

function schedulerService(queues: Queues, { clock, carry }: Surroundings): WireService {
  const { service, schedules } = createScheduler();
  return async (request) => {
    const reply = await service(request);
    if (reply.status !== 200) return reply;
    const name = request.path.split('/').at(-1) as string;
    const { at, queue, input } = schedules.get(name)!;
    for (const lateMs of carry('schedule')) queues[queue].send(input, at - clock.now() + lateMs);
    clock.after(at - clock.now(), () => schedules.delete(name));
    return reply;
  };
}

/** A global index leaves out an item until it has been carried there. */
function withStaleIndexes(service: WireService, { clock, carry }: Surroundings): WireService {
  const indexedAt = new Map<string, number>();
  const nameOf = (item: any) => `${item.pk.S} ${item.sk.S}`;
  const globalIndexes = Object.entries(tables).flatMap(([table, { indexes = {} }]) =>
    Object.keys(indexes)
      .filter((index) => indexes[index]?.partitionKey)
      .map((index) => ({ table: table as TableName, index })),
  );
  return async (request) => {
    const reply = await service(request);
    if (!globalIndexes.some(({ table }) => request.body.includes(`"TableName":"${table}"`)))
      return reply;
    const { Item, IndexName } = JSON.parse(request.body);
    if (Item) indexedAt.set(nameOf(Item), clock.now() + (carry('index')[0] ?? 0));
    const body = reply.body as { Items?: object[] };
    if (globalIndexes.some(({ index }) => index === IndexName))
      body.Items &&= body.Items.filter((item) => (indexedAt.get(nameOf(item)) ?? 0) <= clock.now());
    return reply;
  };
}

/** dynalite shuffles a batch with `Math.random`. This order is as arbitrary, but repeats. */
function withSteadyBatches(service: WireService): WireService {
  const placeOf = ({ pk, sk }: any) => derivedId(`${pk.S} ${sk?.S}`);
  return async (request) => {
    const reply = await service(request);
    for (const items of Object.values<object[]>((reply.body as any).Responses ?? {}))
      items.sort((a, b) => (placeOf(a) < placeOf(b) ? -1 : 1));
    return reply;
  };
}

/** The local runtime's stand-ins, with no sockets and on the virtual clock. */
export async function openAws(around: Surroundings, streamShards?: number) {
  const { clock, carry, vault } = around;
  const stream = createStream(around, streamShards);
  const store = await openStore(undefined, (...change) => {
    for (const lateMs of carry('record')) clock.after(lateMs, () => stream.onWrite(...change));
  });
  const queues = Object.fromEntries(
    queueNames.map((name) => [name, createQueue(name, clock)]),
  ) as Queues;
  const services: Record<Exclude<Service, 's3'>, WireService> = {
    dynamodb: withStaleIndexes(withSteadyBatches(dynamoDbService(store)), around),
    sqs: sqsService(queues, around),
    scheduler: schedulerService(queues, around),
    secretsmanager: secretsService(vault, clock),
    lambda: lambdaService(around.invoke, around.log),
  };
  return { services, stream, queues, blobs: new Map<string, Uint8Array>() };
}

export type Aws = Awaited<ReturnType<typeof openAws>>;
