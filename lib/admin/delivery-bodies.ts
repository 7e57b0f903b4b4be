// What a receiver is sent, for the OpenAPI document. Jira promises none of its own keys and adds
// more over time, so those parts are open. `test/openapi` holds real deliveries against these.
import * as z from 'zod';

const id = z.union([z.string(), z.number()]);
const time = z.iso.datetime();
const epochMs = z.number().describe('Milliseconds since 1970');
const text = z.string().nullish();

const issue = z
  .looseObject({
    id: id.optional(),
    key: z.string().optional(),
    self: z.string().optional(),
    fields: z
      .looseObject({})
      .optional()
      .describe("Those that the webhook's `fields` names, or all"),
  })
  .meta({ id: 'JiraIssue' });

const change = z
  .looseObject({
    field: z.string().optional(),
    fieldId: z.string().optional(),
    from: text,
    fromString: text,
    to: text,
    toString: text,
  })
  .meta({ id: 'JiraChange' });

const edit = z
  .object({
    id: z.string().optional().describe("Jira's id for the change, if it is in the issue's history"),
    timestamp: epochMs,
    user: z.unknown().describe('Who made it, as Jira gives that, or null'),
    items: z.array(change),
    data: z.unknown().optional().describe("A custom or `hookwell:` event's data"),
  })
  .meta({ id: 'HistoryEntry' });

const common = {
  deliveryId: z.string().describe('The same as the `webhook-id` header, except in a batch'),
  site: z.string().optional().describe("The name of the webhook's site"),
  test: z.literal(true).optional().describe('Set on a made-up body, sent by a test'),
};

const burst = {
  ...common,
  eventType: z.string(),
  elementId: z.string(),
  sequence: z.int().meta({
    format: 'int64',
    description: 'Rises with each delivery to this webhook about this element',
  }),
  eventCount: z.int(),
  firstAt: time,
  lastAt: time,
  history: z
    .array(edit)
    .describe(
      'Each event of the burst, or each past change that a backfill includes, oldest first',
    ),
};

const event = z
  .looseObject({
    timestamp: z.unknown().optional().describe("Jira's own, usually in milliseconds since 1970"),
    webhookEvent: z.string().optional().describe('A Forge event has `eventType` in its place'),
    eventType: z.string().optional(),
    issue: issue.optional(),
    changelog: z
      .looseObject({ items: z.array(change).describe("The burst's net changes") })
      .optional(),
    hookwell: z.object({
      ...burst,
      backfill: z.string().optional().describe('The id of the backfill that sent it'),
      entered: z.literal(true).optional().describe('The issue has started to match the filter'),
      recovered: z
        .literal(true)
        .optional()
        .describe('Catch-up recovered some or all of its events'),
    }),
  })
  .meta({ id: 'EventDelivery' });

const withData = (prefix: string, data: z.ZodType): z.ZodObject =>
  z.object({
    timestamp: epochMs,
    eventType: z.string().regex(new RegExp(`^${prefix}:`)),
    elementId: z.string(),
    data,
    hookwell: z.object(burst),
  });

const customEvent = withData(
  'custom',
  z.unknown().optional().describe('What the newest event of the burst was sent with'),
).meta({ id: 'CustomEventDelivery' });

const hookwellEvent = withData(
  'hookwell',
  z
    .object({
      webhookId: z.string().optional(),
      queue: z.string().optional(),
      site: z.string().optional(),
      name: z.string(),
      code: z.string().optional().describe("The trouble's code. A recovery has none"),
      error: z.string().optional(),
      count: z.int(),
    })
    .describe('It has one of `webhookId`, `queue` and `site`'),
).meta({ id: 'HookwellEventDelivery' });

const leaveNotice = z
  .object({
    timestamp: epochMs,
    webhookEvent: z
      .enum(['jira:issue_updated', 'comment_deleted', 'worklog_deleted'])
      .describe('Says whether to remove the issue, or only one of its comments or worklogs'),
    comment: z.object({ id: z.string() }).optional(),
    worklog: z.object({ id: z.string() }).optional(),
    issue: z.object({
      id: z.string(),
      key: z.string().optional().describe('The key by which the receiver knows the issue'),
    }),
    hookwell: z.object({
      ...burst,
      left: z.literal(true),
      leftReason: z.enum(['filter', 'restricted', 'not-found']).optional(),
    }),
  })
  .meta({ id: 'LeaveNotice' });

const list = z
  .object({
    issues: z.array(issue),
    hookwell: z.object({ ...common, scheduledFor: time, issueCount: z.int() }),
  })
  .meta({ id: 'ListDelivery' });

const summary = z
  .object({
    issues: z.array(issue),
    hookwell: z.object({
      ...common,
      eventType: z.literal('hookwell:summary'),
      eventCount: z.int(),
      issueCount: z.int(),
    }),
  })
  .meta({ id: 'SummaryDelivery' });

const anyDelivery = z
  .union([leaveNotice, customEvent, hookwellEvent, list, summary, event])
  .meta({ id: 'Delivery' });

const batch = z.object({ deliveries: z.array(anyDelivery) }).meta({ id: 'BatchDelivery' });

/** Each kind of body, by its name under `webhooks`. A template or a preset is rendered from one. */
export const DELIVERY_BODIES: Record<string, { summary: string; schema: z.ZodType }> = {
  event: { summary: "A burst of Jira's events about one element", schema: event },
  customEvent: { summary: 'A burst of events from POST /api/events', schema: customEvent },
  hookwellEvent: { summary: 'Something in Hookwell failed or recovered', schema: hookwellEvent },
  leaveNotice: {
    summary: 'The receiver should drop an issue, a comment or a worklog',
    schema: leaveNotice,
  },
  list: { summary: "The issues that a schedule's search found", schema: list },
  summary: { summary: "What stands for a chat channel's long backlog", schema: summary },
  batch: { summary: 'Several deliveries, for a webhook with `batch`', schema: batch },
};
