// A company's month. Each part of it is counted on the real handlers for a while, and then scaled.
// docs/maintainers/cost-model.md states the assumptions, which are the constants here.
import assert from 'node:assert/strict';
import { DAY, HOUR, MINUTE, SECOND, sleepUntil } from '../../../lib/platform/clock.ts';
import { BUILT_IN, PEOPLE } from '../../../lib/local/jira/model.ts';
import { sentence } from '../../../lib/local/jira/prose.ts';
import { createRandom, type Random } from '../../support/world/random.ts';
import { type Bill, meteredWorld, storageOf, totalOf } from '../billing/bill.ts';
import { measureColdStarts } from '../billing/cold-starts.ts';
import { GB, MONTH_MINUTES, PRICES } from '../billing/prices.ts';
import { reportMonth, standingCharges } from '../billing/standing.ts';
import { connect, ON } from '../harness/catch-up.ts';
import { standardIssue } from '../harness/load.ts';
import { addRow, report, sized, sum } from '../harness/report.ts';

type World = Awaited<ReturnType<typeof meteredWorld>>;

const MONTH_MS = MONTH_MINUTES * MINUTE;
const EVENTS = 1_000_000;
const OFFICE_MS = 21 * 8 * HOUR;
const ISSUES = 50_000;
const PROJECTS = Array.from({ length: 10 }, (_, index) => `TEAM${index}`);
const RECEIVER_REPLY_MS = 100;

/** A visit is one person's changes to one issue. Its number of events is any of these. */
const EVENTS_IN_A_VISIT = [1, 1, 1, 2, 2, 3, 4, 6];
const GAP_MS = [2 * SECOND, 40 * SECOND] as const;

/** AWS does not say how long it keeps an instance, so these are assumptions. */
const INSTANCE_LIMITS = { idleMs: 5 * MINUTE, ageMs: 2 * HOUR };

const SAMPLE = { events: sized(3000, 100), issues: sized(2000, 100) };

/** Catch-up lists an issue for two hours after its last change, and that is part of the change's cost. */
const SAMPLE_MS = 3 * HOUR;

const webhooksOf = (project: string) =>
  [
    { events: ['issue', 'comment'] },
    { events: ['comment'], preset: 'slack' },
    { jql: 'issuetype = Bug AND priority in (Highest, High)', preset: 'slack' },
    { jql: 'status = Done', on: 'enter', preset: 'teams' },
    { jql: 'labels = customer AND status != Done' },
  ].map(({ jql, ...rest }) => ({
    ...rest,
    jql: `project = ${project}${jql ? ` AND ${jql}` : ''}`,
  }));

const MIRRORS = [
  { mirror: true },
  { mirror: true, jql: `project in (${PROJECTS.slice(0, 2).join(', ')})` },
];

/** Five are daily, four hourly, and one runs every 15 minutes. None of the daily ones falls in a later sample. */
const SCHEDULES = [...Array(5).fill('0 0 8'), ...Array(4).fill('0 0 *'), '0 0/15 *'].map(
  (time, index) => ({
    schedule: { cron: `${time} * * ?` },
    jql: `project = ${PROJECTS[index]} AND labels = digest`,
  }),
);

/** Each project has ten issues for its schedule. */
const newIssue = (random: Random, index: number) => ({
  ...standardIssue(index),
  project: PROJECTS[index % PROJECTS.length],
  issuetype: random.pick(['Task', 'Story', 'Bug']),
  status: random.pick(BUILT_IN.status),
  priority: random.pick(BUILT_IN.priority),
  labels: [...(random.chance(0.2) ? ['customer'] : []), ...(index < 100 ? ['digest'] : [])],
});

/** A fifth of the events are comments, a fifth transitions, a fifth assignments, and the rest other edits. */
function changeIssue({ jira }: World, random: Random, id: string) {
  const text = (words: number) => sentence(random.bytes(4).toString('hex'), words);
  const { status, assignee } = jira.issue(id)!.fields as any;
  const otherThan = (present: string, all: string[]) =>
    random.pick(all.filter((each) => each !== present));
  const retitle = () => jira.edit(id, { summary: text(6) });
  return random.pick([
    () => jira.comment(id, text(30)),
    () => jira.edit(id, { status: otherThan(status.name, BUILT_IN.status) }),
    () => jira.edit(id, { assignee: otherThan(assignee.displayName, PEOPLE) }),
    retitle,
    retitle,
  ])();
}

/** Visits begin at random times, at the office's average rate. */
async function workInOffice(world: World, random: Random, ids: string[]) {
  const spanMs = (SAMPLE.events / EVENTS) * OFFICE_MS;
  const edits: { at: number; id: string }[] = [];
  while (edits.length < SAMPLE.events) {
    const id = random.pick(ids);
    let at = world.clock.now() + random.between(0, spanMs);
    for (let left = random.pick(EVENTS_IN_A_VISIT); left > 0; left--) {
      edits.push({ at, id });
      at += random.spread(...GAP_MS);
    }
  }
  const posts = edits.slice(0, SAMPLE.events).map(async ({ at, id }) => {
    await sleepUntil(world.clock, at);
    assert.equal((await world.post(changeIssue(world, random, id))).status, 200);
  });
  await world.clock.until(Promise.all(posts));
}

/** The bill for `ms`, at the start of which `work` is done. */
const billOver = (world: World, ms: number, work?: () => Promise<unknown>) =>
  world.billFor(async () => {
    const endsAt = world.clock.now() + ms;
    await work?.();
    await world.advance(endsAt - world.clock.now());
  });

/** What `work` adds to the same time without it. Whole hours have as many fires, passes and sweeps. */
async function billAdded(world: World, ms: number, work: () => Promise<unknown>): Promise<Bill> {
  const { bill } = await billOver(world, ms, work);
  const idle = await billOver(world, ms);
  return Object.fromEntries(
    Object.entries(bill).map(([line, usd]) => [line, usd - idle.bill[line]]),
  );
}

async function addWebhooks(world: World, definitions: object[]) {
  const hooks: Awaited<ReturnType<World['webhook']>>[] = [];
  for (const definition of definitions)
    hooks.push(await world.webhook(definition, () => ({ afterMs: RECEIVER_REPLY_MS, body: 'OK' })));
  return hooks;
}

const countAccepted = (hooks: { accepted: unknown[] }[]) =>
  sum(hooks.map(({ accepted }) => accepted.length));

export async function run() {
  const coldStartMs = await measureColdStarts();
  const world = await meteredWorld({ coldStartMs, instanceLimits: INSTANCE_LIMITS });
  const random = createRandom('company');
  const ids = world.jira.populate(SAMPLE.issues, (index) => newIssue(random, index));
  await connect(world, ON);
  const hooks = await addWebhooks(world, PROJECTS.flatMap(webhooksOf));
  await world.advance(SAMPLE_MS);

  /** Each part's bill, and how many times as much the month has. */
  const parts: [name: string, bill: Bill, times: number][] = [];
  const idle = await billOver(world, 6 * HOUR);
  parts.push(['The sweep, and catch-up with nothing to find', idle.bill, MONTH_MS / (6 * HOUR)]);

  const schedules = await addWebhooks(world, SCHEDULES);
  const day = await billOver(world, DAY);
  assert.equal(countAccepted(schedules), 5 + 4 * 24 + 96);
  const fires = Object.entries(day.bill).map(([line, usd]) => [line, usd - 4 * idle.bill[line]]);
  parts.push(['Ten schedules', Object.fromEntries(fires), MONTH_MS / DAY]);

  const mirrors = await addWebhooks(world, MIRRORS);
  await world.advance(HOUR);
  assert.equal(countAccepted(mirrors), SAMPLE.issues * 1.2);
  const verifyPaths = mirrors.map(({ id }) => `/api/webhooks/${id}/verify`);
  const verification = await billAdded(world, HOUR, async () => {
    for (const path of verifyPaths) await world.ok('POST', path);
  });
  for (const path of verifyPaths) assert((await world.ok('GET', path)).clean);
  const issueScale = ISSUES / SAMPLE.issues;
  parts.push(["The mirrors' daily verifications", verification, (issueScale * MONTH_MS) / DAY]);
  const laneBytes = (await world.items('lanes'))
    .filter(({ ttl }) => !ttl)
    .map((lane) => storageOf('lanes', lane, world.clock.now()));
  const laneUsd = (sum(laneBytes) / GB) * (PRICES.tableGbMonth + PRICES.recoveryGbMonth);
  parts.push(["The mirrors' records", { 'Storage and its recovery': laneUsd }, issueScale]);

  const receivers = [...hooks, ...mirrors];
  const acceptedBefore = countAccepted(receivers);
  const events = await billAdded(world, SAMPLE_MS, () => workInOffice(world, random, ids));
  assert.equal((await world.ok('GET', '/api/jira')).catchUp.recovered, 0);
  for (const { id } of receivers)
    assert.equal((await world.ok('GET', `/api/webhooks/${id}`)).backlog, 0);
  const eventScale = EVENTS / SAMPLE.events;
  parts.push(['A million events, with their deliveries and catch-up', events, eventScale]);

  const total = reportMonth("A company's month, in USD", [
    ...parts.map(([name, bill, times]): [string, number] => [name, totalOf(bill) * times]),
    ...standingCharges(),
  ]);
  for (const line of Object.keys(events)) {
    const usd = sum(parts.map(([, bill, times]) => (bill[line] ?? 0) * times));
    addRow("A company's month by what is used, in USD", { Line: line, USD: usd.toFixed(2) });
  }
  const name = "A company's month, with no free allowance";
  report({ name, unit: 'USD', samples: [total.full], basis: 'modelled' });
  const deliveries = (countAccepted(receivers) - acceptedBefore) * eventScale;
  report({ name: '↳ deliveries of events', samples: [deliveries], basis: 'modelled' });
  const samples = Object.values(coldStartMs);
  report({ name: "↳ a function's cold start", unit: 'ms', samples, basis: 'measured' });
}
