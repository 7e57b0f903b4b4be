// npm run bench -- [--quick] [NAME...]
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { availableParallelism, cpus, loadavg, totalmem } from 'node:os';
import { parseArgs } from 'node:util';
import { markdown, type Row } from './harness/tables.ts';

/** In the order of the table. Each is `scenarios/<name>.ts`. */
const SCENARIOS = [
  'company',
  'cost',
  'idle',
  'outage',
  'hot-issue',
  'jira-calls',
  'catch-up-calls',
  'catch-up-cost',
  'polling',
  'recovery',
  'batched-recovery',
  'ingest',
  'bundle',
  'lateness',
  'flush',
  'schedules',
  'bulk-edit',
  'backfill',
  'verify',
  'slow-jira',
  'load-counts',
  'queues',
  'markup',
  'overview',
  'log-page',
  'explain',
  'features',
];

/** A scenario that hangs is ended, with all that it started. */
const TIME_LIMIT_MS = 30 * 60_000;

const { values, positionals } = parseArgs({
  options: { quick: { type: 'boolean' } },
  allowPositionals: true,
  strict: false,
});
const unknown = [
  ...positionals.filter((name) => !SCENARIOS.includes(name)),
  ...Object.keys(values).flatMap((name) => (name === 'quick' ? [] : `--${name}`)),
];
if (unknown.length > 0) {
  console.error(`Unknown: ${unknown.join(', ')}. Give --quick, or any of: ${SCENARIOS.join(', ')}`);
  process.exit(2);
}

const rows: Row[] = [];
const secondsSince = (at: number) => Math.round((performance.now() - at) / 1000);

/** Each has a process of its own, so that none inherits another's heap or compiled code. */
async function run(name: string) {
  const startedAt = performance.now();
  const child = fork(
    new URL('harness/scenario.ts', import.meta.url),
    [name, ...(values.quick ? ['--quick'] : [])],
    { stdio: ['ignore', 2, 2, 'ipc'], timeout: TIME_LIMIT_MS },
  );
  child.on('message', (row: Row) => rows.push(row));
  const [code] = await once(child, 'close');
  console.error(`${name}: ${code === 0 ? 'done' : 'FAILED'} in ${secondsSince(startedAt)} s`);
  if (code !== 0) process.exitCode = 1;
}

const [startedAt, loadBefore] = [performance.now(), loadavg()[0]];
for (const name of positionals.length > 0 ? positionals : SCENARIOS) await run(name);

const machine = `${availableParallelism()} cores (${cpus()[0]?.model}, ${process.arch})`;
console.log(
  `${values.quick ? 'A smoke run on small inputs, whose figures prove nothing. ' : ''}` +
    `${machine}, ${Math.round(totalmem() / 2 ** 30)} GB, Node ${process.versions.node}. ` +
    `The run took ${secondsSince(startedAt)} s, and the load average before it was ${loadBefore.toFixed(1)}.\n`,
);
console.log(await markdown(rows));
for (const { miss } of rows) if (miss) console.error(`Missed its target: ${miss}`);
