import { expect, test } from '@jest/globals';
import { derivedId } from '../../lib/platform/ids.ts';
import { runChecks, type CheckReport, timesApplied } from './checks/index.ts';
import { FILTERS, type Plan, planOf } from './plan.ts';
import { runSimulation } from './run.ts';
import { traceOf } from './trace.ts';

const ALL_SEEDS = Array.from({ length: 1000 }, (_, index) => index + 1);

/** Some rules apply only under plans that the first seeds may lack. */
const RARE_PLANS: ((plan: Plan) => unknown)[] = [
  ({ faultRate, hooks }) =>
    faultRate === 'none' &&
    hooks.some(
      ({ receiverKind, definition }) =>
        receiverKind === 'hangs' && definition.timeoutSeconds === 60,
    ),
  ({ faultRate, hooks }) => faultRate === 'none' && hooks[0].name === 'mirror',
  ({ faultRate, hooks, edits }) =>
    faultRate === 'none' && hooks[0].name === 'guarded' && edits > 24,
  ({ settings, hooks, poisonShare }) =>
    settings.retrySeconds.length === 1 && poisonShare && hooks[0].poisonStatus === 400,
  ({ outage, issues, poisonShare }) =>
    [400, 401, 403, 404, 500].includes(outage?.answer.status as number) &&
    issues === 1 &&
    !poisonShare,
  ({ outage, issues, poisonShare }) => outage && issues > 2 && !poisonShare,
  ({ outage, issues, poisonShare }) => outage && issues > 2 && poisonShare,
  ({ hooks, faults }) => hooks[0].definition.on && faults.includes('crash'),
  ({ hooks, faultRate, settings }) =>
    hooks[0].definition.on && faultRate === 'none' && settings.debounceSeconds > 2,
  ({ hooks: [{ definition }], issues }) =>
    definition.reconcileSeconds && definition.jql === FILTERS.either && issues > 7,
  ({ faultRate, admin, hooks, restricts }) =>
    faultRate === 'none' &&
    !restricts &&
    admin.length === 0 &&
    hooks[0].name === 'plain' &&
    hooks[0].receiverKind === 'healthy',
  ({ admin, faults, forcesRaces }) =>
    admin.join() === 'delete' && (forcesRaces || faults.includes('delay')),
];

const PLANS = ALL_SEEDS.map(planOf);
const RARE_SEEDS = RARE_PLANS.flatMap((isRare) => PLANS.filter(isRare).slice(0, 2)).map(
  ({ seed }) => seed,
);
const SEEDS = [...new Set([...ALL_SEEDS.slice(0, 24), ...RARE_SEEDS])];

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
