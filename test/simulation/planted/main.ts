// `npm run planted-bugs`: plants each bug alone in a copy of the code, and expects it to be caught.
import { execFile } from 'node:child_process';
import { cpSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { availableParallelism, tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command } from 'commander';
import { MINUTE } from '../../../lib/platform/clock.ts';
import { type Plan, planOf } from '../plan.ts';
import { type Bug, BUGS, withBug } from './bugs.ts';

const ROOT = join(import.meta.dirname, '../../..');
const SEEDS_FILE = join(import.meta.dirname, 'seeds.json');
const LAST_SEED = 100_000;
const JEST = ['node_modules/jest/bin/jest.js', '--runInBand'];

const options = new Command('npm run planted-bugs --')
  .option('--only <pattern>', 'plant only the bugs whose names match', '')
  .option('--seeds <count>', 'how many seeds to try for each', Number, 200)
  .option('--workers <count>', 'how many bugs to plant at once', Number, availableParallelism())
  .parse()
  .opts();

/** The seed that last caught each bug. */
const remembered: Record<string, number> = JSON.parse(readFileSync(SEEDS_FILE, 'utf8'));

const runNode = (copy: string, ...args: string[]) =>
  new Promise<{ stdout: string; stderr: string; hasFailed: boolean }>((resolve) => {
    const env = { ...process.env, NODE_COMPILE_CACHE: join(copy, '.cache') };
    const limits = { timeout: 30 * MINUTE, maxBuffer: Infinity };
    execFile(process.execPath, args, { cwd: copy, env, ...limits }, (error, stdout, stderr) =>
      resolve({ stdout, stderr, hasFailed: error !== null }),
    );
  });

function seedsFor(name: string, suits: (plan: Plan) => boolean) {
  const seeds = new Set(name in remembered ? [remembered[name]] : []);
  for (let seed = 1; seeds.size < options.seeds && seed <= LAST_SEED; seed++)
    if (suits(planOf(seed))) seeds.add(seed);
  return [...seeds];
}

/** The first of the seeds in which a check whose name matches fails. */
async function findSeed(copy: string, check: string, seeds: number[]) {
  const args = ['test/simulation/planted/find-seed.ts', check, ...seeds.map(String)];
  const { stdout, stderr, hasFailed } = await runNode(copy, ...args);
  if (hasFailed) throw new Error(`The seeds for ${check} could not be run: ${stderr}`);
  return Number(stdout) || undefined;
}

async function failsTest(copy: string, { test, named = '' }: { test: string; named?: string }) {
  const { stderr } = await runNode(copy, ...JEST, '--testMatch', `**/${test}`, '-t', named);
  // A file that fails to load proves nothing, so its other tests must still pass, or be skipped.
  return /Tests: +\d+ failed, \d+ (passed|skipped)/.test(stderr);
}

/** Says what fails in the copy, if anything does. */
async function findFailure(copy: string, { name, caughtBy }: Bug) {
  if ('test' in caughtBy) return (await failsTest(copy, caughtBy)) ? caughtBy.test : undefined;
  const seeds = seedsFor(name, caughtBy.suits);
  const seed = await findSeed(copy, caughtBy.check, seeds);
  if (!seed) return undefined;
  remembered[name] = seed;
  writeFileSync(SEEDS_FILE, `${JSON.stringify(remembered, undefined, 2)}\n`);
  return `${caughtBy.check} in seed ${seed} (try ${seeds.indexOf(seed) + 1})`;
}

/** What caught these bugs proves nothing unless it passes without them. */
async function requirePassing(copy: string, caught: Bug[]) {
  const tests = new Set(caught.flatMap(({ caughtBy }) => ('test' in caughtBy ? caughtBy : [])));
  for (const each of tests)
    if (await failsTest(copy, each)) throw new Error(`${each.test} fails even without a bug`);
  const seeds = caught.flatMap(({ name, caughtBy }) =>
    'test' in caughtBy ? [] : remembered[name],
  );
  const failing = await findSeed(copy, '\\w+', [...new Set(seeds)]);
  if (failing) throw new Error(`Seed ${failing} fails even without a bug`);
}

/** Takes bugs from a list that all workers share, and plants them in a copy of its own. */
async function plantEach(bugs: Bug[]) {
  const copy = mkdtempSync(join(tmpdir(), 'hookwell-planted-'));
  try {
    for (const path of ['lib', 'lambdas', 'test', 'package.json', 'jest.config.js'])
      cpSync(join(ROOT, path), join(copy, path), { recursive: true });
    symlinkSync(join(ROOT, 'node_modules'), join(copy, 'node_modules'));
    const caught: Bug[] = [];
    for (let bug = bugs.shift(); bug; bug = bugs.shift()) {
      const path = join(copy, 'lib', bug.file);
      const source = readFileSync(path, 'utf8');
      writeFileSync(path, withBug(source, bug));
      const catcher = await findFailure(copy, bug);
      writeFileSync(path, source);
      console.log(catcher ? `Caught: ${bug.name}, by ${catcher}` : `MISSED: ${bug.name}`);
      if (catcher) caught.push(bug);
      else process.exitCode = 1;
    }
    await requirePassing(copy, caught);
  } catch (error) {
    console.error(error);
    process.exitCode = 1;
  } finally {
    rmSync(copy, { recursive: true });
  }
}

const chosen = BUGS.filter(({ name }) => new RegExp(options.only, 'i').test(name));
await Promise.all(Array.from({ length: options.workers }, () => plantEach(chosen)));
