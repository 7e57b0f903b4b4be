// The history that a backfill or a repair includes. Each issue's past changes go with its present state.
import type { Endpoint } from '../../delivery/index.ts';
import type { Issue } from '../../jira/events/body.ts';
import { ISSUE_UPDATED } from '../../jira/events/catalogue.ts';
import { readHistories } from '../../jira/issue-lists.ts';
import { type PastChange, pastChangesOf } from '../../jira/past-changes.ts';
import { readMatchesAmong } from '../../jira/reader.ts';
import { idOf, incompleteList } from '../../jira/search.ts';
import type { Host } from '../../platform/host.ts';
import { own } from '../../platform/json.ts';
import { KB, MB } from '../../platform/sizes.ts';
import { mirrorsHistory } from './record.ts';
import { asUpdate, enqueueFound, fieldsFor, type Found, type Source } from './searched.ts';

const MAX_CHANGES = 500;
/** Long descriptions can make 500 changes larger than a receiver is likely to take. */
const MAX_DELIVERY_BYTES = 2 * MB;
/** Room for the rest of a body. */
const MARGIN_BYTES = 2 * KB;

const bytesOf = (value: unknown): number => Buffer.byteLength(JSON.stringify(value));

/** Cuts a history into parts that each fit in a delivery. An empty history is one empty part. */
function partsOf(changes: PastChange[], roomBytes: number): PastChange[][] {
  let part: PastChange[] = [];
  const parts = [part];
  let usedBytes = 0;
  for (const change of changes) {
    const bytes = bytesOf(change) + 1;
    if (part.length === MAX_CHANGES || (part.length > 0 && usedBytes + bytes > roomBytes)) {
      parts.push((part = []));
      usedBytes = 0;
    }
    part.push(change);
    usedBytes += bytes;
  }
  return parts;
}

function asUpdates({ destination }: Endpoint, issue: Issue, changes: PastChange[]): Found[] {
  const issueBytes = bytesOf(issue) + MARGIN_BYTES;
  const roomBytes = Math.min(destination.limits.bytes - issueBytes, MAX_DELIVERY_BYTES);
  const { event, version } = asUpdate(issue);
  // If the issue alone is too large, more parts would only be more failures.
  return partsOf(changes, roomBytes > 0 ? roomBytes : MAX_DELIVERY_BYTES).map(
    (pastChanges, historyPart) => ({
      // The parts have the same time, so `tie` puts them in order.
      event: { ...event, tie: historyPart, body: { ...event.body, pastChanges } },
      version,
      historyPart,
    }),
  );
}

/**
 * The updates for issues that were read `withChangelog` and with their `project`. An issue that has
 * gone from Jira since it was read has none.
 */
export async function readUpdatesWithHistory(
  host: Host,
  endpoint: Endpoint,
  issues: Issue[],
  since = 0,
): Promise<Found[]> {
  const { webhook } = endpoint;
  const histories = await readHistories(host, webhook, issues);
  const ids = issues.map(idOf).filter((id) => !histories.has(id));
  const [unexplained] = await readMatchesAmong(host, webhook, { ids }, { fields: [] });
  if (unexplained) throw incompleteList(`it left out the history of ${unexplained.key}`);

  return issues.flatMap(({ changelog, ...issue }) => {
    // Any later changes belong to a newer state, which may be secured. Their own events bring them.
    const history = histories.get(idOf(issue))?.slice(0, own(changelog, 'total') as number);
    if (!history) return [];
    const changes = pastChangesOf(issue, history).filter(({ at }) => at >= since);
    return asUpdates(endpoint, issue, changes);
  });
}

/** Where a mirror has history, an issue that it lacks comes with its own, as it would have in the load. */
export async function enqueueRepairs(
  host: Host,
  endpoint: Endpoint,
  { missing, stale }: { missing: Found[]; stale: Found[] },
  source: Source,
): Promise<void> {
  const { webhook } = endpoint;
  const ids = missing.flatMap(({ event }) =>
    mirrorsHistory(webhook) && event.eventType === ISSUE_UPDATED ? event.elementId : [],
  );
  const among = { ids, condition: webhook.source.filter?.condition };
  const content = { fields: [...fieldsFor(webhook), 'project'], withChangelog: true };
  const issues = await readMatchesAmong(host, webhook, among, content);
  const loaded = await readUpdatesWithHistory(host, endpoint, issues);
  const entities = new Set(loaded.map(({ event }) => event.entity));
  const others = [...missing, ...stale].filter(({ event }) => !entities.has(event.entity));
  await enqueueFound(host, endpoint, loaded, {
    ...source,
    backfill: source.repair,
  });
  await enqueueFound(host, endpoint, others, source);
}
