import { randomUUID } from 'node:crypto';
import { afterEach, beforeEach, expect, test } from '@jest/globals';
import { type LogEntry, writeLog } from '../../lib/delivery/log/row.ts';
import { requireEndpoint } from '../../lib/features/plugins.ts';
import { inPartition, table } from '../../lib/platform/aws/table.ts';
import { eachOf } from '../../lib/platform/batches.ts';
import { DAY, HOUR, MINUTE, SECOND, systemClock } from '../../lib/platform/clock.ts';
import { tallyInBackground, tallyLog } from '../../lib/admin/overview/tally.ts';
import { periodStarts, seriesOf, sumOf } from '../../lib/admin/overview/totals.ts';
import { rename } from '../support/bodies.ts';
import { eventually } from '../support/eventually.ts';
import { startReceiver } from '../support/receiver.ts';
import { type Service, startService } from '../support/service.ts';

let service: Service, target, receiver;

beforeEach(async () => {
  [service, receiver] = await Promise.all([startService(), startReceiver({ status: 503 })]);
  const webhook = { name: 'Sync', url: receiver.url, events: ['*'], immediate: true };
  target = await requireEndpoint(
    service.host,
    (await service.api('POST', '/api/webhooks', webhook)).body.id,
  );
});
afterEach(() => Promise.all([service.stop(), receiver.stop()]));

const hostAt = (now: () => number) => ({ ...service.host, clock: { ...systemClock, now } });
const log = (at: number, entry: Partial<LogEntry> = {}) =>
  writeLog(
    hostAt(() => at),
    target,
    {
      status: 'success',
      code: 'delivered',
      eventType: 'custom:x',
      elementId: '1',
      deliveryId: randomUUID(),
      ...entry,
    },
  );
const overview = async (query = '') => (await service.api('GET', `/api/overview${query}`)).body;

async function deliveredBy(now: () => number) {
  const { tally, complete } = await tallyLog(hostAt(now));
  return { complete, success: sumOf(seriesOf(tally, '30d', now())).success };
}

test('counts each attempt in its period, and as saved only what a success merged', async () => {
  const now = Date.now();
  await log(now, { eventCount: 5, durationMs: 30 });
  await log(now, { status: 'failed', eventCount: 5, durationMs: 900 });
  await log(now - 10 * MINUTE, { status: 'failed', final: true });
  await log(now - 3 * HOUR, { status: 'skipped', eventCount: 2 });
  await log(now - 10 * DAY, { eventCount: 0, durationMs: 10 });

  const { range, totals, periods, periodSeconds } = await overview();
  expect({ range, periodSeconds, length: periods.length }).toEqual({
    range: '1h',
    periodSeconds: 60,
    length: 60,
  });
  expect(totals).toEqual({
    success: 1,
    failed: 2,
    abandoned: 1,
    skipped: 0,
    saved: 4,
    durationMs: 30,
  });
  expect(periods.filter(({ failed }) => failed).map(({ at }) => Date.parse(at))).toEqual(
    [now - 10 * MINUTE, now].map((at) => at - (at % MINUTE)),
  );
  expect((await overview('?range=7d')).totals).toMatchObject({ success: 1, skipped: 1 });
  expect((await overview('?range=30d')).totals).toMatchObject({ success: 2, saved: 4 });
  expect(await overview('?range=year')).toMatchObject({ status: 400, field: 'range' });
});

test('counts a row once, whoever asks and when, and though it is written late', async () => {
  const start = Date.now() - (Date.now() % MINUTE);
  for (let n = 0; n < 12; n++) {
    const now = start + n * 20 * SECOND;
    await log(now);
    await log(now - 25 * SECOND);
    const answers = await Promise.all([deliveredBy(() => now), deliveredBy(() => now)]);
    expect(answers).toEqual(Array(2).fill({ complete: true, success: 2 * (n + 1) }));
  }
});

test('does not read finished periods again', async () => {
  const now = Date.now();
  await log(now - HOUR);
  await deliveredBy(() => now);
  await log(now - HOUR);
  expect(await deliveredBy(() => now + 5 * MINUTE)).toEqual({ complete: true, success: 1 });
});

test('a long log is counted over several calls, each bounded in time', async () => {
  let now = Date.now();
  const times = Array.from({ length: 1100 }, (_, n) => now - HOUR - (n % 7));
  await eachOf(times, 20, (at) => log(at));
  const slowly = () => (now += 2 * SECOND);
  expect(await deliveredBy(slowly)).toEqual({ complete: false, success: 1000 });
  expect(await deliveredBy(slowly)).toEqual({ complete: true, success: 1100 });
});

test('the background tally moves finished days to their own items, and counts each row once', async () => {
  const midnight = Date.now() - (Date.now() % DAY) + DAY;
  const items = () => table<any>(service.host, 'config').all(inPartition('overview'));
  await tallyInBackground(hostAt(() => midnight));
  expect(await items()).toEqual([]);

  let now = midnight;
  for (let n = 1; n <= 6; n++) {
    await log(now);
    now += 12 * HOUR + MINUTE;
    await Promise.all([tallyInBackground(hostAt(() => now)), tallyInBackground(hostAt(() => now))]);
    expect(await deliveredBy(() => now)).toEqual({ complete: true, success: n });
  }
  const stored = (await items()).map(({ json }) => JSON.parse(json));
  expect(stored.map((each) => Object.keys(each.hours ?? each).length)).toEqual([2, 2, 2, 0]);
});

test('keeps the hourly totals that version 0.1.0 stored', async () => {
  const now = Date.now();
  const hours = { [now - (now % HOUR) - 3 * DAY]: [7, 0, 0, 0, 0, 70] };
  const json = JSON.stringify({ tenSeconds: {}, minutes: {}, hours, watermark: now - DAY });
  await table<any>(service.host, 'config').put({ pk: 'overview', sk: 'totals', json });
  await log(now - HOUR);
  for (const at of [now, now + DAY]) expect((await deliveredBy(() => at)).success).toBe(8);
});

test("splits days at midnight in the caller's time zone", async () => {
  const inNepal = 5.75 * HOUR;
  const midnight = Date.now() - (Date.now() % DAY) - 2 * DAY - inNepal;
  for (const at of [midnight - 1, midnight, midnight + DAY - 1]) await log(at);
  const { periods } = await overview('?range=30d&timeZone=Asia/Kathmandu');
  expect(
    periods.filter(({ success }) => success).map(({ at, success }) => [Date.parse(at), success]),
  ).toEqual([
    [midnight - DAY, 1],
    [midnight, 2],
  ]);
  expect(await overview('?timeZone=Mars')).toMatchObject({ status: 400, field: 'timeZone' });
});

test.each([
  ['America/New_York', '2026-03-20'],
  ['America/New_York', '2026-11-10'],
  ['America/Santiago', '2026-04-20'],
  ['America/Santiago', '2026-09-20'],
])('gives each day one period when the clocks of %s change before %s', (timeZone, date) => {
  const dayOf = (at: number) => new Date(at).toLocaleDateString('en-CA', { timeZone });
  const starts = periodStarts('30d', Date.parse(`${date}T18:00Z`), timeZone);
  expect(new Set(starts.map(dayOf)).size).toBe(30);
  expect(starts.filter((at) => dayOf(at) === dayOf(at - 1))).toEqual([]);
});

test('lists what needs attention, errors first', async () => {
  expect(await overview()).toMatchObject({ range: '24h', attention: [] });
  await service.api('POST', '/api/queues', { name: 'tasks' });
  const { id } = (await service.api('POST', '/api/queues/tasks/push', { payload: 1 })).body;
  await service.api('POST', '/api/queues/tasks/pull');
  await service.api('POST', `/api/messages/${id}/reject`);
  await service.postEvent(rename(1));
  await eventually(async () =>
    expect((await overview()).attention).toEqual([
      {
        code: 'webhook-failing',
        about: 'webhook',
        id: target.webhook.id,
        severity: 'error',
        summary: 'Sync is down, with 1 held',
        cause: expect.stringContaining('503'),
      },
      {
        code: 'message-failed',
        about: 'queue',
        id: 'tasks',
        severity: 'warning',
        summary: 'tasks has 1 failed message',
      },
    ]),
  );
});
