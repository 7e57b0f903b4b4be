import { type Command, Option } from 'commander';
import type { LogRow, LogRowDetail } from '../../admin/logs/view.ts';
import {
  describeReplay,
  type Replayed,
  replayInSteps,
  requestHead,
} from '../../admin/logs/wording.ts';
import { unlessDefault } from '../../jira/site.ts';
import type { Api } from '../api.ts';
import { DEFAULT_LIMIT, limitOption, sinceOption } from '../arguments.ts';
import { usageError } from '../failure.ts';
import type { Session } from '../session.ts';
import { loadSite, siteColumn, siteOption } from '../sites.ts';
import { loadOwnTeam } from '../teams.ts';
import { aligned, type Columns, fieldsOf, indented, shortTime } from '../text.ts';
import { followLogs } from '../watch.ts';
import { findWebhookId, loadWebhook, webhookNamer } from '../webhook-names.ts';

interface LogOptions {
  webhook?: string;
  site?: string;
  status?: LogRow['status'];
  issue?: string;
  element?: string;
  since?: string;
  limit?: number;
  follow?: boolean;
}

const COLUMNS: Columns<LogRow & { webhook: string }> = {
  time: ({ at }) => shortTime(at),
  status: ({ status }) => status,
  code: ({ statusCode }) => statusCode || '',
  try: ({ attempt }) => attempt || '',
  webhook: ({ webhook }) => webhook,
  event: ({ eventType, recovered }) =>
    eventType.replace(/^avi:jira:/, '') + (recovered ? ' (recovered)' : ''),
  about: ({ issueKey, elementId }) => issueKey ?? elementId,
  id: ({ id }) => id,
  error: ({ error }) => error,
};

/** `--follow` has no column for the site, since it cannot know whether one will be needed. */
const aboutOnSite = ({ site, issueKey, elementId }: LogRow): string =>
  [unlessDefault(site), issueKey ?? elementId].filter(Boolean).join(':');

/** Fixed column widths for `--follow`, which cannot measure rows that have not arrived yet. */
const FOLLOW_WIDTHS = [20, 7, 3, 2, 16, 16, 10, 24];

const statusOption = (description: string): Option =>
  new Option('--status <status>', description).choices(['success', 'failed', 'skipped']);

/** A deleted site still has its rows, so an unknown name is a mistake only if it has none. */
async function checkSite(api: Api, site: string): Promise<void> {
  if ((await api.list('GET /logs', { query: { site }, most: 1 })).length > 0) return;
  const team = await loadOwnTeam(api);
  if (!team) await loadSite(api, site);
  else if (team.site !== site)
    throw usageError(`The team "${team.name}" is on the site "${team.site}".`);
}

async function listLogs(session: Session, options: LogOptions): Promise<void> {
  const { api } = session;
  const { webhook, site, status, issue, element, since } = options;
  const webhookId = webhook === undefined ? undefined : await findWebhookId(api, webhook);
  const query = {
    webhookId,
    site,
    status,
    issueKey: issue,
    elementId: element,
    since,
  };
  const limit = options.limit ?? (since ? Infinity : DEFAULT_LIMIT);
  const named = webhookNamer(api);
  if (site !== undefined) await checkSite(api, site);
  if (!options.follow) {
    const rows = await api.list('GET /logs', { query, most: limit });
    return session.showList(await named(rows.reverse()), 'log rows', {
      ...siteColumn(rows),
      ...COLUMNS,
    });
  }
  session.note('Following the log. Ctrl-C stops.');
  for await (const rows of followLogs(session, query, limit)) {
    for (const row of await named(rows)) {
      const cells = Object.values({ ...COLUMNS, about: aboutOnSite }).map((cell) => cell(row));
      session.print(session.wantsJson ? JSON.stringify(row) : aligned(cells, FOLLOW_WIDTHS));
    }
  }
}

function describeRequest(request: NonNullable<LogRowDetail['request']>): string {
  const { body, truncated, unavailable, item } = request;
  return [
    requestHead(request),
    unavailable && `(${unavailable})`,
    body ?? (item && `This row's item of the batch:\n${item}`),
    truncated && '(This is only the start of the body)',
  ]
    .filter(Boolean)
    .join('\n\n');
}

async function showLog(session: Session, id: string): Promise<void> {
  const detail = await session.api.call('GET /logs/{id}', { id });
  const { request, response, replay, ...row } = detail;
  const parts = [
    fieldsOf((await webhookNamer(session.api)([row]))[0] ?? row),
    replay &&
      `It has been replayed${replay.logId ? `: see ${replay.logId}` : ', and that replay is waiting'}`,
    request && `Request, as it was sent\n${indented(describeRequest(request))}`,
    response &&
      `Response ${response.statusCode}${response.truncated ? ' (only its start was kept)' : ''}\n${indented(response.body)}`,
  ];
  session.show(detail, parts.filter(Boolean).join('\n\n'));
}

async function replay(
  session: Session,
  id: string | undefined,
  options: LogOptions,
): Promise<Replayed> {
  const { api } = session;
  const { webhook, since, status } = options;
  if (id !== undefined && (webhook ?? since ?? status) === undefined)
    return api.call('POST /logs/{id}/replay', { id });
  if (id !== undefined || webhook === undefined || since === undefined)
    throw usageError("Give either a log row's id, or both --webhook and --since.");

  const { id: webhookId } = await loadWebhook(api, webhook);
  return replayInSteps(
    (cursor) =>
      api.call('POST /webhooks/{id}/replay', { id: webhookId, body: { since, status, cursor } }),
    (total) => session.progress(`Replaying: ${total} so far`),
  );
}

export function logCommands(program: Command, session: Session): void {
  program
    .command('logs')
    .description('list delivery attempts, oldest first, or show one in full')
    .argument('[id]', 'show this row, with its request and response')
    .option('-w, --webhook <name>', "only this webhook's")
    .addOption(statusOption('only those with this status'))
    .option('--issue <key>', 'only those about this issue')
    .addOption(siteOption('only those of this site'))
    .option('--element <id>', 'only those about this element')
    .addOption(sinceOption(session.terminal))
    .addOption(
      limitOption(
        `how many of the latest to show (default: ${DEFAULT_LIMIT}, or all with --since)`,
      ),
    )
    .option('-f, --follow', 'go on printing new rows; with --json, one on each line')
    .action((id: string | undefined, options: LogOptions) =>
      id === undefined ? listLogs(session, options) : showLog(session, id),
    );

  program
    .command('replay')
    .description("replay one log row, or a webhook's deliveries since a time")
    .argument('[id]', "a log row's id")
    .option('-w, --webhook <name>', 'the webhook, with --since')
    .addOption(sinceOption(session.terminal))
    .addOption(statusOption('those with this status (default: failed)'))
    .action(async (id: string | undefined, options: LogOptions) => {
      const result = await replay(session, id, options);
      session.show(result, `${describeReplay(result)}.`);
    });
}
