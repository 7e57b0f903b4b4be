import * as z from 'zod';
import { requireEndpoint } from '../../features/plugins.ts';
import { checkTimeZone, nextFire } from '../../features/schedules/cron/fires.ts';
import { describe } from '../../features/schedules/cron/describe.ts';
import { parseQuartz } from '../../features/schedules/cron/parse.ts';
import { requestRun } from '../../features/schedules/job.ts';
import { isoTime } from '../../platform/clock.ts';
import { FOR_ADMINS, FOR_READERS } from '../access/roles.ts';
import { timeSchema } from './fields.ts';
import { route } from './route.ts';

export const scheduleRoutes = [
  route(
    {
      method: 'post',
      path: '/api/webhooks/{id}/run',
      summary: 'Fire a schedule now, or as soon as its current run has ended',
      access: FOR_ADMINS,
      action: 'run the webhook {name}',
      touches: { webhook: 'params.id' },
      reply: z.object({ requestedAt: z.iso.datetime().describe('The log has the outcome') }),
      status: 202,
    },
    async ({ host, params }) => {
      const requestedAt = isoTime(host.clock.now());
      await requestRun(host, await requireEndpoint(host, params.id));
      return { requestedAt };
    },
  ),
];

const previewRequest = z.strictObject({
  cron: z.string().describe('A Quartz expression of 6 or 7 fields'),
  timeZone: z.string().trim().default('UTC').describe('An IANA time zone'),
  after: timeSchema.optional().describe('Now, unless given'),
  count: z.number().int().min(1).max(100).default(5),
});

const preview = z.object({
  description: z.string(),
  timeZone: z.string(),
  next: z.array(z.iso.datetime()).describe('Empty if the expression never fires again'),
});

export type CronPreview = z.infer<typeof preview>;

export const cronRoutes = [
  route(
    {
      method: 'post',
      path: '/api/cron/preview',
      summary: 'Describe a Quartz expression and list its next fires',
      access: FOR_READERS,
      action: 'preview a schedule',
      audited: false,
      touches: 'nothing',
      body: previewRequest,
      reply: preview,
    },
    async ({ host, body: { cron, timeZone, after, count } }) => {
      const quartz = parseQuartz(cron, 'cron');
      checkTimeZone(timeZone, 'timeZone');
      const next: string[] = [];
      let at: number | undefined = after ? Date.parse(after) : host.clock.now();
      while (next.length < count && (at = nextFire(quartz, timeZone, at)) !== undefined) {
        next.push(isoTime(at));
      }
      return { description: describe(quartz), timeZone, next };
    },
  ),
];
