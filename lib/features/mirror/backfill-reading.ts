// Reads a backfill's issues, comments and worklogs from Jira, a page at a time.
import { estimateCount } from '../../jira/count.ts';
import { searchPages } from '../../jira/search.ts';
import type { Host } from '../../platform/host.ts';
import { takesIssueUpdates, type Webhook } from '../../webhooks/webhook.ts';
import type { Backfill } from './backfill-store.ts';
import { embeddedNotes, fieldsForNotes, readNotes } from './notes.ts';
import { type Place, queryAt, readPage } from './place.ts';
import { allConditions, asUpdate, fieldsFor, type Found } from './searched.ts';

/** How far Jira has been read. */
export type Reading = Pick<Backfill, 'issues' | 'unread' | 'listedAt'> & { place: Place };

export const isAllRead = ({
  listedAt,
  unread = [],
}: Pick<Backfill, 'listedAt' | 'unread'>): boolean => listedAt !== undefined && unread.length === 0;

/** Gives each page of issues or notes, with the point from which to go on after it. */
export async function* readJira(
  host: Host,
  webhook: Webhook,
  start: Backfill & Reading,
): AsyncGenerator<{ found: (Found & { isRepeat?: boolean })[]; reading: Reading }> {
  const { include = [] } = start;
  const sendsIssues = takesIssueUpdates(webhook);
  const fields = [
    ...(sendsIssues ? fieldsFor(webhook) : []),
    ...fieldsForNotes(include),
    'created',
  ];
  const search = { jql: queryAt(start.place), fields, after: start.place.after };
  const pages = searchPages(host, webhook, search);
  let reading: Reading = start;
  while (!isAllRead(reading)) {
    const [list, ...others] = reading.unread ?? [];
    if (list) {
      const { found, rest } = await readNotes(host, webhook, list);
      const { place, issues, listedAt } = reading;
      reading = { place, issues, listedAt, unread: rest ? [rest, ...others] : others };
      yield { found, reading };
      continue;
    }
    const { done, value: page } = await pages.next();
    if (done) return;
    const { place, uncounted } = readPage(reading.place, reading.issues, page);
    const { found, unread } = embeddedNotes(webhook, include, page.issues, host.clock.now());
    const listedAt = page.next ? undefined : host.clock.now();
    reading = { place, issues: reading.issues + uncounted.length, unread, listedAt };
    const updates = sendsIssues ? page.issues.map((issue) => asUpdate(issue)) : [];
    const uncountedIds = new Set(uncounted.map(({ id }) => String(id)));
    // A restarted search repeats some issues. Which ones is only an estimate, so all are enqueued.
    const marked = [...updates, ...found].map((each) => ({
      ...each,
      isRepeat: !uncountedIds.has(each.event.issueIds[0] ?? ''),
    }));
    yield { found: marked, reading };
  }
}

/** Another filter or another Jira is a new list. What both lists have is not sent twice. */
export async function resumed(
  host: Host,
  webhook: Webhook,
  saved: Backfill,
): Promise<Backfill & Reading> {
  const own = webhook.filter?.condition;
  const condition = saved.condition ? allConditions(own, saved.condition) : own;
  const { place, siteId = '' } = saved;
  if (place && place.condition === condition && siteId === webhook.siteId)
    return { ...saved, place };
  const total = await estimateCount(host, webhook, queryAt({ condition }));
  const fresh = { issues: 0, tally: undefined, unread: undefined, listedAt: undefined };
  return { ...saved, ...fresh, total, place: { condition }, siteId: webhook.siteId };
}
