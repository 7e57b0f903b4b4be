import { toAttributes } from '../../../lib/platform/aws/items.ts';
import {
  type FunctionName,
  functions,
  type TableName,
} from '../../../lib/platform/aws/resources.ts';
import { DAY, SECOND } from '../../../lib/platform/clock.ts';
import { byteLengthOf } from '../../../lib/platform/long-text.ts';
import { tableNames } from '../../../lib/local/aws/environment.ts';
import type { Call } from '../../support/world/faults.ts';
import { createWorld, type WorldOptions } from '../../support/world/world.ts';
import { sum } from '../harness/report.ts';
import { entryOf, indexesOf, itemBytes } from './item-size.ts';
import { type Charge, metered } from './meter.ts';
import { GB, PRICES } from './prices.ts';

/** The virtual clock stands still while code runs, so each call and invocation is given this much. */
export const CPU_MS_PER_STEP = 1;

/** A new on-demand table has four partitions. Each has a shard, which invokes `timer` by itself. */
const STREAM_SHARDS = 4;

/** Lambda gives one core for this much memory. */
const MB_PER_CORE = 1769;

const ITEM_OVERHEAD_BYTES = 100;
const LOG_LINE_OVERHEAD_BYTES = 200;
/** A status, a path and a request id, and what CloudWatch adds to each line. */
const ACCESS_LOG_BYTES = 34 + 26;
const API_REPLY_BYTES = 200;
const REQUEST_HEAD_BYTES = 500;

/** USD by line. */
export type Bill = Record<string, number>;

export const totalOf = (bill: Bill) => sum(Object.values(bill));

/** Byte-months: an item is kept until its `ttl`, and one without is counted for a month. */
export function storageOf(table: TableName, plain: any, now: number) {
  const item = JSON.parse(JSON.stringify(toAttributes(plain), base64Values));
  const months = plain.ttl ? (plain.ttl * SECOND - now) / (30 * DAY) : 1;
  const entries = indexesOf(table).flatMap((index) => entryOf(index, item) ?? []);
  return months * sum([item, ...entries].map((each) => itemBytes(each) + ITEM_OVERHEAD_BYTES));
}

function base64Values(this: any, key: string, value: unknown) {
  return key === 'B' ? Buffer.from(this.B).toString('base64') : value;
}

interface MeterOptions extends WorldOptions {
  /** How long each function takes to start. Without this, the bill has no line for cold starts. */
  coldStartMs?: Record<FunctionName, number>;
}

const gbMsOf = (name: FunctionName, ms: number) => (ms * functions[name].memoryMb) / 1024;

/** A world that keeps count of all that AWS would charge for. */
export async function meteredWorld({ coldStartMs, ...options }: MeterOptions = {}) {
  let calls: Pick<Call, 'function' | 'service'>[] = [];
  let charged: Charge[] = [];
  let sentBytes = 0;
  const world = await createWorld({
    streamShards: STREAM_SHARDS,
    ...options,
    onCall({ function: name, service, input }) {
      calls.push({ function: name, service });
      if (service === 'http') sentBytes += byteLengthOf(input.body ?? '') + REQUEST_HEAD_BYTES;
    },
  });
  const { services } = world.aws;
  services.dynamodb = metered(services.dynamodb, ({ items, ...charge }) => charged.push(charge));

  async function storedByteMonths() {
    let byteMonths = 0;
    for (const table of tableNames)
      for (const item of await world.items(table))
        byteMonths += storageOf(table, item, world.clock.now());
    return byteMonths;
  }

  /** What is used while `work` runs, and what that costs. */
  async function billFor(work: () => Promise<unknown>) {
    const storedBefore = await storedByteMonths();
    [calls, charged, sentBytes, world.invocations.length, world.logs.length] = [[], [], 0, 0, 0];
    await work();
    const charges = [...charged];
    const storedGb = Math.max(0, (await storedByteMonths()) - storedBefore) / GB;

    const { invocations, logs } = world;
    const callsTo = (service: string) => calls.filter((call) => call.service === service).length;
    const runsOf = (...names: string[]) =>
      invocations.filter((each) => names.includes(each.function)).length;
    const waitingGbMs = invocations.map((each) =>
      gbMsOf(each.function, (each.endedAt ?? each.at) - each.at),
    );
    const workingGbMs =
      ((calls.length + invocations.length) * CPU_MS_PER_STEP * MB_PER_CORE) / 1024;
    // The stack turns off Lambda's own lines for each invocation, which the idle scenario checks.
    const logBytes = sum(
      logs.map((entry) => JSON.stringify(entry).length + LOG_LINE_OVERHEAD_BYTES),
    );
    const requests = runsOf('ingest', 'admin');
    const writesTo = (...names: string[]) =>
      sum(charges.map(({ table, writes }) => (names.includes(table) ? writes : 0)));
    const used = {
      reads: sum(charges.map(({ reads }) => reads)),
      writes: writesTo(...tableNames),
      awsCalls: calls.length - callsTo('http'),
    };
    const bill: Bill = {
      'HTTP API': requests * PRICES.apiRequest,
      'Lambda invocations': invocations.length * PRICES.invocation,
      'Lambda time': ((sum(waitingGbMs) + workingGbMs) / SECOND) * PRICES.gbSecond,
      'Writes: events': writesTo('events') * PRICES.writeUnit,
      'Writes: due rows': writesTo('due') * PRICES.writeUnit,
      'Writes: log and its indexes': writesTo('logs') * PRICES.writeUnit,
      'Writes: lanes and the rest':
        (used.writes - writesTo('events', 'due', 'logs')) * PRICES.writeUnit,
      Reads: used.reads * PRICES.readUnit,
      // Each batch that a worker is handed was received, and is then deleted.
      SQS: (callsTo('sqs') + 2 * runsOf('deliver', 'batch', 'list')) * PRICES.sqsRequest,
      'Scheduler and Secrets Manager':
        callsTo('scheduler') * PRICES.schedule + callsTo('secretsmanager') * PRICES.secretCall,
      'Storage and its recovery': storedGb * (PRICES.tableGbMonth + PRICES.recoveryGbMonth),
      'CloudWatch logs': ((logBytes + requests * ACCESS_LOG_BYTES) / GB) * PRICES.logGb,
      'Data out': ((sentBytes + requests * API_REPLY_BYTES) / GB) * PRICES.dataOutGb,
    };
    const coldStarts = invocations.filter(({ isCold }) => isCold).map((each) => each.function);
    if (coldStartMs) {
      const startingGbMs = sum(coldStarts.map((name) => gbMsOf(name, coldStartMs[name])));
      bill['Cold starts'] = (startingGbMs / SECOND) * PRICES.gbSecond;
    }
    return { ...used, bill, charges, coldStarts: coldStarts.length };
  }

  return { ...world, billFor };
}
