import * as z from 'zod';
import manifest from '../../../package.json' with { type: 'json' };
import { lastEventAt } from '../../features/ingest/last-seen.ts';
import { areAlarmsUnwatched } from '../../platform/aws/unwatched-alarms.ts';
import { optionalTime } from '../../platform/clock.ts';
import { callerSchema } from '../access/caller.ts';
import { countQueue } from '../delivery-queue/rows.ts';
import { concernSchema, loadConcerns } from '../overview/attention.ts';
import { type Route, route } from './route.ts';

const statusSchema = z.object({
  version: z.string(),
  caller: callerSchema,
  lastEventAt: z.iso
    .datetime()
    .nullable()
    .describe('When Jira last sent a signed event, or under load up to a minute before that'),
  deliveryQueue: z.object({ rows: z.number(), overdue: z.number() }),
  alarmsUnwatched: z.boolean().describe('The stack knows of no subscriber to its alarms'),
});

export type Status = z.infer<typeof statusSchema>;

export const statusRoutes: Route[] = [
  route(
    {
      method: 'get',
      path: '/api/status',
      summary: 'Say who is calling, and whether events are flowing',
      reply: statusSchema,
    },
    async ({ host, caller }) => {
      const [at, deliveryQueue] = await Promise.all([lastEventAt(host), countQueue(host)]);
      return {
        version: manifest.version,
        caller,
        lastEventAt: optionalTime(at) ?? null,
        deliveryQueue,
        alarmsUnwatched: areAlarmsUnwatched(host),
      };
    },
  ),
  route(
    {
      method: 'get',
      path: '/api/attention',
      summary: 'List what is failing, stuck, given up or refused, errors first',
      reply: z.object({ items: z.array(concernSchema) }),
    },
    async ({ host }) => ({ items: await loadConcerns(host) }),
  ),
];
