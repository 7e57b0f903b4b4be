import { crc32 } from 'node:zlib';
import { isDeepStrictEqual } from 'node:util';
import type { DynamoDBRecord, StreamRecord } from 'aws-lambda';
import type { Attributes } from '../../platform/aws/items.ts';
import { streamTrigger, type TableName } from '../../platform/aws/resources.ts';
import { SECOND } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import { isObject, own } from '../../platform/json.ts';
import { arnOf, REGION } from './environment.ts';
import { keyNamesOf, type OnWrite } from './dynalite-store.ts';

/** Lambda polls a shard four times a second. */
const POLL_MS = 250;
const ATTEMPTS = 1 + streamTrigger.retryAttempts;

/**
 * The part of Lambda's filter patterns that `resources.ts` uses. A list matches any of its values.
 */
function matchesPattern(pattern: unknown, value: unknown): boolean {
  if (!isObject(pattern)) return (pattern as unknown[]).includes(value);
  return Object.entries(pattern).every(([key, part]) => matchesPattern(part, own(value, key)));
}

interface Change {
  table: TableName;
  before?: Attributes;
  after?: Attributes;
}

function streamRecord(
  { table, before, after }: Change,
  sequence: number,
  at: number,
): DynamoDBRecord {
  const writeName = before ? 'MODIFY' : 'INSERT';
  const item = after ?? before ?? {};
  const dynamodb = {
    ApproximateCreationDateTime: Math.floor(at / SECOND),
    Keys: Object.fromEntries(keyNamesOf(table).map((name) => [name, item[name]])),
    ...(after && { NewImage: after }),
    SequenceNumber: String(sequence).padStart(21, '0'),
    SizeBytes: JSON.stringify(item).length,
    StreamViewType: 'NEW_IMAGE',
  };
  return {
    eventID: sequence.toString(16).padStart(32, '0'),
    eventName: after ? writeName : 'REMOVE',
    eventVersion: '1.1',
    eventSource: 'aws:dynamodb',
    eventSourceARN: arnOf('dynamodb', `table/${table}/stream/local`),
    awsRegion: REGION,
    dynamodb: dynamodb as StreamRecord,
  };
}

export interface Stream {
  onWrite: OnWrite;
  /** Hands each shard's batches to `handler`, one at a time and in order, until `stopped`. */
  poll(
    handler: (event: { Records: DynamoDBRecord[] }) => Promise<unknown>,
    stopped: AbortSignal,
  ): Promise<void>;
}

/** One shard, which keeps only the records that pass the trigger's filters. */
function createShard({ clock, log }: Pick<Host, 'clock' | 'log'>): Stream {
  const waiting: DynamoDBRecord[] = [];
  let sequence = 0;
  let wake = (): void => {};
  return {
    onWrite(table, before, after) {
      const record = streamRecord({ table, before, after }, ++sequence, clock.now());
      if (!streamTrigger.filters.some((pattern) => matchesPattern(pattern, record))) return;
      // A write that changes nothing makes no record.
      if (isDeepStrictEqual(structuredClone(before), structuredClone(after))) return;
      waiting.push(record);
      wake();
    },

    async poll(handler, stopped) {
      stopped.addEventListener('abort', () => wake());
      let failures = 0;
      while (!stopped.aborted) {
        if (waiting.length === 0) {
          await new Promise<void>((resolve) => (wake = resolve));
          continue;
        }
        const polledAt = clock.now();
        const Records = waiting.slice(0, streamTrigger.batchSize);
        failures = await handler({ Records }).then(
          () => 0,
          (error: unknown) => {
            log.error('A batch of Stream records failed', { error });
            return (failures + 1) % ATTEMPTS;
          },
        );
        // If a batch is dropped, the sweep finds its rows later.
        if (failures === 0) waiting.splice(0, Records.length);
        await clock.sleep(Math.max(0, polledAt + POLL_MS * 2 ** failures - clock.now()), stopped);
      }
    },
  };
}

/** The due table's Stream. Items with one partition key go to one shard. */
export function createStream(host: Pick<Host, 'clock' | 'log'>, shardCount = 1): Stream {
  const shards = Array.from({ length: shardCount }, () => createShard(host));
  return {
    onWrite(table, before, after) {
      const partition = JSON.stringify((after ?? before)?.pk ?? '');
      shards[crc32(partition) % shardCount]?.onWrite(table, before, after);
    },
    async poll(handler, stopped) {
      await Promise.all(shards.map((shard) => shard.poll(handler, stopped)));
    },
  };
}
