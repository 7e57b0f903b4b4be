import * as z from 'zod';
import { checkTimeZone } from '../../features/schedules/cron/check.ts';
import { isoTime, SECOND } from '../../platform/clock.ts';
import { concernSchema, loadConcerns } from '../overview/attention.ts';
import { tallyLog } from '../overview/tally.ts';
import {
  fittingRange,
  periodStarts,
  type Range,
  RANGES,
  seriesOf,
  sumOf,
  totalsSchema,
} from '../overview/totals.ts';
import { type Route, route } from './route.ts';

const rangeSchema = z.enum(Object.keys(RANGES) as Range[]);

const overviewSchema = z
  .object({
    range: rangeSchema,
    totals: totalsSchema,
    periodSeconds: z.number().describe('A period in which the clocks change is longer or shorter'),
    periods: z.array(totalsSchema.extend({ at: z.iso.datetime() })).describe('Oldest first'),
    complete: z.boolean().describe('False while a long log is being counted: ask again'),
    attention: z.array(concernSchema),
  })
  .meta({ id: 'Overview' });

export type Overview = z.infer<typeof overviewSchema>;

export const overviewRoutes: Route[] = [
  route(
    {
      method: 'get',
      path: '/api/overview',
      summary: 'Count attempts over time, and list what needs attention',
      query: z.object({
        range: rangeSchema
          .optional()
          .describe("24h, or less if that holds all of the day's attempts"),
        timeZone: z
          .string()
          .trim()
          .default('UTC')
          .describe('The IANA time zone whose hours and days the periods follow'),
      }),
      reply: overviewSchema,
    },
    async ({ host, query }) => {
      const { timeZone } = query;
      checkTimeZone(timeZone, 'timeZone');
      const [since] = periodStarts(query.range ?? '24h', host.clock.now(), timeZone);
      const [{ tally, complete }, attention] = await Promise.all([
        tallyLog(host, since),
        loadConcerns(host),
      ]);
      const now = host.clock.now();
      const range = query.range ?? fittingRange(tally, now, timeZone);
      const periods = seriesOf(tally, range, now, timeZone);
      return {
        range,
        totals: sumOf(periods),
        periodSeconds: RANGES[range].stepMs / SECOND,
        periods: periods.map((period) => ({ ...period, at: isoTime(period.at) })),
        complete,
        attention,
      };
    },
  ),
];
