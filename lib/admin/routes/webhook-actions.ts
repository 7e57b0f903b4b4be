import * as z from 'zod';
import {
  dismissAbandoned,
  dropBacklog,
  LOG_STATUSES,
  replaySince,
  retryNow,
} from '../../delivery/index.ts';
import { EventUnavailable } from '../../events/store.ts';
import { cleanJql, tidy } from '../../jira/jql/jql-text.ts';
import { siteOf } from '../../jira/site.ts';
import { checkTemplate } from '../../payloads/templates/check.ts';
import { sampleBody } from '../../payloads/templates/samples.ts';
import { REQUEST_BUDGET_MS } from '../../platform/aws/admin-budget.ts';
import { seal } from '../../platform/aws/seal.ts';
import type { Host } from '../../platform/host.ts';
import { invalid } from '../../platform/problem.ts';
import { refuseUnknownKeys, validated } from '../../platform/validate.ts';
import { loadConfig, requireWebhook } from '../../webhooks/config.ts';
import { definitionSchema } from '../../webhooks/definition.ts';
import { slackSchema } from '../../webhooks/slack.ts';
import type { StoredWebhook } from '../../webhooks/stored.ts';
import { parseWebhook, type Webhook } from '../../webhooks/webhook.ts';
import type { Caller } from '../access/caller.ts';
import { FOR_ADMINS, FOR_PLANNERS } from '../access/roles.ts';
import {
  loadLogDetail,
  loadLoggedPayload,
  logDetailSchema,
  requireLog,
  shownBody,
} from '../logs/view.ts';
import { requireEndpoint } from '../webhooks/endpoint.ts';
import { patched } from '../webhooks/patch.ts';
import { buildSample, sampleFor, testSend } from '../webhooks/sample.ts';
import { webhookSchema } from '../webhooks/view.ts';
import { timeSchema } from './fields.ts';
import { logPosition } from './logs.ts';
import { deletedSchema, fromCursor, toCursor } from './paging.ts';
import { patchOf, route } from './route.ts';

const { site, template, preset, contentType, fields, includeRestricted, events, jql, groupBy } =
  definitionSchema.shape;

const previewSchema = z.object({
  site,
  template,
  preset,
  contentType,
  fields,
  includeRestricted,
  events,
  jql,
  groupBy,
  on: definitionSchema.shape.on,
  url: z
    .string()
    .optional()
    .describe('Only its host is read: some chat services need more escaping'),
  slack: z.object(slackSchema.pick({ mention: true, users: true }).shape).optional(),
  schedule: z.looseObject({}).optional().describe('If given, the sample is a scheduled list'),
  logId: z.string().optional().describe("Render this log row's events in place of a sample"),
  eventType: z.string().optional().describe('The type of the sample'),
  payload: z.looseObject({}).optional().describe('Render this delivery body in place of a sample'),
});

/** A whole webhook may be sent. Keys that do not affect the body are ignored. */
const previewKeys = z.strictObject({ ...webhookSchema.shape, ...previewSchema.shape });

const previewedSchema = z.object({
  contentType: z.string(),
  body: z.string().optional(),
  truncated: z.boolean().optional(),
});

export type Previewed = z.infer<typeof previewedSchema>;

async function buildPreview(
  host: Host,
  caller: Caller,
  changes: Record<string, unknown>,
  saved?: Webhook,
): Promise<Previewed> {
  refuseUnknownKeys(previewKeys, changes);
  // A template given here replaces a saved preset, and the other way round.
  const replaces = {
    ...(changes.template ? { preset: null, slack: null } : {}),
    ...(changes.preset ? { template: null, slack: null } : {}),
  };
  const draft = validated(previewSchema, patched(saved?.stored ?? {}, { ...replaces, ...changes }));
  if (draft.template !== undefined) checkTemplate(draft.template, draft.contentType);
  const payload =
    draft.logId === undefined
      ? (draft.payload ??
        (draft.eventType ? sampleBody('event', draft.eventType) : sampleFor(draft)))
      : await loadLoggedPayload(host, await requireLog(host, draft.logId)).catch(
          (error: unknown) => {
            throw error instanceof EventUnavailable ? invalid('logId', error.message) : error;
          },
        );
  const url = URL.parse(draft.url ?? '');
  const filter = draft.jql ? { query: tidy(cleanJql(draft.jql)) } : undefined;
  // Only the parts of a webhook that decide a body are read from this one.
  const unsaved = parseWebhook({
    ...draft,
    // A plan previews the webhooks of a site that is not yet made, so an unknown name is no fault.
    ...siteOf((await loadConfig(host)).sites.get(draft.site) ?? { site: draft.site }),
    filter,
    credentials: url ? await seal(host, { url: url.origin }) : saved?.credentials,
    id: 'preview',
    formatId: 'preview',
  } as StoredWebhook);
  const { body } = await buildSample(host, unsaved, payload, caller.role === 'admin');
  return { contentType: draft.contentType, ...shownBody(body.toString()) };
}

/** With `logId`, a preview shows a real event. */
const FOR_PREVIEWS = { ...FOR_PLANNERS, adminOnlyKeys: ['logId'] };

const replaySchema = z.strictObject({
  since: timeSchema,
  status: z.enum(LOG_STATUSES).default('failed'),
  cursor: z.string().optional(),
});

export const webhookActionRoutes = [
  route(
    {
      method: 'post',
      path: '/api/webhooks/preview',
      operationId: 'previewUnsavedWebhook',
      summary: 'Render a template or preset that is not saved',
      access: FOR_PREVIEWS,
      action: 'preview a webhook',
      audited: false,
      touches: { logRow: 'body.logId', site: 'body.site' },
      ...patchOf(previewSchema),
      reply: previewedSchema,
    },
    ({ host, caller, body }) => buildPreview(host, caller, body),
  ),
  route(
    {
      method: 'post',
      path: '/api/webhooks/{id}/preview',
      summary: 'Render a sample or a logged event, with any changes given',
      access: FOR_PREVIEWS,
      action: 'preview the webhook {name}',
      audited: false,
      touches: { webhook: 'params.id', logRow: 'body.logId', site: 'body.site' },
      ...patchOf(previewSchema),
      reply: previewedSchema,
    },
    async ({ host, caller, params, body }) =>
      buildPreview(host, caller, body, await requireWebhook(host, params.id)),
  ),
  route(
    {
      method: 'post',
      path: '/api/webhooks/{id}/test',
      summary: 'Send a sample now',
      access: FOR_ADMINS,
      action: 'send a test to the webhook {name}',
      touches: { webhook: 'params.id' },
      reply: logDetailSchema,
    },
    async ({ host, params }) => {
      const endpoint = await requireEndpoint(host, params.id);
      return loadLogDetail(host, await testSend(host, endpoint));
    },
  ),
  route(
    {
      method: 'post',
      path: '/api/webhooks/{id}/replay',
      summary: 'Replay what has failed since a time, and try now what is still being retried',
      access: FOR_ADMINS,
      action: 'replay deliveries of the webhook {name}',
      touches: { webhook: 'params.id' },
      body: replaySchema,
      reply: z.object({
        replayed: z.number(),
        cursor: z
          .string()
          .optional()
          .describe('Present if more remain. Send it back with the same body to continue'),
      }),
    },
    async ({ host, params, body: { since, status, cursor } }) => {
      const endpoint = await requireEndpoint(host, params.id);
      const { replayed, before } = await replaySince(host, endpoint, {
        since: Date.parse(since),
        status,
        before: fromCursor(cursor, logPosition),
        stopAt: host.clock.now() + REQUEST_BUDGET_MS,
      });
      if (status === 'failed') await retryNow(host, endpoint.webhook);
      return { replayed, cursor: toCursor(before) };
    },
  ),
  route(
    {
      method: 'delete',
      path: '/api/webhooks/{id}/backlog',
      summary: 'Drop what is held, with no delivery and no log row',
      access: FOR_ADMINS,
      action: 'delete the backlog of the webhook {name}',
      touches: { webhook: 'params.id' },
      reply: deletedSchema,
    },
    async ({ host, params }) =>
      dropBacklog(
        host,
        await requireEndpoint(host, params.id),
        host.clock.now() + REQUEST_BUDGET_MS,
      ),
  ),
  route(
    {
      method: 'delete',
      path: '/api/webhooks/{id}/abandoned',
      summary: 'Stop counting the deliveries that were given up. They can still be replayed',
      access: FOR_ADMINS,
      action: 'dismiss the abandoned deliveries of the webhook {name}',
      touches: { webhook: 'params.id' },
      reply: deletedSchema,
    },
    async ({ host, params }) => {
      const { id } = await requireWebhook(host, params.id);
      return dismissAbandoned(host, id, host.clock.now() + REQUEST_BUDGET_MS);
    },
  ),
];
