// Takes one page of recently updated issues, and recovers the events of theirs that never arrived.
import { findErased } from '../../events/erasures.ts';
import { loadRestrictions } from '../../events/restrictions.ts';
import type { Jira } from '../../jira/client.ts';
import { type Issue, issueTime } from '../../jira/events/body.ts';
import { typeNamed } from '../../jira/events/catalogue.ts';
import type { EntryNoun } from '../../jira/issue-lists.ts';
import { matchedJustAfter } from '../../jira/jql/before.ts';
import type { Filter } from '../../jira/jql/predicate.ts';
import { isSecuredIssue } from '../../jira/restriction.ts';
import { idOf } from '../../jira/search.ts';
import type { SiteRecord } from '../../jira/site-store.ts';
import type { Site } from '../../jira/site.ts';
import { isKnownRestricted } from '../../payloads/visibility.ts';
import { WRITES_AT_ONCE } from '../../platform/aws/table.ts';
import { eachOf } from '../../platform/batches.ts';
import type { Host } from '../../platform/host.ts';
import type { Config } from '../../webhooks/config.ts';
import { subscribesTo } from '../../webhooks/filter.ts';
import { subscriptionOf, takesEventType, type Webhook } from '../../webhooks/webhook.ts';
import { INGEST_MS } from '../ingest/claims.ts';
import { ingestRecovered } from '../ingest/recovery.ts';
import {
  type Cause,
  eventsInPast,
  hasStateEvent,
  type IssueWithPast,
  type PastEvent,
  untracedUpdate,
} from './history-events.ts';
import { addToLedger, type Ledger } from './ledger.ts';
import { asCandidate, type Candidate, findLostEvents } from './lost-events.ts';
import { sendStatesToMirrors } from './mirror-states.ts';
import { readPasts, STAMP_LAG_MS } from './read-pasts.ts';

/** What stays the same from one page to the next. */
export interface Check {
  site: SiteRecord;
  jira: Jira;
  config: Config;
  /** The site's own `jql`. */
  scope?: Pick<Filter, 'predicate'>;
  served: Webhook[];
  ledger: Ledger;
  /** Nothing older is recovered. */
  floor: number;
  /** How far back to check an issue that is not in the ledger. */
  uncheckedFrom: number;
  until: number;
  sendsUpdatesFor: Set<Cause>;
}

export interface Checked {
  /** The times of the events that were recovered, and that a webhook wanted. */
  recoveredAt: number[];
  hasDeferred: boolean;
  /** The issues that Jira failed to give, each with the time from which it has still to be checked. */
  failed: { id: string; key: string; from: number; cause: string }[];
}

/** Some databases keep `updated` to the second, so an edit can follow a read and leave it the same. */
const MARGIN_MS = 2 * STAMP_LAG_MS;
/** A webhook for an event that is this near to those being checked could be taken for one of theirs. */
const NEIGHBOURS_MS = 10 * STAMP_LAG_MS;

function listsWanted({ jira, served }: Check): EntryNoun[] {
  const takes = (...names: string[]): boolean =>
    names.some((name) =>
      served.some((webhook) => takesEventType(subscriptionOf(webhook), typeNamed(name).eventType)),
    );
  const asUpdates = jira.deployment === 'datacenter' ? ['jira:issue_updated'] : [];
  return [
    ...(takes('comment_created', ...asUpdates) ? (['comment'] as const) : []),
    ...(takes('worklog_created', 'worklog_updated', 'worklog_deleted')
      ? (['worklog'] as const)
      : []),
  ];
}

/** An issue's own events are checked whoever takes them, since any of them may tell of a restriction. */
function isOfUse({ served, scope }: Check, event: PastEvent): boolean {
  if (scope && matchedJustAfter(event, scope) === 'no') return false;
  const { eventType, body } = event;
  return (
    typeNamed(eventType).noun === 'issue' ||
    served.some((each) => subscribesTo(each, eventType, body))
  );
}

const checkedThrough = ({ ledger, uncheckedFrom }: Check, issueId: string): number =>
  ledger.get(issueId)?.through ?? uncheckedFrom;

const oldestToCheck = (check: Check, issueId: string): number =>
  Math.max(check.floor, checkedThrough(check, issueId) - MARGIN_MS);

/** Jira's history has no entry for a restriction to roles, so such an edit shows only as a state that differs from what is known. */
async function findRestrictionEdits(
  host: Host,
  site: Site,
  pasts: IssueWithPast[],
): Promise<Map<IssueWithPast, PastEvent>> {
  const updates = new Map(
    pasts.flatMap((past) => {
      const update = untracedUpdate(past);
      return update ? [[past, update] as const] : [];
    }),
  );
  const known = await loadRestrictions(
    host,
    site,
    [...updates.values()].map(({ entity }) => entity),
  );
  return new Map(
    [...updates].filter(
      ([{ issue }, { entity }]) =>
        isSecuredIssue(issue) !== isKnownRestricted(known.get(entity), 0),
    ),
  );
}

function candidatesIn(check: Check, past: IssueWithPast, restrictionEdit?: PastEvent): Candidate[] {
  const from = oldestToCheck(check, idOf(past.issue));
  const events = eventsInPast(past, check.jira.deployment, from - NEIGHBOURS_MS);
  return [...events, ...(restrictionEdit ? [restrictionEdit] : [])].map((event) =>
    asCandidate(event, past, event.at >= from && event.at <= check.until && isOfUse(check, event)),
  );
}

/** An attachment's event does not name its issue, whose erasure must still keep it from coming back. */
async function findErasedAmong(
  host: Host,
  site: Site,
  candidates: Candidate[],
): Promise<Set<Candidate>> {
  const named = candidates.map(({ event, past: { issue } }) =>
    event.issueIds.length > 0 ? event : { ...event, issueIds: [idOf(issue)], issueKey: issue.key },
  );
  const erased = await findErased(host, site, named);
  return new Set(candidates.filter((_, index) => erased.has(named[index] as PastEvent)));
}

/** Gives the times of the events that a webhook wanted. */
async function recoverLost(host: Host, check: Check, candidates: Candidate[]): Promise<number[]> {
  const { site, sendsUpdatesFor } = check;
  const lost = await findLostEvents(host, site, candidates, sendsUpdatesFor);
  const erased = await findErasedAmong(
    host,
    site,
    lost.flatMap((each) => each.candidates),
  );
  const recoveredAt: number[] = [];
  const contested = new Set<string>();
  await eachOf(lost, WRITES_AT_ONCE, async ({ candidates: ofEntity, search }) => {
    for (const { event } of ofEntity.filter((each) => !erased.has(each))) {
      const { causedBy: _cause, ...recovered } = event;
      const outcome = await ingestRecovered(host, site, recovered, search);
      if (outcome === 'wanted') recoveredAt.push(event.at);
      if (outcome === 'contested') contested.add(event.entity);
    }
  });
  if (contested.size === 0) return recoveredAt;
  // A late webhook was arriving at that very moment. Once it has ended, it has left a trace or has failed.
  await host.clock.sleep(INGEST_MS);
  const again = candidates.filter(({ event }) => contested.has(event.entity));
  return [...recoveredAt, ...(await recoverLost(host, check, again))];
}

/** `listed` need have only `updated`. */
export async function checkPage(host: Host, check: Check, listed: Issue[]): Promise<Checked> {
  const { ledger, floor, until } = check;
  // An issue that has just been edited waits for the next pass, so that it is read once and its burst
  // stays whole. It does not wait twice, or an issue that is always being edited would never be read.
  const { deferred = [], unread = [] } = Object.groupBy(listed, (issue) => {
    const [updatedAt, entry] = [issueTime(issue, 'updated'), ledger.get(idOf(issue))];
    if (updatedAt < floor - STAMP_LAG_MS || updatedAt <= (entry?.through ?? -1)) return 'done';
    return updatedAt > until && !entry?.isOwed ? 'deferred' : 'unread';
  });
  return checkIssues(host, check, unread, deferred);
}

/** Reads and checks `unread`, and records that the next pass must read `deferred`. Each needs only its id and key. */
export async function checkIssues(
  host: Host,
  check: Check,
  unread: Issue[],
  deferred: Issue[] = [],
): Promise<Checked> {
  const { site, config, until } = check;
  const { pasts, failures } = await readPasts(host, check, unread.map(idOf), listsWanted(check));
  const restrictionEdits = await findRestrictionEdits(host, site, pasts);
  const candidates = pasts.flatMap((past) => candidatesIn(check, past, restrictionEdits.get(past)));
  const recoveredAt = await recoverLost(host, check, candidates);
  const unannounced = pasts.filter(
    (past) =>
      issueTime(past.issue, 'updated') <= until &&
      !hasStateEvent(past, check.sendsUpdatesFor) &&
      !restrictionEdits.has(past),
  );
  await sendStatesToMirrors(
    host,
    check,
    unannounced.map(({ issue }) => issue),
  );

  const entries: Ledger = new Map();
  for (const id of deferred.map(idOf))
    entries.set(id, { through: checkedThrough(check, id), isOwed: true });
  for (const { issue } of pasts) {
    const updatedAt = issueTime(issue, 'updated') || 0;
    const through = Math.min(updatedAt, until - MARGIN_MS);
    const isQuiet = check.jira.deployment === 'cloud' && through === updatedAt;
    entries.set(idOf(issue), {
      through,
      isOwed: updatedAt > until || undefined,
      quietUntil: isQuiet ? until - MARGIN_MS : undefined,
    });
  }
  await addToLedger(host, site, entries, config.settings.retentionDays);
  const failed = unread.flatMap((issue) => {
    const id = idOf(issue);
    const cause = failures.get(id);
    return cause ? { id, key: issue.key ?? id, from: oldestToCheck(check, id), cause } : [];
  });
  return { recoveredAt, hasDeferred: deferred.length > 0, failed };
}
