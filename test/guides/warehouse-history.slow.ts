// Runs the guide's history queries over a year of edits. The answers are worked out from the edits
// as they are made, and not from anything that Hookwell sends.
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from '@jest/globals';
import { parse } from 'yaml';
import { startJira } from '../../lib/local/jira/server.ts';
import { DAY, HOUR, isoTime, systemClock } from '../../lib/platform/clock.ts';
import { eventually } from '../support/eventually.ts';
import { temporaryFolder } from '../support/process.ts';
import { startService } from '../support/service.ts';
import { createRandom } from '../support/world/random.ts';
import { blockUnder, query } from './warehouse.ts';

/** It must be over, whenever the test runs, so the guide's dates are moved back to it. */
const YEAR = { from: Date.UTC(2023, 0, 1), until: Date.UTC(2024, 0, 1) };
const QUARTER_STARTS_AT = Date.UTC(2023, 9, 1);
const STATUSES = ['To Do', 'In Progress', 'In Review', 'Done'];
const FIRST = { summary: 'New', status: 'To Do', priority: 'Medium', assignee: null };

/** An issue's states, oldest first, each with the time from which it held. */
type States = (Record<keyof typeof FIRST, string | null> & { at: number })[];

const statusChanges = (states: States) =>
  states.filter(({ status }, n) => status !== states[n - 1]?.status);

function median(values: number[]) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** Times differ by a webhook's lag, and by a second where Jira's history has no milliseconds. */
const aboutDays = (ms: number) => expect.closeTo(ms / DAY, 3);

describe.each([
  ['cloud', { historyIdsMatch: true, timestampLagMs: 50, createHasChangelog: true }],
  ['cloud', { historyIdsMatch: false, historyLagMs: 3, bulkTimes: 'seconds' }],
  ['datacenter', { historyIdsMatch: false, timestampLagMs: 50, historyIdsAscend: false }],
] as const)('on %s with %j', (deployment, behaviour) => {
  test("the guide's queries count each change once, whether it came live, by a load or both", async () => {
    await using started = new AsyncDisposableStack();
    let now = YEAR.from;
    const clock = { ...systemClock, now: () => now };
    const jira = started.adopt(await startJira({ clock, deployment, behaviour }), (each) =>
      each.stop(),
    );
    const folder = started.adopt(temporaryFolder(), (path) => rmSync(path, { recursive: true }));
    const settings = { debounceSeconds: 0 };
    const service = started.adopt(await startService({ folder, settings }), (each) => each.stop());
    const { api } = service;

    const random = createRandom('a year');
    const issues = new Map<string, States>();
    const webhooks: any[] = [];
    function create() {
      const event = jira.create({ ...FIRST, project: issues.size % 2 ? 'OPS' : 'ABC' });
      issues.set(event.issueId, [{ ...FIRST, at: now }]);
      webhooks.push(event);
    }
    function edit(id: string, fields: object) {
      const states = issues.get(id)!;
      webhooks.push(jira.edit(id, fields));
      states.push({ ...states.at(-1)!, ...fields, at: now });
    }
    /** The first issue gets a third of the edits, so that Cloud's search cuts its history short. */
    function workUntil(end: number) {
      while ((now += random.between(2, 30) * HOUR) < end) {
        if (issues.size === 0 || random.between(0, 12) < 1) create();
        const ids = [...issues.keys()];
        const id = random.pick([ids[0], random.pick(ids), random.pick(ids.slice(-8))]);
        now += HOUR;
        edit(id, {
          status: random.pick([...STATUSES, 'Done']),
          ...random.pick([
            { summary: `Summary of ${isoTime(now)}` },
            { priority: random.pick(['Low', 'High']) },
            { assignee: random.pick(['Tester', 'Developer', null]) },
          ]),
        });
      }
    }

    workUntil(YEAR.until - 20 * DAY);
    create();
    await api('PUT', '/api/jira', jira.connection);
    const { Warehouse } = parse(blockUnder('2. Add the webhook', 'yaml')).webhooks;
    const batch = { size: 1000, waitSeconds: 0 };
    const definition = { ...Warehouse, name: 'Warehouse', batch };
    const path = `/api/webhooks/${(await api('POST', '/api/webhooks', definition)).body.id}`;
    const loaded = (delivered: number) =>
      eventually(async () =>
        expect((await api('GET', `${path}/backfill`)).body).toMatchObject({
          status: 'done',
          include: ['history'],
          delivered,
        }),
      );
    await loaded(jira.matching(Warehouse.jql).length);
    // The other project's issues come as repairs, and must bring their history too.
    await api('PATCH', path, { jql: 'project in (ABC, OPS)' });
    await eventually(async () =>
      expect((await api('GET', `${path}/verify`)).body).toMatchObject({
        status: 'done',
        missing: jira.matching('project = OPS').length,
        unrepaired: 0,
      }),
    );

    /** The last weeks' edits come live. They include a rule that flips a status within a second. */
    async function workLiveUntil(end: number) {
      webhooks.length = 0;
      workUntil(end);
      for (const status of ['In Review', 'To Do', 'In Review', 'To Do', 'In Progress']) {
        now += 100;
        edit([...issues.keys()].at(-1)!, { status });
      }
      for (const { body, identifier } of webhooks) await service.postEvent(body, { identifier });
    }
    await workLiveUntil(YEAR.until - 10 * DAY);
    await api('POST', `${path}/backfill`, { jql: Warehouse.jql });
    await loaded(jira.matching(Warehouse.jql).length);
    await workLiveUntil(YEAR.until - 2 * DAY);

    const views = readFileSync('docs/examples/warehouse-history.sql', 'utf8').replace(
      's3://',
      `${join(folder, 'destinations/s3')}/`,
    );
    const ask = (heading: string, edited = (sql: string) => sql) =>
      query(
        views +
          edited(
            blockUnder(heading, 'sql').replaceAll('2026-', '2023-').replaceAll('2027-', '2024-'),
          ),
      );
    const keyOf = (id: string) => jira.issue(id)!.key!;

    const inStatus = [...issues].flatMap(([id, states]) => {
      const periods = statusChanges(states).map(({ status, at }, n, all) => ({
        status,
        ms: (all[n + 1]?.at ?? YEAR.until) - at,
      }));
      return [...Map.groupBy(periods, ({ status }) => status)].map(([status, visits]) => ({
        key: keyOf(id),
        status,
        visits: String(visits.length),
        days: aboutDays(visits.reduce((sum, { ms }) => sum + ms, 0)),
      }));
    });
    const atYearEnd = (sql: string) => sql.replace('now()', `TIMESTAMPTZ '${isoTime(YEAR.until)}'`);
    await eventually(async () => {
      const rows = await ask('Time in each status', atYearEnd);
      expect(new Set(rows)).toEqual(new Set(inStatus));
    });

    const cycles = [...issues].flatMap(([id, states]) => {
      const changes = statusChanges(states);
      const [first, last] = [
        changes.find(({ status }) => status === 'In Progress'),
        changes.at(-1)!,
      ];
      const counts = first && last.status === 'Done' && last.at >= QUARTER_STARTS_AT;
      return counts ? { project: keyOf(id).slice(0, 3), ms: last.at - first.at } : [];
    });
    expect(await ask('Cycle time by project')).toEqual(
      ['ABC', 'OPS'].map((project) => {
        const times = cycles.flatMap((cycle) => (cycle.project === project ? cycle.ms : []));
        return { project, issues: String(times.length), median_days: aboutDays(median(times)) };
      }),
    );

    for (const date of ['2023-02-01', '2023-07-01', '2023-12-15', '2023-12-25']) {
      const ofAll = (sql: string) =>
        sql.replace('2023-07-01', date).replace("key = 'ABC-1' AND", '');
      const expected = [...issues].flatMap(([id, states]) => {
        const state = states.findLast(({ at }) => at <= Date.parse(date));
        return state
          ? Object.keys(FIRST).map((field) => ({ key: keyOf(id), field, value: state[field] }))
          : [];
      });
      expect(new Set(await ask('An issue as it was on a date', ofAll))).toEqual(new Set(expected));
    }
    expect(await ask('An issue as it was on a date')).toHaveLength(4);
    const usedBulk = jira.calls.some((call) => call.path.endsWith('/changelog/bulkfetch'));
    expect(usedBulk).toBe(deployment === 'cloud');
  });
});
