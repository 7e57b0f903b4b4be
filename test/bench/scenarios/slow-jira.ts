// Long reads from a Jira that takes a second for each call, beside a plain sequential pager.
import { createJira } from '../../../lib/local/jira/jira.ts';
import { SECOND, systemClock } from '../../../lib/platform/clock.ts';
import { senderTo } from '../harness/load.ts';
import { DEPLOYMENTS, startReading, timePager, WINDOW_MS } from '../harness/reading.ts';
import { percentile, report, sized } from '../harness/report.ts';
import { startSink, until } from '../harness/sink.ts';

const [FEW, MANY] = [sized(5000, 200), sized(50_000, 500)];
const LIVE_EVERY_MS = 250;

type Reading = Awaited<ReturnType<typeof startReading>>;

/** A backfill, with how late each live event was that another webhook was sent meanwhile. */
async function backfillBesideLiveEvents(reading: Reading) {
  const { service } = reading;
  const sentAt = new Map<string, number>();
  const lateness: number[] = [];
  await using sink = await startSink((body, at) => {
    lateness.push((at - sentAt.get(JSON.parse(String(body)).issue.id)! - WINDOW_MS) / SECOND);
  });
  const live = { name: 'live', url: sink.url, events: ['issue'], jql: 'project = OPS' };
  await service.ok('POST', '/api/webhooks', live);
  const jira = createJira({ clock: systemClock, idsAfter: 1_000_000 });
  const sender = senderTo(service);
  const usage = await reading.backfill({}, async (isOver) => {
    while (!isOver()) {
      const event = jira.create({ project: 'OPS' });
      sentAt.set(event.issueId, Date.now());
      await Promise.all([sender.send(event), systemClock.sleep(LIVE_EVERY_MS)]);
    }
  });
  await until(() => lateness.length === sentAt.size, 'every live event');
  return { ...usage, lateness };
}

/** What each job took on each deployment. Only verifications, which mostly wait, run side by side. */
async function runJobs(issues: number) {
  await using started = new AsyncDisposableStack();
  const readings: Reading[] = [];
  const backfill: Awaited<ReturnType<typeof backfillBesideLiveEvents>>[] = [];
  const list: Awaited<ReturnType<Reading['list']>>[] = [];
  for (const [deployment] of DEPLOYMENTS) {
    const reading = started.use(await startReading({ deployment, issues }));
    readings.push(reading);
    backfill.push(await backfillBesideLiveEvents(reading));
    list.push(await reading.list());
  }
  return { backfill, list, verify: await Promise.all(readings.map((each) => each.verify())) };
}

const measured = (name: string, value: number, unit: string, atMost?: number) =>
  report({ name, unit, samples: [value], basis: 'measured', atMost });

export async function run() {
  const paging = Promise.all(
    DEPLOYMENTS.map(([deployment]) => timePager({ deployment, issues: MANY })),
  );
  const [small, large, pagerMs] = [await runJobs(FEW), await runJobs(MANY), await paging];
  const [few, many] = [FEW, MANY].map((issues) => issues.toLocaleString('en-US'));
  for (const [index, [, title]] of DEPLOYMENTS.entries()) {
    measured(`${title}: the pager, on ${many} issues`, pagerMs[index] / SECOND, 's');
    for (const [job, name, share] of [
      ['backfill', 'backfill in batches of 100', 1 / 4],
      ['verify', 'verification', 1 / 5],
      ['list', 'scheduled list', 1 / 5],
    ] as const) {
      const { ms, peaks, calls, mostAtOnce } = large[job][index];
      measured(`${title}: ${name}`, ms / SECOND, 's');
      measured("↳ against the pager's time", ms / pagerMs[index], '×', share);
      report({ name: '↳ calls', samples: [calls], basis: 'counted' });
      report({ name: '↳ most at once', samples: [mostAtOnce], basis: 'counted', atMost: 8 });
      for (const [nth, worker] of (job === 'list' ? ['batch', 'list'] : ['batch']).entries()) {
        measured(`↳ peak memory of \`${worker}\``, peaks[nth], 'MB');
        measured(`↳ the same against ${few}`, peaks[nth] / small[job][index].peaks[nth], '×', 1.2);
      }
    }
    const { lateness, busyMs } = large.backfill[index];
    measured(`${title}: processor time of the backfill's function`, busyMs.batch / SECOND, 's');
    measured('↳ of the emulators and the receivers', busyMs.emulators / SECOND, 's');
    measured(
      `${title}: p99 lateness of live events beside the backfill`,
      percentile(lateness, 0.99),
      's',
      1,
    );
  }
}
