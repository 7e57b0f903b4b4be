// An issue that matched before a webhook was saved has not entered its filter. Where a changelog
// cannot show that, the save records the ids of the issues that match.
import { describeConnection } from '../../jira/connection.ts';
import { unlessUnavailable } from '../../jira/errors.ts';
import { changelogDecides } from '../../jira/jql/before.ts';
import type { Filter } from '../../jira/jql/predicate.ts';
import { listIssueIds } from '../../jira/reader.ts';
import { type Site, siteOf } from '../../jira/site.ts';
import { type Key, type Table, table } from '../../platform/aws/table.ts';
import { SECOND } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import { randomId } from '../../platform/ids.ts';
import { invalid } from '../../platform/problem.ts';
import type { StoredWebhook } from '../../webhooks/stored.ts';
import type { Webhook } from '../../webhooks/webhook.ts';

/** The search must fit in one admin request, and its ids in one item. */
const MAX_MATCHES = 10_000;
const SEARCH_BUDGET_MS = 12 * SECOND;

const records = (host: Host): Table<Key & { siteId: string; issueIds: string }> =>
  table(host, 'config');
const keyOf = (id: string): Required<Key> => ({ pk: 'matches', sk: id });

/** The ids of the issues that match now, or the reason why they cannot be had. */
async function findMatches(
  host: Host,
  site: Site,
  { condition }: Filter,
): Promise<string[] | string> {
  if (!(await describeConnection(host, site))) return 'no Jira connection is saved';
  const stopAt = host.clock.now() + SEARCH_BUDGET_MS;
  const ids: string[] = [];
  for await (const page of listIssueIds(host, site, { condition })) {
    ids.push(...page.ids);
    if (ids.length > MAX_MATCHES) return `more than ${MAX_MATCHES} match; narrow the filter`;
    if (host.clock.now() > stopAt) return 'Jira took too long to list them; narrow the filter';
  }
  return ids;
}

/** Gives the id of the record that the webhook needs, if any. Throws a `Problem` if it cannot work. */
export async function recordMatches(
  host: Host,
  webhook: Pick<StoredWebhook, 'on' | 'filter' | keyof Site>,
  before?: StoredWebhook,
): Promise<{ matchesId?: string; warnings: string[] }> {
  const { on, filter, siteId } = webhook;
  if (on !== 'enter' || !filter || changelogDecides(filter)) return { warnings: [] };
  if (
    before?.matchesId &&
    before.siteId === siteId &&
    before.filter?.condition === filter.condition
  )
    return { matchesId: before.matchesId, warnings: [] };

  const found = await unlessUnavailable(
    findMatches(host, siteOf(webhook), filter),
    ({ message }) => message,
  );
  if (typeof found === 'string') {
    const cause = `The issues that match now could not be recorded: ${found}`;
    if (filter.needsJira) throw invalid('jql', cause, 'matches-not-recorded');
    const effect =
      'Where a changelog does not show whether an issue matched, it counts as entering';
    return { warnings: [`${cause}. ${effect}.`] };
  }
  const matchesId = randomId(host);
  await records(host).put({ ...keyOf(matchesId), siteId, issueIds: found.join(' ') });
  return { matchesId, warnings: [] };
}

/** Deletes a webhook's record, unless the version that replaces the webhook uses it too. */
export async function discardMatches(
  host: Host,
  old?: StoredWebhook,
  kept?: StoredWebhook,
): Promise<void> {
  if (old?.matchesId && old.matchesId !== kept?.matchesId)
    await records(host).delete(keyOf(old.matchesId));
}

export async function matchedAtSave(
  host: Host,
  { source, siteId }: Webhook,
  issueId: string,
): Promise<boolean> {
  const matchesId = source.kind === 'entries' ? source.matchesId : undefined;
  if (!matchesId) return false;
  const record = await records(host).get(keyOf(matchesId));
  // The webhook has been saved again since it was read. The next try has the new record.
  if (!record) throw new Error(`The recorded matches ${matchesId} are missing`);
  // The site may have been connected to another Jira since, where the ids mean other issues.
  return record.siteId === siteId && record.issueIds.split(' ').includes(issueId);
}
