// Compares one page of Jira's matches with the lanes, to find the issues, comments and worklogs that
// the receiver lacks or has with other content. `extra.ts` finds those that it should not have.
import { type Accepted, type LaneView, loadLaneViews } from '../../delivery/index.ts';
import { eventIdsOf, loadBurstRows } from '../../due/bursts.ts';
import { metaOnArrival } from '../../events/event.ts';
import { loadWholeBurst } from '../../events/id-lists.ts';
import { issueEntity, learnRestrictions, loadRestrictions } from '../../events/restrictions.ts';
import { loadEvents } from '../../events/store.ts';
import { type Issue, issueTime } from '../../jira/events/body.ts';
import { typeNamed } from '../../jira/events/catalogue.ts';
import { isMarkedRestricted, isSecuredIssue } from '../../jira/restriction.ts';
import { idOf } from '../../jira/search.ts';
import { siteKey } from '../../jira/site.ts';
import type { Inputs } from '../../payloads/kinds.ts';
import { predictOmissions } from '../../payloads/omissions.ts';
import { WRITES_AT_ONCE } from '../../platform/aws/table.ts';
import { eachOf } from '../../platform/batches.ts';
import type { Host } from '../../platform/host.ts';
import type { Webhook } from '../../webhooks/webhook.ts';
import {
  fieldsForLists,
  type ListKind,
  mirroredListsOf,
  readList,
  readWholeList,
} from './comments-and-worklogs.ts';
import { fingerprintOfEntry, fingerprintOfIssue, isSameContent } from './fingerprint.ts';
import { lacksHistory, mirrorRecordOf } from './record.ts';
import { asUpdate, fieldsFor, type Found, readCurrent } from './searched.ts';

/** `unrecorded` means that release 0.2.0 or earlier sent it last, and so recorded no fingerprint. */
type Difference = 'missing' | 'stale' | 'unchecked' | 'unrecorded';

/** Each issue, comment or worklog that differs, as the event that would repair it. */
type Differences = Record<Difference, Found[]>;

export interface Comparison extends Differences {
  /** All that the receiver should have of the page, as entities such as `comment:10001`. */
  wanted: string[];
}

/** How many lists of comments or worklogs are read at once. */
export const LISTS_AT_ONCE = 4;

/** The fields that a search must give for its issues to be compared. */
export const fieldsToCompare = (webhook: Webhook): string[] => [
  ...fieldsFor(webhook),
  ...fieldsForLists(mirroredListsOf(webhook)),
];

export const belongsInMirror = (webhook: Webhook, issue: Issue): boolean =>
  webhook.privacy.includeRestricted || !isSecuredIssue(issue);

const nounOf = ({ event }: Found): string => typeNamed(event.eventType).noun;

export const entryBelongsInMirror = (webhook: Webhook, entry: Found): boolean =>
  webhook.privacy.includeRestricted || !isMarkedRestricted(entry.event.body[nounOf(entry)]);

/** The receiver's copy, unless that went to a destination which the webhook no longer has. */
function copyAtDestination(
  { receiver }: LaneView,
  webhook: Webhook,
): { accepted?: Accepted } | undefined {
  if (receiver.has !== 'copy') return undefined;
  const { accepted } = receiver;
  const isElsewhere = accepted?.formatId
    ? accepted.destinationVersion !== webhook.destinationVersion
    : accepted && webhook.movedAt !== undefined;
  return isElsewhere ? undefined : receiver;
}

/** Undefined means that the present destination has accepted this very content. */
type Compare = (webhook: Webhook, lane: LaneView, found: Found) => Difference | undefined;

function compareIssue(
  webhook: Webhook,
  lane: LaneView,
  { event }: Found,
  omissions?: Inputs,
): Difference | undefined {
  const { updatedAt = 0, body } = event;
  const { tombstone, deliveries } = lane;
  // Search can still list an issue that has just been deleted, or has just stopped matching.
  if (tombstone?.cause === 'delete' || updatedAt < (tombstone?.position.updatedAt ?? 0))
    return 'unchecked';
  // If this state or a newer one is on its way, what the receiver will end up with is not yet known.
  if (deliveries.length > 0 && (mirrorRecordOf(lane).seenAt ?? 0) >= updatedAt) return 'unchecked';
  const copy = copyAtDestination(lane, webhook);
  if (!copy || lacksHistory(webhook, lane)) return 'missing';
  const acceptedAt = copy.accepted?.state.updatedAt ?? 0;
  if (acceptedAt < updatedAt) return 'stale';
  if (deliveries.length > 0) return 'unchecked';
  if (!copy.accepted?.fingerprint) return 'unrecorded';
  const fingerprint = fingerprintOfIssue(body.issue as Issue, webhook.format, omissions);
  if (isSameContent(copy.accepted.fingerprint, fingerprint)) return undefined;
  // If the receiver's state is newer than the one listed, it is Jira's index that is out of date.
  return acceptedAt > updatedAt ? 'unchecked' : 'stale';
}

const compareEntry: Compare = (webhook, lane, entry) => {
  if (lane.tombstone?.cause === 'delete' || lane.deliveries.length > 0) return 'unchecked';
  const copy = copyAtDestination(lane, webhook);
  if (!copy) return 'missing';
  const { accepted } = copy;
  if (!accepted) return 'stale';
  if (!accepted.fingerprint)
    return accepted.state.at < (entry.version ?? 0) ? 'stale' : 'unrecorded';
  const fingerprint = fingerprintOfEntry(entry.event.body, nounOf(entry), webhook.format);
  return isSameContent(accepted.fingerprint, fingerprint) ? undefined : 'stale';
};

/** Whether events about an entity are waiting in a burst for this webhook. */
export async function isInBurst(host: Host, webhookId: string, entity: string): Promise<boolean> {
  const stored = await loadBurstRows(host, entity);
  const rows = await Promise.all(stored.map((row) => loadWholeBurst(host, row)));
  const events = await loadEvents(host, rows.flatMap(eventIdsOf));
  return events.some(({ results }) =>
    Object.values(results).some((byWebhook = {}) => webhookId in byWebhook),
  );
}

/** One that has events in a burst is unchecked: those events must go first, and may be all that was missing. */
async function compareAll(
  host: Host,
  webhook: Webhook,
  all: Found[],
  compare: Compare,
): Promise<Differences> {
  const entityOf = ({ event }: Found): string => siteKey(webhook, event.entity);
  async function findDifferences(some: Found[]): Promise<[Found, Difference][]> {
    const keys = some.map((found) => ({ pk: webhook.id, sk: entityOf(found) }));
    const lanes = await loadLaneViews(host, keys);
    return some.flatMap((found, index) => {
      const difference = compare(webhook, lanes[index] as LaneView, found);
      return difference ? [[found, difference]] : [];
    });
  }
  const differing = (await findDifferences(all)).map(([found]) => found);
  const inBurst = await eachOf(differing, WRITES_AT_ONCE, (found) =>
    isInBurst(host, webhook.id, entityOf(found)),
  );
  const unchecked = differing.filter((_, index) => inBurst[index]);
  const result: Differences = { missing: [], stale: [], unchecked, unrecorded: [] };
  // Read the lanes again: an event may have moved from its burst to its lane between the two reads.
  const others = differing.filter((_, index) => !inBurst[index]);
  for (const [found, difference] of await findDifferences(others)) result[difference].push(found);
  return result;
}

const joined = (...parts: Partial<Comparison>[]): Comparison => ({
  missing: parts.flatMap(({ missing = [] }) => missing),
  stale: parts.flatMap(({ stale = [] }) => stale),
  unchecked: parts.flatMap(({ unchecked = [] }) => unchecked),
  unrecorded: parts.flatMap(({ unrecorded = [] }) => unrecorded),
  wanted: parts.flatMap(({ wanted = [] }) => wanted),
});

interface Options {
  /** Takes whatever has no fingerprint to be stale, as when Jira has reported a change to it. */
  doubtsUnrecorded?: boolean;
}

const withOptions =
  (compare: Compare, { doubtsUnrecorded }: Options): Compare =>
  (...given) => {
    const difference = compare(...given);
    return difference === 'unrecorded' && doubtsUnrecorded ? 'stale' : difference;
  };

/**
 * A list may come from an index that is behind, so each issue that differs is read and compared a second
 * time. Only then is Jira asked which of its relatives are secured.
 */
async function compareIssues(
  host: Host,
  webhook: Webhook,
  issues: Issue[],
  options: Options,
): Promise<Comparison> {
  async function compareEach(updates: Found[], asksJira: boolean): Promise<Differences> {
    const bodies = updates.map(({ event }) => event.body);
    const omissions = await predictOmissions(host, webhook, bodies, { asksJira });
    const compare: Compare = (_, lane, update) =>
      compareIssue(webhook, lane, update, omissions.get(update.event.body));
    return compareAll(host, webhook, updates, withOptions(compare, options));
  }

  const listed = issues.map((issue) => asUpdate(issue));
  const { missing, stale, ...rest } = await compareEach(listed, false);
  const differing = [...missing, ...stale];
  const ids = differing.map(({ event }) => event.elementId);
  const current = (await readCurrent(host, webhook, ids))
    .filter((issue) => belongsInMirror(webhook, issue))
    .map((issue) => asUpdate(issue));
  const currentIds = new Set(current.map(({ event }) => event.elementId));
  const leftMeanwhile = differing.filter(({ event }) => !currentIds.has(event.elementId));
  return joined(rest, await compareEach(current, true), {
    unchecked: leftMeanwhile,
    wanted: listed.map(({ event }) => event.entity),
  });
}

/** The latest time at which a lane had news of its comment or worklog. A recovered one counts from when it was read. */
export const knownThroughIn = ({ lastSent, tombstone }: LaneView): number =>
  Math.max(
    ...[lastSent, tombstone?.position].flatMap((each) => [each?.at ?? 0, each?.readAt ?? 0]),
  );

/** Dates an entry no earlier than `at`, a time at which it is known to have been current. */
function datedFrom(entry: Found, at: number): Found {
  const { event } = entry;
  if (at <= (event.at ?? 0)) return entry;
  return { ...entry, event: { ...event, at, body: { ...event.body, timestamp: at } } };
}

interface List {
  issue: Issue;
  kind: ListKind;
}

/**
 * As with issues, a list that differs is read and compared a second time. That reading is newer than
 * all that the lanes had before it, so its entries are dated to come after that, and are never outdated.
 */
async function compareLists(
  host: Host,
  webhook: Webhook,
  lists: List[],
  compare: Compare,
): Promise<Comparison> {
  const belongs = (entry: Found): boolean => entryBelongsInMirror(webhook, entry);
  const read = await eachOf(lists, LISTS_AT_ONCE, async (list) => {
    const entries = await readList(host, webhook, list.issue, list.kind);
    return { ...list, entries: Array.isArray(entries) ? entries.filter(belongs) : entries };
  });
  const entriesIn = (some: { entries: Found[] | string }[]): Found[] =>
    some.flatMap(({ entries }) => (Array.isArray(entries) ? entries : []));

  const knownThrough = new Map<string, number>();
  const first = await compareAll(host, webhook, entriesIn(read), (_, lane, entry) => {
    knownThrough.set(entry.event.entity, knownThroughIn(lane));
    return compare(webhook, lane, entry);
  });
  const differing = new Set([...first.missing, ...first.stale]);
  const { same = [], other = [] } = Object.groupBy(read, (list) =>
    entriesIn([list]).some((entry) => differing.has(entry)) ? 'other' : 'same',
  );

  const readAgain = await eachOf(other, LISTS_AT_ONCE, async ({ issue, kind }) => {
    const entries = await readWholeList(host, webhook, { issueId: idOf(issue), kind });
    if (!Array.isArray(entries)) return { issue, entries: 'changing' };
    const dated = (entry: Found): Found =>
      datedFrom(
        entry,
        Math.max((knownThrough.get(entry.event.entity) ?? 0) + 1, issueTime(issue, 'updated')),
      );
    return { issue, entries: entries.filter(belongs).map(dated) };
  });

  const settled = new Set(entriesIn(same));
  const changing = [...same, ...readAgain].filter(({ entries }) => entries === 'changing');
  return joined(
    {
      unchecked: first.unchecked.filter((entry) => settled.has(entry)),
      unrecorded: first.unrecorded.filter((entry) => settled.has(entry)),
    },
    await compareAll(host, webhook, entriesIn(readAgain), compare),
    {
      unchecked: changing.map(({ issue }) => asUpdate(issue)),
      wanted: entriesIn([...same, ...readAgain]).map(({ event }) => event.entity),
    },
  );
}

/** Compares matching issues, which have `fieldsToCompare`, and the lists of theirs that the webhook mirrors. */
export async function compareMatches(
  host: Host,
  webhook: Webhook,
  matches: Issue[],
  options: Options = {},
): Promise<Comparison> {
  await rememberSecured(host, webhook, matches);
  const issues = matches.filter((issue) => belongsInMirror(webhook, issue));
  const lists = issues.flatMap((issue) =>
    mirroredListsOf(webhook).map((kind) => ({ issue, kind })),
  );
  return joined(
    await compareIssues(host, webhook, issues, options),
    await compareLists(host, webhook, lists, withOptions(compareEntry, options)),
  );
}

/** Records which issues are secured, so that one which Jira later hides is not taken for deleted. */
async function rememberSecured(host: Host, webhook: Webhook, issues: Issue[]): Promise<void> {
  const secured = issues.filter(isSecuredIssue);
  const entityOf = (issue: Issue): string => issueEntity(idOf(issue));
  const records = await loadRestrictions(host, webhook, secured.map(entityOf));
  const unknown = secured.filter((issue) => !records.get(entityOf(issue))?.learnt?.isRestricted);
  await eachOf(unknown, WRITES_AT_ONCE, (issue) => {
    const { event } = asUpdate(issue);
    return learnRestrictions(host, metaOnArrival(webhook, event, '', host.clock.now()), event.body);
  });
}
