import * as z from 'zod';
import { ingest, type Ingested } from '../../features/ingest/ingest.ts';
import { EVENT_TYPES, FAMILIES } from '../../jira/events/catalogue.ts';
import { fitsKey, MAX_NAME_BYTES } from '../../jira/events/naming.ts';
import { randomId } from '../../platform/ids.ts';
import { digitsOf } from '../../platform/json.ts';
import { FOR_EVENT_SENDERS, FOR_READERS } from '../access/roles.ts';
import { route } from './route.ts';

export const ingestedSchema: z.ZodType<Ingested> = z.object({
  outcome: z.enum(['queued', 'duplicate', 'ignored']),
  reason: z.string().optional(),
});

const name = z.string().min(1).refine(fitsKey, `is over the limit of ${MAX_NAME_BYTES} bytes`);

/** An id can have more digits than `z.int` takes. */
const integerAsText = (id: unknown): unknown => digitsOf(id)?.match(/^-?\d+$/)?.[0] ?? id;

const customEventSchema = z.strictObject({
  site: z
    .string()
    .trim()
    .optional()
    .describe('Only webhooks of this site get it. By default, `default`'),
  eventType: name.regex(/^custom:[^\s\p{Cc}]+$/u, 'must be custom:<name>, with no spaces'),
  elementId: z.preprocess(integerAsText, z.union([name, z.int()], 'must be text or an integer')),
  data: z.unknown().optional(),
});

const eventTypesSchema = z.object({
  families: z.array(z.enum(FAMILIES)),
  items: z.array(
    z.object({
      eventType: z.string(),
      family: z.enum(FAMILIES),
      jiraNames: z
        .array(z.string())
        .describe("Jira's webhookEvent names. With none, only Forge sends it"),
    }),
  ),
});

export type EventTypes = z.infer<typeof eventTypesSchema>;

export const eventRoutes = [
  route(
    {
      method: 'post',
      path: '/api/events',
      operationId: 'sendEvent',
      summary: 'Send an event of the Custom family',
      access: FOR_EVENT_SENDERS,
      action: 'send a custom event',
      audited: false,
      touches: { creates: 'event', site: 'body.site' },
      body: customEventSchema,
      reply: ingestedSchema,
    },
    ({ host, body: { site, ...body } }) =>
      ingest(
        host,
        { timestamp: host.clock.now(), ...body, elementId: String(body.elementId) },
        randomId(host),
        site,
      ),
  ),
  route(
    {
      method: 'get',
      path: '/api/event-types',
      summary: 'List the event types and their families',
      access: FOR_READERS,
      action: 'read the event types',
      touches: 'nothing',
      reply: eventTypesSchema,
    },
    async () => ({
      families: [...FAMILIES],
      items: EVENT_TYPES.map(({ eventType, family, jiraNames }) => ({
        eventType,
        family,
        jiraNames,
      })),
    }),
  ),
];
