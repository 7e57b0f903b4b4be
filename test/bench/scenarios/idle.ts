import assert from 'node:assert/strict';
import { MINUTE } from '../../../lib/platform/clock.ts';
import { meteredWorld, totalOf } from '../billing/bill.ts';
import { MONTH_MINUTES } from '../billing/prices.ts';
import { reportMonth, standingCharges } from '../billing/standing.ts';
import { report, sum } from '../harness/report.ts';

const WATCHED_MINUTES = 120;
const JIRA_REPLY_MS = 200;
const RECEIVER_REPLY_MS = 100;

export async function run() {
  const world = await meteredWorld();
  await world.webhook();
  const { bill } = await world.billFor(() => world.advance(WATCHED_MINUTES * MINUTE));
  const sweepUsd = (totalOf(bill) / WATCHED_MINUTES) * MONTH_MINUTES;

  // The schedule finds ten issues each minute, and sends them.
  world.jira.populate(10);
  Object.assign(world.jira.behaviour, { latencyMs: JIRA_REPLY_MS });
  await world.connectJira();
  const schedule = { jql: 'project = ABC', schedule: { cron: '0 * * * * ?' } };
  const hook = await world.webhook(schedule, () => ({ afterMs: RECEIVER_REPLY_MS }));
  const scheduled = await world.billFor(() => world.advance(WATCHED_MINUTES * MINUTE));
  assert(hook.accepted.length >= WATCHED_MINUTES - 1);
  const scheduleUsd = (...names: string[]) =>
    (sum(names.map((name) => scheduled.bill[name] - bill[name])) / WATCHED_MINUTES) * MONTH_MINUTES;
  const otherLines = Object.keys(bill).filter((name) => name !== 'Lambda time');

  const total = reportMonth('Idle cost of a month, in USD', [
    ...standingCharges(),
    ['The sweep, each minute', sweepUsd],
    ['A schedule, each minute: Lambda time', scheduleUsd('Lambda time')],
    ['A schedule, each minute: the rest', scheduleUsd(...otherLines)],
  ]);
  const figure = { unit: 'USD', basis: 'modelled', atMost: 3 } as const;
  report({
    name: "Idle month with a schedule each minute, with AWS's standing free allowances",
    samples: [total.withAllowances],
    ...figure,
  });
  report({ name: '↳ in an account that has used them up', samples: [total.full], ...figure });
}
