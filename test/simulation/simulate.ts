// `npm run simulate`. Each worker is a thread that runs this same file.
import { availableParallelism } from 'node:os';
import { isMainThread, parentPort, Worker } from 'node:worker_threads';
import { Command, InvalidArgumentError } from 'commander';
import '../support/offline.ts';
import { runChecks, type CheckReport, timesApplied } from './checks/index.ts';
import { countPairs, planOf } from './plan.ts';
import { runSimulation } from './run.ts';
import { traceOf } from './trace.ts';

/** A run of this many seeds fails unless every purpose has met every trouble. */
const SEEDS_FOR_EVERY_PAIR = 500;

interface Result extends CheckReport {
  seed: number;
  calls: number;
  faults: number;
  requests: number;
}

async function resultOf(seed: number): Promise<Result> {
  const run = await runSimulation(planOf(seed));
  const requests = run.runs.flatMap(({ hooks }) => hooks.flatMap(({ posted }) => posted)).length;
  const calls = run.world.calls.length;
  return { seed, ...runChecks(run), calls, faults: run.awsFaults.length, requests };
}

async function replay(seed: number, everyCall: boolean) {
  const run = await runSimulation(planOf(seed));
  const { lines, readable } = traceOf(run, { everyCall });
  const violations = runChecks(run).violations.map(readable);
  console.log([JSON.stringify(run.plan), ...lines, '', ...violations].join('\n'));
  console.log(`Seed ${seed} ${violations.length > 0 ? 'failed' : 'passed'}.`);
  return violations.length === 0;
}

async function runMany(from: number, count: number, workers: number, showCounts: boolean) {
  const results: Result[] = [];
  const failed = () => results.filter(({ violations }) => violations.length > 0).length;
  let next = from;
  function report(result: Result) {
    results.push(result);
    for (const [, [first]] of Map.groupBy(result.violations, (text) => text.split(':')[0]))
      console.log(`Seed ${result.seed}: ${first}`);
    if (results.length % 50 === 0) console.log(`${results.length} of ${count}, ${failed()} failed`);
  }
  const work = () =>
    new Promise((resolve, reject) => {
      const worker = new Worker(import.meta.filename, {
        resourceLimits: { maxYoungGenerationSizeMb: 96 },
      });
      const assign = () =>
        next < from + count ? worker.postMessage(next++) : resolve(worker.terminate());
      worker.on('error', reject).on('message', (result: Result) => {
        report(result);
        assign();
      });
      assign();
    });
  await Promise.all(Array.from({ length: workers }, work));

  const pairs = countPairs(results.map(({ seed }) => planOf(seed)));
  const undrawn = count < SEEDS_FOR_EVERY_PAIR ? [] : pairs.filter(([, times]) => times === 0);
  for (const [pair] of undrawn) console.log(`Never drawn: ${pair}`);
  const counts = [...pairs, ...timesApplied(results)];
  if (showCounts) for (const [rule, times] of counts) console.log(`${times}\t${rule}`);
  const total = (key: 'calls' | 'faults' | 'requests') =>
    `${results.reduce((sum, result) => sum + result[key], 0)} ${key}`;
  console.log(
    `${count - failed()} of ${count} seeds passed, with ${total('calls')}, ${total('faults')} ` +
      `and ${total('requests')} to receivers.`,
  );
  if (failed() > 0) console.log('Replay one with: npm run simulate -- --seed N');
  return failed() === 0 && undrawn.length === 0;
}

function wholeNumber(text: string) {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError('Give a whole number from 1.');
  return Number(text);
}

if (isMainThread) {
  const { seed, calls, from, seeds, workers, counts } = new Command('npm run simulate --')
    .option('--seed <number>', 'replay one seed, with its trace', wholeNumber)
    .option('--calls', 'with --seed, show every call that a function makes', false)
    .option('--seeds <count>', 'how many seeds to run', wholeNumber, 1000)
    .option('--from <number>', 'the first of them', wholeNumber, 1)
    .option('--workers <count>', 'threads', wholeNumber, availableParallelism())
    .option('--counts', 'show how often each pair was drawn, and each rule applied', false)
    .parse()
    .opts();
  const passed = await (seed ? replay(seed, calls) : runMany(from, seeds, workers, counts));
  process.exitCode = passed ? 0 : 1;
} else {
  parentPort!.on('message', (seed: number) => {
    void resultOf(seed)
      .catch((error) => ({
        seed,
        violations: [error.stack],
        applied: {},
        calls: 0,
        faults: 0,
        requests: 0,
      }))
      .then((result) => parentPort!.postMessage(result));
  });
}
