import * as z from 'zod';
import { DEFAULT_SITE } from '../jira/site.ts';
import { destinationFields } from './destination-fields.ts';
import { PRESETS } from './presets.ts';
import {
  headerName,
  headersSchema,
  headerValue,
  savedHeader,
  text,
  TRANSPORT_HEADER,
} from './schema-parts.ts';
import { slackSchema } from './slack.ts';

const names = (maxCount: number): z.ZodArray<z.ZodString> =>
  z.array(text(255)).min(1).max(maxCount);

const httpUrl = text(4096)
  .refine((url) => /^https?:\/\//i.test(url) && URL.canParse(url), {
    error: 'must be an http: or https: URL',
    abort: true,
  })
  .refine(
    (url) => !new URL(url).username && !new URL(url).password,
    'may not hold a user name or password; send an Authorization header',
  );

const SIGNATURE_HEADER = /^(webhook-(id|timestamp|signature)|x-hub-signature)$/i;

const customHeaderName = headerName
  .refine((name) => name.toLowerCase() !== 'content-type', 'is set with contentType')
  .refine(
    (name) => !TRANSPORT_HEADER.test(name) && !SIGNATURE_HEADER.test(name),
    'is set by Hookwell',
  );

export const signingSecret = text(200).regex(
  /^whsec_[A-Za-z0-9+/]{22,}={0,2}$/,
  'must be whsec_ and then at least 16 bytes in base64',
);

const windowSeconds = z.number().min(0).max(86_400).optional();

const scheduleSchema = z.strictObject({
  cron: text(500).describe('A Quartz expression'),
  timeZone: text(64).default('UTC'),
  sendIfEmpty: z.boolean().default(false),
  catchUp: z.boolean().default(false).describe('Send the latest fire that was missed'),
});

const oauthSchema = z.strictObject({
  tokenUrl: httpUrl,
  clientId: text(1024),
  clientSecret: text(4096),
  scope: text(2048).optional(),
  audience: text(2048).optional(),
  clientAuth: z
    .enum(['basic', 'body'])
    .optional()
    .describe('Where the client secret goes. By default the body is tried, and then HTTP Basic'),
});

/** A webhook as its owner writes it. The rules about which keys go together are in `kinds.ts`. */
export const definitionSchema = z
  .strictObject({
    name: text(100),
    site: text(64).default(DEFAULT_SITE).describe('The Jira site whose events it takes'),
    url: httpUrl.optional().describe('Its path and query are secret, and are never shown again'),
    script: text(100).optional().describe("A saved script's name, in place of url"),
    queue: text(100).optional().describe("A script queue's name, in place of url"),
    ...destinationFields,
    slack: slackSchema.optional().describe('Post as a Slack bot, in place of url'),
    events: names(200)
      .optional()
      .describe(
        "Event types, Jira's webhookEvent names, families, or *. For a mirror, by default issue",
      ),
    immediate: z.boolean().default(false).describe('Skip the debounce window'),
    debounceSeconds: windowSeconds.describe(
      "This webhook's own quiet time; by default the settings'",
    ),
    maxWaitSeconds: windowSeconds.describe(
      "This webhook's own longest wait; by default the settings'",
    ),
    on: z
      .enum(['change', 'enter'])
      .default('change')
      .describe(
        'enter sends once when an issue starts to match jql, and again only after it has left',
      ),
    afterSeconds: z
      .number()
      .min(0)
      .max(2_592_000)
      .optional()
      .describe(
        'With on: enter, send only once the issue has matched for this long without a break',
      ),
    mergeCreate: z
      .boolean()
      .optional()
      .describe(
        'Send a create and the edits in its window as one. By default, only in a chat message',
      ),
    jql: z.string().optional().describe('A filter; with schedule, the source of the issue list'),
    schedule: scheduleSchema.optional().describe('In place of events'),
    fields: names(500).optional().describe('Send only these issue fields, in the changelog too'),
    includeRestricted: z
      .boolean()
      .default(false)
      .describe('Also send secured issues, and restricted or internal comments and worklogs'),
    template: z.string().min(1).optional().describe('Mustache text'),
    preset: z.enum(PRESETS).optional(),
    groupBy: text(255)
      .optional()
      .describe(
        'With schedule and preset, the name or id of the field by which the message groups its issues',
      ),
    method: z.enum(['POST', 'PUT', 'PATCH', 'DELETE']).default('POST'),
    contentType: headerValue
      .max(200)
      .regex(/^[\w.+-]+\/[\w.+-]+\s*(;|$)/, 'must be a media type, such as application/json')
      .default('application/json'),
    headers: headersSchema(customHeaderName, savedHeader).optional(),
    oauth: oauthSchema.optional().describe('OAuth 2 client credentials for the receiver'),
    timeoutSeconds: z.number().positive().max(60).default(15),
    secret: signingSecret.optional().describe('Generated if absent'),
    ratePerSecond: z
      .number()
      .min(0.0001)
      .max(10_000)
      .optional()
      .describe("Most requests a second. A preset has its service's rate by default"),
    summaryAbove: z
      .number()
      .int()
      .min(1)
      .max(100_000)
      .optional()
      .describe('With a preset, a backlog larger than this goes out as one summary; by default 20'),
    watchFields: names(500)
      .optional()
      .describe('Send updates only when one of these fields changed'),
    ignoreActors: names(500)
      .optional()
      .describe('Account ids, user names or e-mail addresses whose edits are never sent'),
    mirror: z
      .boolean()
      .default(false)
      .describe(
        'Keep the receiver equal to Jira: load the existing issues, send leave notices, catch up, and verify daily. It needs a Jira connection',
      ),
    notifyOnLeave: z
      .boolean()
      .default(false)
      .describe('Also send when a delivered issue stops matching jql'),
    reconcileSeconds: z
      .number()
      .min(1)
      .max(604_800)
      .optional()
      .describe('How often to search Jira for creates and updates that never arrived'),
    enabled: z.boolean().default(true).describe('While false, deliveries are held and merged'),
  })
  .meta({ id: 'WebhookDefinition' });

export type Definition = z.infer<typeof definitionSchema>;
export type DefinitionInput = z.input<typeof definitionSchema>;
export type OAuth = z.infer<typeof oauthSchema>;
