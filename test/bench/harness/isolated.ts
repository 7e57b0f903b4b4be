import { once } from 'node:events';
import { type FunctionName, functions } from '../../../lib/platform/aws/resources.ts';
import type { Host } from '../../../lib/platform/host.ts';
import { startService } from '../../support/service.ts';
import { scratchFolder, startChild } from './children.ts';
import { printTrouble } from './log.ts';
import { ratios, report } from './report.ts';
import { okOf } from './sides.ts';

/** Where the emulators listen, and what they ask of a caller. */
async function addressOf(host: Host) {
  const authorizations = {};
  let endpoint;
  for (const service of ['dynamodb', 'sqs', 's3', 'scheduler', 'secretsmanager'] as const) {
    const options: any = host.clientOptions?.(service);
    authorizations[service] = (await options.signer.sign({})).headers.authorization;
    endpoint = options.endpoint;
  }
  return { endpoint, authorizations };
}

const memoryOf = (name: FunctionName, maxMemoryMb = Infinity) =>
  Math.min(functions[name].memoryMb, maxMemoryMb);

async function startFunction(name: FunctionName, host: Host, memoryMb: number) {
  // The heap has the limits that Lambda gives it.
  const execArgv = [
    `--max-old-space-size=${Math.floor(memoryMb * 0.9)}`,
    `--max-semi-space-size=${Math.floor(memoryMb * 0.05)}`,
  ];
  const input = { name, env: host.env, ...(await addressOf(host)) };
  const running = await startChild<object>('function', input, { execArgv });
  async function exchange(event?: unknown) {
    running.child.send({ event });
    const [{ result, error }] = await once(running.child, 'message');
    if (error) throw new Error(error);
    return result;
  }
  let last: Promise<unknown> = Promise.resolve();
  function ask(event?: unknown) {
    const reply = last.then(() => exchange(event));
    last = reply.catch(() => {});
    return reply;
  }
  return { ...running, ask };
}

/** The service, with one instance of each of `names`: a process that takes one event at a time. */
export async function startIsolated(names: FunctionName[], settings: object, maxMemoryMb?: number) {
  const started = new Map<FunctionName, Awaited<ReturnType<typeof startFunction>>>();
  const service = await startService({
    settings,
    folder: scratchFolder(),
    onLog: printTrouble,
    wrapHandler: (handler, name) => (event) => started.get(name)?.ask(event) ?? handler(event),
  });
  async function restartFunctions() {
    for (const name of names) {
      const old = started.get(name);
      started.set(name, await startFunction(name, service.host, memoryOf(name, maxMemoryMb)));
      // It answers only once it has ended the work that it was given.
      await old?.ask();
      await old?.[Symbol.asyncDispose]();
    }
  }
  await restartFunctions();
  return {
    ...service,
    ok: okOf(service),
    restartFunctions,
    /** Peak resident megabytes, in the order of `names`. */
    peaks: (): Promise<number[]> =>
      Promise.all([...started.values()].map(async ({ ask }) => (await ask()).peakMb)),
    /** The processor time that a function has used since it started. */
    processorMsOf: async (name: FunctionName): Promise<number> =>
      (await started.get(name)!.ask()).processorMs,
    async [Symbol.asyncDispose]() {
      await service.stop();
      for (const each of started.values()) await each[Symbol.asyncDispose]();
    },
  };
}

/** What one size of a job took. */
export interface Usage {
  issues: number;
  ms: number;
  peaks: number[];
}

/** What counts as flat: a heap that is given longer also grows a little before it is collected. */
export const FLAT = 1.25;

export function reportGrowth(
  job: string,
  names: FunctionName[],
  [small, large]: Usage[],
  memoryGrowth: number,
  maxMemoryMb?: number,
) {
  const [few, many] = [small, large].map(({ issues }) => issues.toLocaleString('en-US'));
  const measured = (name: string, value: number, unit: string, atMost?: number) =>
    report({ name, unit, samples: [value], basis: 'measured', atMost });
  measured(`${job}, ${many} issues`, large.ms / 1000, 's');
  measured(`↳ time against ${few}`, large.ms / small.ms, '×', 11);
  const growths = ratios(large.peaks, small.peaks);
  for (const [index, name] of names.entries()) {
    measured(`↳ peak memory of \`${name}\``, large.peaks[index], 'MB', memoryOf(name, maxMemoryMb));
    measured(`↳ the same against ${few}`, growths[index], '×', memoryGrowth);
  }
}
