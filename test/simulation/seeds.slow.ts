import { expect, test } from '@jest/globals';
import { derivedId } from '../../lib/platform/ids.ts';
import { runChecks, type CheckReport, timesApplied } from './checks/index.ts';
import { planOf } from './plan.ts';
import { runSimulation } from './run.ts';
import { traceOf } from './trace.ts';

const ALL_SEEDS = Array.from({ length: 1000 }, (_, index) => index + 1);

const PLANS = ALL_SEEDS.map(planOf);
const SEEDS = ALL_SEEDS.slice(0, 24);

const reports: CheckReport[] = [];

test.each(SEEDS)('keeps every promise under seed %i', async (seed) => {
  const run = await runSimulation(planOf(seed));
  reports.push(runChecks(run));
  expect(reports.at(-1)!.violations).toEqual([]);
});

test('applies every rule in at least one of those seeds', () => {
  expect(timesApplied(reports).filter(([, times]) => times === 0)).toEqual([]);
});

test('replays a run with frequent faults exactly', async () => {
  const plan = PLANS.find(({ faultRate }) => faultRate === 'frequent')!;
  const trace = async () =>
    derivedId(traceOf(await runSimulation(plan), { everyCall: true }).lines.join('\n'));
  expect(await trace()).toBe(await trace());
});
