// Compares the events in issues' pasts with those that have arrived, and gives the ones that are lost.
import { issueReceipts } from '../../events/receipts.ts';
import { typeNamed } from '../../jira/events/catalogue.ts';
import {
  type Occurrence,
  occurrencesIn,
  pairOccurrences,
  timeBetween,
} from '../../jira/occurrence.ts';
import { keyBefore } from '../../jira/changes-since.ts';
import { idOf } from '../../jira/search.ts';
import { type Site, siteKey } from '../../jira/site.ts';
import { WRITES_AT_ONCE } from '../../platform/aws/table.ts';
import { allOf, eachOf } from '../../platform/batches.ts';
import { MINUTE } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import type { Search } from '../ingest/claims.ts';
import { type Arrived, finishQueueing, loadArrived, loadLogged, type Trail } from './arrivals.ts';
import type { Cause, IssueWithPast, PastEvent } from './history-events.ts';

/** An event in an issue's past. */
export interface Candidate extends Occurrence {
  event: PastEvent;
  past: IssueWithPast;
  /** If it is not, it is here only so that its own webhook is not taken for another event's. */
  isDue: boolean;
}

/** The lost events of one entity, oldest first. */
export interface Lost {
  candidates: Candidate[];
  search: Search;
}

/** An event cannot arrive before it happens, unless Jira's clock is this far ahead. */
const CLOCK_SKEW_MS = 5 * MINUTE;
const RECEIPTS_PER_READ = 100;

export const asCandidate = (event: PastEvent, past: IssueWithPast, isDue: boolean): Candidate => ({
  ...(occurrencesIn(event)[0] as Occurrence),
  event,
  past,
  isDue,
});

/** A receipt is filed under the key that the issue had at the time or, where the body had none, its id. */
function subjectsOf(
  { siteId }: Site,
  noun: string,
  { issue, history }: IssueWithPast,
): Trail['subjects'] {
  const keys = new Set([issue.key, ...history.map(({ items }) => keyBefore(items))]);
  const byKey = [...keys].flatMap((issueKey) => (issueKey ? { siteId, issueKey } : []));
  if (noun === 'issue') return byKey;
  return [
    ...byKey,
    { siteId, issueId: idOf(issue) },
    ...(noun === 'attachment' ? [undefined] : []),
  ];
}

function trailOf(site: Site, noun: string, elementId: string, { event, past }: Candidate): Trail {
  return {
    entity: siteKey(site, `${noun}:${elementId}`),
    elementId,
    subjects: subjectsOf(site, noun, past),
    since: event.at - CLOCK_SKEW_MS,
  };
}

/** The worklog, or each link, whose own webhook may have reported the cause of an update. */
async function loadCauseTrails(host: Host, site: Site, update: Candidate): Promise<Trail[]> {
  const { causedBy, at } = update.event;
  if (causedBy?.noun === 'worklog') return [trailOf(site, 'worklog', causedBy.id, update)];
  const subject = { siteId: site.siteId, issueId: idOf(update.past.issue) };
  const range = { since: at - CLOCK_SKEW_MS, pageSize: RECEIPTS_PER_READ };
  const receipts = await allOf(
    issueReceipts(host, subject, range).map((each) => Array.fromAsync(each)),
  );
  const links = receipts
    .flat()
    .filter(({ entity }) => entity.startsWith(siteKey(site, 'issuelink:')));
  const ids = new Set(links.map(({ elementId }) => elementId));
  return [...ids].map((id) => trailOf(site, 'issuelink', id, update));
}

/**
 * A worklog or a link leaves an entry in its issue's history, but not every Jira sends an update for
 * that entry. Until this Jira has been seen to, no update is missing if the cause's own webhook came.
 */
async function wasNeverSent(
  host: Host,
  site: Site,
  update: Candidate,
  sendsUpdatesFor: Set<Cause>,
): Promise<boolean> {
  const { causedBy } = update.event;
  if (!causedBy || sendsUpdatesFor.has(causedBy.noun)) return false;
  const arrived = await loadArrived(host, await loadCauseTrails(host, site, update), 4);
  return arrived.flat().some((each) => !each.recovered && timeBetween(each, update) < Infinity);
}

/** It also adds to `sendsUpdatesFor` what it sees, and finishes queueing the events that have arrived. */
export async function findLostEvents(
  host: Host,
  site: Site,
  all: Candidate[],
  sendsUpdatesFor: Set<Cause>,
): Promise<Lost[]> {
  const groups = [...Map.groupBy(all, ({ event }) => event.entity).values()]
    .filter((candidates) => candidates.some(({ isDue }) => isDue))
    .map((candidates) => {
      const first = candidates.find(({ isDue }) => isDue) as Candidate;
      const { eventType, elementId } = first.event;
      // A link is in the pasts of both of its issues.
      const distinct = Map.groupBy(candidates, ({ name }) => name).values();
      return {
        candidates: [...distinct].map(
          (same) => same.find(({ isDue }) => isDue) ?? (same[0] as Candidate),
        ),
        trail: trailOf(site, typeNamed(eventType).noun, elementId, first),
      };
    });

  function findUnpaired(candidates: Candidate[], arrived: Arrived[]): Candidate[] {
    const pairs = pairOccurrences(candidates, arrived);
    for (const [{ event }, { recovered }] of pairs)
      if (event.causedBy && !recovered) sendsUpdatesFor.add(event.causedBy.noun);
    return candidates.filter((candidate) => candidate.isDue && !pairs.has(candidate));
  }

  // The log is not the whole story, so only an event that it has by name is sure to have arrived.
  const isInLog = await eachOf(groups, WRITES_AT_ONCE, async ({ candidates, trail }) => {
    const names = new Set(candidates.map(({ name }) => name));
    const logged = (await loadLogged(host, trail)).filter(({ name }) => names.has(name));
    return findUnpaired(candidates, logged).length === 0;
  });
  const doubtful = groups.filter((_, index) => !isInLog[index]);
  const startedAt = host.clock.now();
  const arrivals = await loadArrived(
    host,
    doubtful.map(({ trail }) => trail),
    WRITES_AT_ONCE,
  );
  await finishQueueing(host, arrivals.flat());
  const unpaired = doubtful.map(({ candidates }, index) =>
    findUnpaired(candidates, arrivals[index] ?? []),
  );
  return eachOf(unpaired.entries(), WRITES_AT_ONCE, async ([index, candidates]) => {
    const isExcused = await eachOf(candidates, 1, (each) =>
      wasNeverSent(host, site, each, sendsUpdatesFor),
    );
    return {
      candidates: candidates.filter((_, position) => !isExcused[position]),
      search: { startedAt, eventIds: new Set(arrivals[index]?.map(({ eventId }) => eventId)) },
    };
  });
}
