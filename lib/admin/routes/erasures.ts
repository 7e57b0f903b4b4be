import * as z from 'zod';
import { isIssueKey, keyName, userName } from '../../events/mentions.ts';
import {
  ERASURE_STATUSES,
  type ErasureRecord,
  listRecords,
  loadRecords,
  startErasure,
  withParts,
} from '../../features/erasure/record.ts';
import { DAY, isoTime, optionalTime } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import { invalid, notFound } from '../../platform/problem.ts';
import { type Config, loadConfig } from '../../webhooks/config.ts';
import { requireSite } from '../../webhooks/sites.ts';
import { FOR_ADMINS } from '../access/roles.ts';
import { fromCursor, listOf, pageQuery, toCursor } from './paging.ts';
import { route } from './route.ts';

const count = (meaning: string): z.ZodNumber => z.number().describe(meaning);

const erasureSchema = z
  .object({
    id: z.string(),
    name: z.string().describe('The issue key or the account id'),
    issueKey: z.string().optional(),
    accountId: z.string().optional(),
    site: z.string().optional().describe('Absent if a person is erased from every site'),
    status: z.enum(ERASURE_STATUSES),
    erased: z.object({
      events: count('Events of which only ids remain'),
      relatedEvents: count("Other issues' events that had it as a link, a parent or a subtask"),
      lists: count('Lists, parts of lists and summaries that issues were taken out of'),
      receipts: count('Records of rejected events that had the values of its fields'),
      logRows: count('Log rows'),
      deliveries: count('Waiting deliveries that will not be sent'),
      messages: count('Messages that webhooks had put in queues'),
      runs: count("Scripts' runs whose output was removed"),
      slackMessages: count("A bot's messages that were taken back"),
    }),
    elsewhere: z
      .array(
        z.object({
          webhookId: z.string(),
          name: z.string().optional().describe('Absent if the webhook has been deleted'),
          team: z.string().optional(),
          destination: z
            .string()
            .optional()
            .describe("The kind of the webhook's present destination"),
          locations: z
            .array(z.string())
            .describe('Files that were written, and Slack messages that are still readable'),
          hasMoreLocations: z.boolean().optional(),
        }),
      )
      .describe('The webhooks whose receivers were sent the content, or may have been'),
    notes: z.array(z.string()).describe('What else an erasure cannot reach'),
    startedAt: z.iso.datetime(),
    finishedAt: z.iso.datetime().optional(),
    recheckedAt: z.iso.datetime().optional().describe('When a later scan of the whole store ended'),
    backupsExpireAt: z.iso
      .datetime()
      .optional()
      .describe("When the tables' own backups no longer have it"),
    error: z.string().optional(),
  })
  .meta({ id: 'Erasure' });

export type ErasureView = z.infer<typeof erasureSchema>;

/** How far back DynamoDB's point-in-time recovery reaches. */
const BACKUP_MS = 35 * DAY;

function viewOf(record: ErasureRecord, { webhooksById }: Config): ErasureView {
  const { id, name, subject, site, status, erased, recipients, finishedAt, recheckedAt, error } =
    record;
  const lastWriteAt = status === 'done' ? (recheckedAt ?? finishedAt) : undefined;
  const backupsExpireAt = optionalTime(lastWriteAt && lastWriteAt + BACKUP_MS);
  const until = backupsExpireAt ? `until ${backupsExpireAt.slice(0, 10)}` : 'for 35 days more';
  return {
    id,
    name,
    [subject === 'issue' ? 'issueKey' : 'accountId']: name,
    site: site?.site,
    status,
    erased,
    elsewhere: recipients.map((recipient) => {
      const webhook = webhooksById.get(recipient.webhookId);
      return {
        ...recipient,
        name: webhook?.name,
        team: webhook?.team,
        destination: webhook?.destination.kind,
      };
    }),
    notes: [
      'Jira is not changed. Later events, verifications and backfills bring whatever Jira still shows.',
      'What scripts copied is not erased: into their store, into messages that they pushed, or to other services.',
      `On AWS, the tables' point-in-time backups have it ${until}. Backups that you made have it until you delete them.`,
    ],
    startedAt: isoTime(record.at),
    finishedAt: optionalTime(finishedAt),
    recheckedAt: optionalTime(recheckedAt),
    backupsExpireAt,
    error,
  };
}

const requestSchema = z.strictObject({
  issueKey: z
    .string()
    .trim()
    .max(100)
    .refine(isIssueKey, "must be an issue's key, such as PROJ-123")
    .optional()
    .describe('Any key that the issue has had'),
  accountId: z
    .string()
    .trim()
    .regex(
      /^[^\s\p{C}]{1,128}$/u,
      'must be an account id, or on Data Center a user key or user name',
    )
    .optional(),
  site: z
    .string()
    .max(255)
    .optional()
    .describe('By default, the default site for an issue, and every site for a person'),
});

async function erasureFrom(
  host: Host,
  { issueKey, accountId, site: siteName }: z.infer<typeof requestSchema>,
): Promise<Parameters<typeof startErasure>[1]> {
  if (issueKey && accountId) throw invalid('accountId', 'cannot be given with issueKey');
  const site = await requireSite(host, siteName, 'site');
  if (issueKey) return { subject: 'issue', site, names: [keyName(issueKey)] };
  if (!accountId) throw invalid('issueKey', 'is required, unless accountId is given');
  return { subject: 'person', site: siteName ? site : undefined, names: [userName(accountId)] };
}

const shared = { access: FOR_ADMINS, touches: 'deployment' } as const;

export const erasureRoutes = [
  route(
    {
      ...shared,
      method: 'post',
      path: '/api/erasures',
      summary:
        'Erase all that Hookwell holds about an issue, or every event in which a person appears',
      action: 'start the erasure {name}',
      body: requestSchema,
      reply: erasureSchema,
      status: 202,
    },
    async ({ host, body }) =>
      viewOf(await startErasure(host, await erasureFrom(host, body)), await loadConfig(host)),
  ),
  route(
    {
      ...shared,
      method: 'get',
      path: '/api/erasures',
      summary: 'List the erasures of the last year, newest first',
      action: 'read the erasures',
      query: z.object(pageQuery),
      reply: listOf(erasureSchema),
    },
    async ({ host, query: { cursor, limit } }) => {
      const position = fromCursor(cursor, z.string().min(1).max(100));
      const { records, before } = await listRecords(host, { limit, before: position });
      const config = await loadConfig(host);
      return { items: records.map((each) => viewOf(each, config)), cursor: toCursor(before) };
    },
  ),
  route(
    {
      ...shared,
      method: 'get',
      path: '/api/erasures/{id}',
      summary: "Show an erasure's progress, and its report",
      action: 'read the erasure {name}',
      reply: erasureSchema,
    },
    async ({ host, params: { id } }) => {
      const [record] = await loadRecords(host, /^\w{1,100}$/.test(id) ? [id] : []);
      if (!record) throw notFound(`erasure with the id ${JSON.stringify(id.slice(0, 100))}`);
      return viewOf(await withParts(host, record), await loadConfig(host));
    },
  ),
];
