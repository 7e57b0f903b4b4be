// Finds the new issues whose `jira:issue_created` never came, and sends a create for each.
import type { Endpoint } from '../../delivery/index.ts';
import { changeItemsOf, type Issue, issueTime } from '../../jira/events/body.ts';
import { ISSUE_UPDATED } from '../../jira/events/catalogue.ts';
import { eventsIn, type Named } from '../../jira/events/naming.ts';
import { readHistory } from '../../jira/issue-lists.ts';
import { matchedBefore } from '../../jira/jql/before.ts';
import { readMatchesAmong } from '../../jira/reader.ts';
import { isCreate, loadCreates } from '../../payloads/noise.ts';
import { WRITES_AT_ONCE } from '../../platform/aws/table.ts';
import { eachOf } from '../../platform/batches.ts';
import type { Host } from '../../platform/host.ts';
import { own } from '../../platform/json.ts';
import { evaluatorFor, isWanted } from '../../webhooks/filter.ts';
import type { Webhook } from '../../webhooks/webhook.ts';
import { enqueueFound, type Found } from './searched.ts';
import { loadBurstEvents, asListed } from './unseen.ts';

async function hasHadCreate(host: Host, webhookId: string, entity: string): Promise<boolean> {
  const isInLane = async (): Promise<boolean> =>
    (await loadCreates(host, { webhookId, entity })).length > 0;
  if (await isInLane()) return true;
  // The create may move from its burst into its lane at any moment, so the lane is read again last.
  return (await loadBurstEvents(host, webhookId, entity)).some(isCreate) || isInLane();
}

/**
 * An issue that entered the filter by a later edit has no create in its lane, and needs none.
 * If only Jira can evaluate the filter, every create that arrives goes into the lane, so one that is
 * not there was lost.
 */
async function matchedWhenCreated(host: Host, webhook: Webhook, issue: Issue): Promise<boolean> {
  const { filter } = webhook.source;
  const history = filter ? await readHistory(host, webhook, issue) : [];
  const items = history.flatMap((changelog) => changeItemsOf({ changelog }));
  if (items.length === 0) return true;
  const body = { issue, changelog: { items } };
  const answer = matchedBefore({ body, eventType: ISSUE_UPDATED }, filter);
  return answer === 'unknown' ? Boolean(filter?.needsJira) : answer !== 'no';
}

/** The body has the issue's present state, so its timestamp is that of the last update. */
function asCreate({ changelog: _history, ...issue }: Issue): Found {
  const body = {
    timestamp: issueTime(issue, 'updated') || undefined,
    webhookEvent: 'jira:issue_created',
    issue_event_type_name: 'issue_created',
    issue,
  };
  // Without a version, the event's id is the same in every pass.
  return { event: eventsIn(body)[0] as Named, version: undefined };
}

/** An unwanted create must stay out of the lane, or the issue's later edits would count as seen. */
function wantsCreate(webhook: Webhook, { event }: Found): boolean {
  const body = { ...event.body, user: own(event.body.issue, 'fields', 'creator') };
  return isWanted(evaluatorFor({ ...event, body }).result(webhook));
}

export async function sendLostCreates(
  host: Host,
  endpoint: Endpoint,
  newIssues: Issue[],
): Promise<void> {
  const { webhook } = endpoint;
  const lost = await eachOf(newIssues, WRITES_AT_ONCE, async (issue) => {
    const { id, entity } = asListed(webhook, issue);
    return (await hasHadCreate(host, webhook.id, entity)) ? [] : [id];
  });
  // The filter and `ignoreActors` may need fields that the webhook does not send.
  const content = { fields: ['*all'], withChangelog: webhook.source.filter !== undefined };
  const among = { ids: lost.flat(), condition: webhook.source.filter?.condition };
  const creates: Found[] = [];
  for (const issue of await readMatchesAmong(host, webhook, among, content)) {
    const create = asCreate(issue);
    if (wantsCreate(webhook, create) && (await matchedWhenCreated(host, webhook, issue)))
      creates.push(create);
  }
  await enqueueFound(host, endpoint, creates, { origin: 'lost create' });
}
