import { expect, test } from '@jest/globals';
import { cronRoutes } from '../../lib/admin/routes/schedules.ts';

const [route] = cronRoutes;
const host = { clock: { now: () => Date.UTC(2027, 2, 26) } };
const preview = async (body) =>
  route.reply.parse(await route.handle({ host, body: route.body.parse(body) }));

test('a preview has a label and the next fires in its zone', async () => {
  expect(
    await preview({ cron: '0 0 9 ? * MON-FRI *', timeZone: 'Europe/Berlin', count: 2 }),
  ).toEqual({
    description: 'At 09:00, Monday through Friday',
    timeZone: 'Europe/Berlin',
    next: ['2027-03-26T08:00:00.000Z', '2027-03-29T07:00:00.000Z'],
  });
});

test('it gives five fires in UTC by default, and none once they have run out', async () => {
  const cron = '0 0 9 * * ? 2027';
  expect(await preview({ cron })).toMatchObject({ timeZone: 'UTC', next: { length: 5 } });
  expect((await preview({ cron, after: '2027-12-31T10:00:00+01:00' })).next).toEqual([]);
});

test('a fault names its field', async () => {
  await expect(preview({ cron: '0 9 * * *' })).rejects.toMatchObject({
    status: 400,
    field: 'cron',
  });
  await expect(preview({ cron: '0 0 9 * * ?', timeZone: 'Mars' })).rejects.toMatchObject({
    field: 'timeZone',
  });
});
