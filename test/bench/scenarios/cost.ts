import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { MINUTE } from '../../../lib/platform/clock.ts';
import type { JiraEvent } from '../../../lib/local/jira/jira.ts';
import { type Bill, meteredWorld, totalOf } from '../billing/bill.ts';
import {
  atRate,
  editOf,
  rejectingFilter,
  standardIssue,
  takingFilter,
  turnsOf,
} from '../harness/load.ts';
import { addRow, median, repeated, REPEATS, report, sized, sum } from '../harness/report.ts';

const REPLY_MS = 100;

interface Load {
  name: string;
  perSecond: number;
  issues: number;
  edits: number;
  together: number;
  /** Gives the body to post in place of the stand-in's. */
  recast?: (event: JiraEvent) => object;
  /** Added to the webhook's definition. */
  fields?: object;
  /** How many more webhooks there are, whose filters reject every event. */
  bystanders?: number;
  settings?: object;
  atMost?: number;
}

/** An issue's edits are 2.5 s apart. */
const BUSY = { perSecond: 100, together: 250 };

/** One issue at a time, with its edits 20 s apart, so no timer or read of the config is shared. */
const TRICKLE = { perSecond: 1 / 20, together: 1 };

const STANDARD = { ...BUSY, issues: sized(500, 50), edits: 4, atMost: 6 };

const IN_BATCHES = '4 edits, in batches of 100';
const ONE_OF_200 = '4 edits, 1 of 200 webhooks';

/** The real bodies that hold an issue, and take 7 to 11 KB without indentation. */
function realBodies(folder: string) {
  const files = readdirSync(join(folder, 'jira-payloads')).filter((name) => name.endsWith('.json'));
  return files
    .map((name) => JSON.parse(readFileSync(join(folder, 'jira-payloads', name), 'utf8')))
    .filter((body) => body.issue && Math.abs(JSON.stringify(body).length - 9000) <= 2000);
}

/** Each issue takes one real body, whose id, times and changelog are then the edit's. */
const recastAs =
  (bodies: any[]) =>
  ({ body: { timestamp, webhookEvent, issue, changelog }, issueId }: JiraEvent) => {
    const { comment, ...real } = bodies[Number(issueId) % bodies.length];
    const { id, key, fields } = issue as any;
    const { summary, updated } = fields;
    return {
      ...real,
      timestamp,
      webhookEvent,
      issue: { ...real.issue, id, key, fields: { ...real.issue.fields, summary, updated } },
      changelog,
    };
  };

async function costOf(load: Load, seed: number) {
  const { perSecond, issues, edits, together, recast, fields, bystanders = 0, settings } = load;
  const world = await meteredWorld({ seed, settings });
  const hook = await world.webhook(fields, () => ({ afterMs: REPLY_MS, body: 'OK' }));
  for (let index = 1; index <= bystanders; index++)
    await world.webhook({ jql: rejectingFilter(index) });
  const ids = world.jira.populate(issues, standardIssue);
  const sizes: number[] = [];
  const startedAt = world.clock.now();
  const loaded = await world.billFor(async () => {
    const sending = atRate(world.clock, perSecond, turnsOf({ ids, edits, together }), (turn) => {
      const event = editOf(world.jira, turn.id, turn.round);
      const body = recast?.(event) ?? event.body;
      sizes.push(JSON.stringify(body).length);
      return world.postEvent(body);
    });
    await world.clock.until(sending);
    await world.advance(MINUTE);
  });
  assert.equal(hook.accepted.flatMap(({ body }) => body.deliveries ?? body).length, issues);

  // The sweep runs with or without events, and is counted in the idle cost.
  const spanMs = world.clock.now() - startedAt;
  const idle = await world.billFor(() => world.advance(spanMs));
  const perEvent = (withLoad: number, without: number) =>
    Math.max(0, withLoad - without) / sizes.length;
  const lines = Object.entries(loaded.bill);
  return {
    bill: Object.fromEntries(
      lines.map(([line, usd]) => [line, perEvent(usd, idle.bill[line]) * 1e6]),
    ) as Bill,
    reads: perEvent(loaded.reads, idle.reads),
    writes: perEvent(loaded.writes, idle.writes),
    awsCalls: perEvent(loaded.awsCalls, idle.awsCalls),
    sentBytes: sum(sizes) / sizes.length,
    storedBytes: median((await world.items('events')).flatMap(({ z }) => z?.length ?? [])),
  };
}

export async function run() {
  const folder = process.env.HOOKWELL_REFERENCE_DATA;
  const loads: Load[] = [
    { name: '4 edits, 100 a second', ...STANDARD },
    { name: '1 edit, 100 a second', ...BUSY, issues: sized(1000, 100), edits: 1, atMost: 8 },
    {
      name: IN_BATCHES,
      ...STANDARD,
      atMost: undefined,
      fields: { batch: { size: 100 } },
    },
    { name: '4 edits, trickle', ...TRICKLE, issues: sized(50, 10), edits: 4 },
    { name: '1 edit, trickle', ...TRICKLE, issues: sized(100, 10), edits: 1 },
    {
      name: ONE_OF_200,
      ...STANDARD,
      atMost: undefined,
      fields: { jql: takingFilter(0) },
      bystanders: 199,
    },
  ];
  const real = folder ? realBodies(folder) : [];
  const forAWeek = { ...STANDARD, atMost: undefined, settings: { retentionDays: 7 } };
  loads.push({ name: '4 edits, kept 7 days', ...forAWeek });
  if (folder) {
    loads.push(
      { name: '4 edits, real bodies', ...STANDARD, recast: recastAs(real) },
      { name: '4 edits, real bodies, kept 7 days', ...forAWeek, recast: recastAs(real) },
    );
  }

  const bills = new Map<string, Bill>();
  for (const [index, load] of loads.entries()) {
    const runs = await repeated(index === 0 ? REPEATS : 1, (seed) => costOf(load, seed));
    const totals = runs.map(({ bill }) => totalOf(bill));
    bills.set(load.name, runs[totals.indexOf(median(totals))].bill);
    const name = `Cost of a million events: ${load.name}`;
    report({ name, unit: 'USD', samples: totals, basis: 'modelled', atMost: load.atMost });
    const count = (name: string, key: Exclude<keyof (typeof runs)[0], 'bill'>, unit?: string) =>
      report({ name: `↳ ${name}`, unit, samples: runs.map((each) => each[key]), basis: 'counted' });
    if (index === 0 || load.recast) {
      count('body as sent', 'sentBytes', 'B');
      count('body as stored, median', 'storedBytes', 'B');
    }
    if (index === 0) {
      count('write units an event', 'writes');
      count('read units an event', 'reads');
      count('AWS calls an event', 'awsCalls');
    }
  }

  for (const [name, atMost] of [
    [IN_BATCHES, 1],
    [ONE_OF_200, 1.2],
  ] as const) {
    const samples = [totalOf(bills.get(name)!) / totalOf(bills.get(loads[0].name)!)];
    report({
      name: `Against the standard load: ${name}`,
      unit: '×',
      samples,
      basis: 'modelled',
      atMost,
    });
  }

  for (const line of [...Object.keys(bills.get(loads[0].name)!), 'Total']) {
    const cells = [...bills].map(([name, bill]) => [
      name,
      (bill[line] ?? totalOf(bill)).toFixed(2),
    ]);
    addRow('Cost of a million events, in USD', { Line: line, ...Object.fromEntries(cells) });
  }
}
