// What catch-up adds to the bill of a site that loses nothing.
import assert from 'node:assert/strict';
import { HOUR, MINUTE } from '../../../lib/platform/clock.ts';
import { meteredWorld, totalOf } from '../billing/bill.ts';
import { MONTH_MINUTES } from '../billing/prices.ts';
import { connect, OFF, ON, POLLING, SETTLE_MS } from '../harness/catch-up.ts';
import { atRate, editOf, standardIssue, turnsOf } from '../harness/load.ts';
import { report, sized } from '../harness/report.ts';

const RECEIVER_REPLY_MS = 100;

interface Load {
  issues: number;
  edits: number;
  perSecond: number;
  together: number;
}

/** USD for a million events, of which none is lost, above what the same time costs when idle. */
async function costOfEvents({ issues, edits, perSecond, together }: Load, settings: object) {
  const world = await meteredWorld();
  const ids = world.jira.populate(issues, standardIssue);
  const hook = await world.webhook({}, () => ({ afterMs: RECEIVER_REPLY_MS }));
  await connect(world, settings);
  const startedAt = world.clock.now();
  const loaded = await world.billFor(async () => {
    const post = ({ id, round }) => world.post(editOf(world.jira, id, round));
    await world.clock.until(
      atRate(world.clock, perSecond, turnsOf({ ids, edits, together }), post),
    );
    // A whole number of hours has as many passes and sweeps as the idle time that follows.
    const spanMs = world.clock.now() - startedAt;
    await world.advance(Math.ceil((spanMs + SETTLE_MS) / HOUR) * HOUR - spanMs);
  });
  assert.equal(hook.accepted.length, issues);
  assert(hook.accepted.every(({ body }) => !body.hookwell.recovered));
  const spanMs = world.clock.now() - startedAt;
  const idle = await world.billFor(() => world.advance(spanMs));
  return ((totalOf(loaded.bill) - totalOf(idle.bill)) / (issues * edits)) * 1e6;
}

async function costOfIdleMonth(settings: object) {
  const world = await meteredWorld();
  world.jira.populate(10);
  await world.webhook({ events: ['issue', 'comment', 'worklog'] });
  await connect(world, settings);
  const minutes = 120;
  const { bill } = await world.billFor(() => world.advance(minutes * MINUTE));
  return (totalOf(bill) / minutes) * MONTH_MINUTES;
}

export async function run() {
  const modelled = (name: string, value: number, atMost?: number) =>
    report({ name, unit: 'USD', samples: [value], basis: 'modelled', atMost });

  const busy = { perSecond: 100, together: 250 };
  const loads: [string, Load, mostInAll?: number][] = [
    [
      'Catch-up adds to a million events, if none is lost',
      { ...busy, issues: sized(500, 50), edits: 4 },
    ],
    ['↳ with 1 edit an issue', { ...busy, issues: sized(1000, 100), edits: 1 }],
    ['↳ at a trickle', { perSecond: 1 / 20, together: 1, issues: sized(200, 10), edits: 4 }, 7.5],
  ];
  for (const [name, load, mostInAll] of loads) {
    const withCatchUp = await costOfEvents(load, ON);
    modelled(name, withCatchUp - (await costOfEvents(load, OFF)), 0.5);
    modelled('↳ those events in all, with catch-up', withCatchUp, mostInAll);
  }

  const without = await costOfIdleMonth(OFF);
  modelled('Catch-up adds to an idle month', (await costOfIdleMonth(ON)) - without, 0.25);
  modelled('↳ polling every 15 seconds', (await costOfIdleMonth(POLLING)) - without);
}
