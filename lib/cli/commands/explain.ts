import type { Command } from 'commander';
import { describeEdit } from '../../admin/explain/edit-summary.ts';
import type { TimelineItem } from '../../admin/explain/timeline.ts';
import { subjectIn } from '../../jira/issue-key.ts';
import { DEFAULT_LIMIT, limitOption, sinceOption } from '../arguments.ts';
import { usageError } from '../failure.ts';
import type { Session } from '../session.ts';
import { siteOption } from '../sites.ts';
import { aligned, oneLine, shortTime } from '../text.ts';
import { findWebhookId, webhookNamer } from '../webhook-names.ts';

interface ExplainOptions {
  webhook?: string;
  site?: string;
  since?: string;
  element?: boolean;
  limit?: number;
}

/** One block for each event, oldest first, with a line for each webhook. */
function describeTimeline(items: (TimelineItem & { webhook: string })[]): string {
  const widths = [
    Math.max(...items.map(({ webhook }) => webhook.length)),
    Math.max(...items.map(({ outcome }) => outcome.length)),
  ];
  const hasSites = items.some(({ site }) => site !== items[0]?.site);
  const blocks = [...Map.groupBy(items.toReversed(), ({ eventId }) => eventId).values()].map(
    (lines) => {
      const { at, eventType, elementId, site, recovered } = lines[0] as TimelineItem;
      const heading = aligned(
        [
          shortTime(at),
          eventType,
          elementId,
          hasSites && site,
          describeEdit(lines),
          recovered && 'recovered by catch-up',
        ].flatMap((cell) => cell || []),
        [],
      );
      const outcomes = lines.map(({ webhook, outcome, reason, nextAttemptAt, logId }) => {
        const more = [
          nextAttemptAt && `Next attempt: ${shortTime(nextAttemptAt)}.`,
          logId && `Log row: ${logId}`,
        ];
        return `  ${aligned([webhook, outcome, [reason, ...more].filter(Boolean).join(' ')], widths)}`;
      });
      return [heading, ...outcomes].join('\n');
    },
  );
  return blocks.join('\n\n');
}

async function explain(session: Session, typed: string, options: ExplainOptions): Promise<void> {
  const { api } = session;
  const { webhook, site, since, element, limit = since ? Infinity : DEFAULT_LIMIT } = options;
  if (typed.trim() === '') throw usageError("Give an issue's key, such as PROJ-123.");
  const webhookId = webhook === undefined ? undefined : await findWebhookId(api, webhook);
  const subject = element ? { elementId: typed } : subjectIn(typed);
  const query = { ...subject, webhookId, site, since };
  const { items, cursor, note } = await api.pages('GET /explain', { query, most: limit });
  if (cursor) session.note('There are older events. Use --limit or --since to see them.');
  const named = await webhookNamer(api)(items);
  session.show({ items: named, cursor, note }, note ? oneLine(note) : describeTimeline(named));
}

export function explainCommands(program: Command, session: Session): void {
  program
    .command('explain')
    .description("say what happened to each of an issue's events, and why")
    .argument('<issue>', "an issue's key or link, or an element's id")
    .option('-w, --webhook <name>', 'only for this webhook, with the events that it did not take')
    .addOption(siteOption('only on this site'))
    .option('--element', "read the argument as an element's id, even if it looks like a key")
    .addOption(sinceOption(session.terminal))
    .addOption(
      limitOption(
        `how many of the latest lines to show (default: ${DEFAULT_LIMIT}, or all with --since)`,
      ),
    )
    .action((typed: string, options: ExplainOptions) => explain(session, typed, options));

  program
    .command('backlog')
    .description('list what is held for a webhook, and why')
    .argument('<webhook>', "the webhook's name")
    .argument('[issue]', "only this issue's key, or this element's id")
    .addOption(limitOption(`how many to show (default: ${DEFAULT_LIMIT})`))
    .action(async (name: string, typed: string | undefined, options: { limit?: number }) => {
      const id = await findWebhookId(session.api, name);
      const rows = await session.api.list('GET /webhooks/{id}/backlog', {
        id,
        query: subjectIn(typed ?? ''),
        most: options.limit ?? DEFAULT_LIMIT,
      });
      session.showList(rows, 'held deliveries', {
        about: ({ issueKey, elementId }) => issueKey ?? elementId,
        event: ({ eventType }) => eventType,
        events: ({ eventCount }) => eventCount,
        since: ({ heldSince }) => shortTime(heldSince),
        next: ({ nextAttemptAt }) => nextAttemptAt && shortTime(nextAttemptAt),
        reason: ({ reason }) => reason,
      });
    });
}
