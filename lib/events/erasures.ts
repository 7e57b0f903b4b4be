// What an erasure does to an event, and the records by which other work knows of erasures. The job in
// `features/erasure` rewrites what is stored. While an erasure is active, `store.ts` also applies it to
// each event that is read or written, so that work which was in flight can neither send nor keep the text.
import { type Body, changeItemsOf } from '../jira/events/body.ts';
import { SCHEDULED, SUMMARY, typeNamed } from '../jira/events/catalogue.ts';
import { fitsKey, type Named } from '../jira/events/naming.ts';
import { changesField } from '../jira/fields.ts';
import { occurrencesIn } from '../jira/occurrence.ts';
import { isMarkedRestricted } from '../jira/restriction.ts';
import { type Site, siteKey } from '../jira/site.ts';
import { ttlAt } from '../platform/aws/items.ts';
import { inPartition, type Key, type Table, table } from '../platform/aws/table.ts';
import { eachOf } from '../platform/batches.ts';
import { HOUR, MINUTE, SECOND } from '../platform/clock.ts';
import { type Host, perHost } from '../platform/host.ts';
import { randomId } from '../platform/ids.ts';
import { idAt, isContainer, isObject, own } from '../platform/json.ts';
import { loadConfig, PAST_ANY_RETENTION_MS, publishConfig } from '../webhooks/config.ts';
import type { EventMeta } from './event.ts';
import {
  attachmentName,
  isIssueKey,
  issueName,
  isUserName,
  keyName,
  mentionsAny,
  mentionsIn,
  namesOfIssue,
} from './mentions.ts';

export interface Erasure {
  id: string;
  /** When it was asked for. */
  at: number;
  subject: 'issue' | 'person';
  /** Absent if a person is erased from every site. */
  site?: Site;
  /** All the names of its subject that are known so far. See `mentions.ts`. */
  names: string[];
  /** When the site was connected to this Jira, if it has had others. A queue's message names only the site. */
  connected?: { from?: number; until?: number };
  /** An id means another thing in each Jira. So each that the site has replaced has an erasure of its own, which is part of this one. */
  partIds?: string[];
}

/** Jira retries a webhook for 75 minutes, so an event from before an erasure can arrive this long after it. */
export const LATE_ARRIVAL_MS = 2 * HOUR;

// ---- What an erasure does to an event

type Described = Pick<Named, 'eventType' | 'elementId' | 'issueIds' | 'issueKey'>;

/** A list has many issues, and is about none of them. */
export const isList = ({ eventType }: Pick<Named, 'eventType'>): boolean =>
  eventType === SCHEDULED || eventType === SUMMARY;

/** Whether an erased event is still sent, since its ids tell the receiver that something has gone. */
export const goesWithIdsAlone = ({ eventType }: Pick<Named, 'eventType'>): boolean =>
  ['delete', 'remove'].includes(typeNamed(eventType).phase);

/** The keys that an issue had before and after the moves in a changelog. */
const movedKeysIn = (body: unknown): string[] =>
  changeItemsOf(body)
    .filter((item) => changesField(item, 'key'))
    .flatMap((item) => ['fromString', 'toString'].flatMap((side) => idAt(item, side) ?? []));

/**
 * The names of the issues that an event is about. A custom event may have a key as its element's id.
 * An attachment's event does not say whose it is, so an issue's names include those of its attachments.
 */
export function subjectsOf(event: Described, body?: Body): string[] {
  if (isList(event)) return [];
  const keys = [event.issueKey ?? event.elementId, ...movedKeysIn(body)].filter(isIssueKey);
  const attachments = typeNamed(event.eventType).noun === 'attachment' ? [event.elementId] : [];
  return [
    ...event.issueIds.map(issueName),
    ...keys.map(keyName),
    ...attachments.map(attachmentName),
  ];
}

export const isOfSite = ({ siteId = '' }: Partial<Site>, { site }: Erasure): boolean =>
  !site || site.siteId === siteId;

/** Whether the event is of the erasure's site, and had arrived or was on its way by then. */
export function isBefore(event: EventMeta, erasure: Erasure): boolean {
  if (!isOfSite(event, erasure)) return false;
  const { at } = erasure;
  // The time of an issue from a search is that of its last edit, and the time of a list is its slot's.
  const isFromWebhook = !event.searched && !isList(event);
  const wasOnItsWay = isFromWebhook && event.at < at && event.at > at - LATE_ARRIVAL_MS;
  // A summary is stored a moment after the deliveries in it were reviewed.
  const marginMs = event.eventType === SUMMARY ? MINUTE : 0;
  // An earlier event may have started a mirror's own repair. A person's erasure lets those through,
  // since they carry the new name of an account that was anonymised.
  const isOwnRepair = event.byMirror === true && event.repair !== undefined;
  const repairsEarlierState =
    isOwnRepair && erasure.subject === 'issue' && (event.updatedAt ?? event.at) < at;
  return event.receivedAt <= at + marginMs || wasOnItsWay || repairsEarlierState;
}

/** A restricted comment or worklog stays marked, so that not even its delete goes where it may not. */
function idsAlone(
  { eventType, elementId, issueIds: [issueId], issueKey }: Described,
  body: Body,
): Body {
  const { subject } = typeNamed(eventType);
  const element = own(body, subject);
  const visibility = isMarkedRestricted(element) ? {} : undefined;
  return {
    timestamp: body.timestamp,
    webhookEvent: body.webhookEvent,
    eventType: body.eventType,
    ...(isObject(element) && { [subject]: { id: idAt(element, 'id') ?? elementId, visibility } }),
    ...(issueId && { issue: { id: issueId, key: issueKey } }),
  };
}

const IDENTITY_KEYS = ['id', 'key', 'self'];

/** Cuts each copy of the issue, such as a link's, down to its ids. Unchanged parts are shared. */
function withoutIssue(value: unknown, names: string[]): unknown {
  if (!isContainer(value)) return value;
  const entries = Object.entries(value);
  const kept = mentionsAny(namesOfIssue(value), names)
    ? entries.filter(([key]) => IDENTITY_KEYS.includes(key))
    : entries.map(([key, inner]): [string, unknown] => [key, withoutIssue(inner, names)]);
  if (
    entries.every(([, inner], index) => inner === kept[index]?.[1]) &&
    kept.length === entries.length
  )
    return value;
  return Array.isArray(value) ? kept.map(([, inner]) => inner) : Object.fromEntries(kept);
}

/** Takes the subject out of a body that is not about it. Gives the same body if it is not there. */
function trim(event: Described, body: Body, { subject, names }: Erasure): Body {
  const listed: unknown[] = isList(event) && Array.isArray(body.issues) ? body.issues : [];
  const namesIn = subject === 'issue' ? namesOfIssue : mentionsIn;
  const issues = listed.filter((issue) => !mentionsAny(namesIn(issue), names));
  const shorter = issues.length < listed.length ? { ...body, issues } : body;
  return subject === 'issue' ? (withoutIssue(shorter, names) as Body) : shorter;
}

export interface ErasedBody {
  original: Body;
  body: Body;
  /** Whether only ids remain. Otherwise the body is about something else, and has lost a part. */
  isWhole: boolean;
  /** The erasures that changed it. */
  by: Erasure[];
}

/** Undefined if none of the erasures changes the body. */
export function eraseBody(
  event: Described,
  body: Body,
  erasures: Erasure[],
): ErasedBody | undefined {
  const [subjects, mentions] = [new Set(subjectsOf(event, body)), mentionsIn(body)];
  const ofWhole = erasures.filter(
    ({ subject, names }) =>
      !isList(event) && mentionsAny(subject === 'issue' ? subjects : mentions, names),
  );
  if (ofWhole.length > 0)
    return { original: body, body: idsAlone(event, body), isWhole: true, by: ofWhole };

  const trimmed: ErasedBody = { original: body, body, isWhole: false, by: [] };
  for (const erasure of erasures.filter(({ names }) => mentionsAny(mentions, names))) {
    const rest = trim(event, trimmed.body, erasure);
    if (rest !== trimmed.body) trimmed.by.push(erasure);
    trimmed.body = rest;
  }
  return trimmed.by.length > 0 ? trimmed : undefined;
}

/** Those of the erasures that may have something to take from an event. */
export const erasuresOver = <T extends Erasure>(event: EventMeta, erasures: T[]): T[] =>
  event.erasedAt ? [] : erasures.filter((erasure) => isBefore(event, erasure));

export const erasureIdsOf = (events: EventMeta[]): string[] =>
  [...new Set(events.flatMap(({ erasureIds = [] }) => erasureIds))].sort();

export function metaAfter<T extends EventMeta>(meta: T, { original, isWhole, by }: ErasedBody): T {
  const erasureIds = [...new Set([...(meta.erasureIds ?? []), ...by.map(({ id }) => id)])];
  if (!isWhole) return { ...meta, erasureIds };
  const rejections = meta.rejections && { ...meta.rejections, values: undefined };
  const erasedAt = Math.min(...by.map(({ at }) => at));
  const occurrences = occurrencesIn({ ...meta, body: original });
  return { ...meta, erasureIds, erasedAt, rejections, occurrences };
}

/** The fields whose values, in the explanation of a rejection, are people's names. */
const PEOPLE_FIELDS = ['assignee', 'reporter', 'creator'];

/**
 * What is left of the values that a filter rejected, or undefined if the erasure changes nothing. A
 * value does not say whose name it is, so the erasure of one person takes every name.
 */
export function valuesAfter(
  values: Record<string, string> = {},
  subjects: string[],
  { subject, names }: Erasure,
): Record<string, string> | undefined {
  const goes = (field: string): boolean =>
    subject === 'issue' ? mentionsAny(subjects, names) : PEOPLE_FIELDS.includes(field);
  const kept = Object.entries(values).filter(([field]) => !goes(field));
  return kept.length < Object.keys(values).length ? Object.fromEntries(kept) : undefined;
}

// ---- Active erasures

const ACTIVE = 'erasing';

const activeTable = (host: Host): Table<Key & { erasure: Erasure }> => table(host, 'config');

/**
 * An older copy of the configuration will do here. A request is made only after `maySend` has seen,
 * in a fresh copy, that no erasure has been published since its work began.
 */
const TRUST_MS = 5 * SECOND;

const cacheOf = perHost((): { version?: string; erasures: Erasure[] } => ({ erasures: [] }));

export const readActiveErasures = async (host: Host): Promise<Erasure[]> =>
  (await activeTable(host).all(inPartition(ACTIVE))).map(({ erasure }) => erasure);

/** Reads them only when they have changed. */
export async function loadActiveErasures(host: Host): Promise<Erasure[]> {
  const { erasureVersion: version } = await loadConfig(host, TRUST_MS);
  const cache = cacheOf(host);
  if (version === cache.version) return cache.erasures;
  const erasures = await readActiveErasures(host);
  Object.assign(cache, { version, erasures });
  return erasures;
}

/** Whether anything has ever been erased in this deployment. */
export const hasErased = async (host: Host): Promise<boolean> =>
  (await loadConfig(host, TRUST_MS)).erasureVersion !== undefined;

/** Once this returns, no request starts that was prepared without the erasure and all of its names. */
export async function publishErasure(
  host: Host,
  { id, at, subject, site, names, connected, partIds }: Erasure,
): Promise<void> {
  const erasure = { id, at, subject, site, names, connected, partIds };
  await activeTable(host).put({ pk: ACTIVE, sk: id, erasure });
  await publishConfig(host, { erasureVersion: randomId(host) });
}

/** Call it once nothing that is stored, or can still arrive, has the text. */
export async function retireErasures(host: Host, erasures: Erasure[]): Promise<void> {
  if (erasures.length === 0) return;
  await eachOf(erasures, 8, ({ id }) => activeTable(host).delete({ pk: ACTIVE, sk: id }));
  await publishConfig(host, { erasureVersion: randomId(host) });
}

// ---- The time of each name's last erasure, which outlasts the erasure itself

const timeTable = (host: Host): Table<Key & { at: number }> => table(host, 'events');

const timeKeyOf = (site: Site | undefined, name: string): string =>
  `erased ${site ? siteKey(site, name) : `*/${name}`}`;

export async function saveErasureTimes(host: Host, { at, site, names }: Erasure): Promise<void> {
  await eachOf(names, 8, (name) =>
    timeTable(host).update(
      { pk: timeKeyOf(site, name) },
      {
        set: ['#at = :at', '#ttl = :ttl'],
        condition: 'attribute_not_exists(#at) OR #at < :at',
        values: { at, ttl: ttlAt(at + PAST_ANY_RETENTION_MS) },
      },
    ),
  );
}

/** When each of the names was last erased. A name that never was is left out. */
export async function loadErasureTimes(
  host: Host,
  site: Site,
  names: Iterable<string>,
): Promise<Map<string, number>> {
  if (!(await hasErased(host))) return new Map();
  const nameOf = new Map<string, string>();
  for (const name of [...names].filter(fitsKey)) {
    nameOf.set(timeKeyOf(site, name), name);
    if (isUserName(name)) nameOf.set(timeKeyOf(undefined, name), name);
  }
  const items = await timeTable(host).getMany(Array.from(nameOf.keys(), (pk) => ({ pk })));
  items.sort((a, b) => a.at - b.at);
  return new Map(items.map(({ pk, at }) => [nameOf.get(pk) as string, at]));
}

/** Those of the events that happened before the erasure of their issue, or of a person who appears in them. */
export async function findErased(host: Host, site: Site, events: Named[]): Promise<Set<Named>> {
  if (!(await hasErased(host))) return new Set();
  const namesOf = (event: Named): string[] => [
    ...subjectsOf(event, event.body),
    ...mentionsIn(event.body).values().filter(isUserName),
  ];
  const named = events.map((event) => ({ event, names: namesOf(event) }));
  const times = await loadErasureTimes(host, site, new Set(named.flatMap(({ names }) => names)));
  const erased = named.filter(({ event: { at = 0 }, names }) =>
    names.some((name) => at <= (times.get(name) ?? -1)),
  );
  return new Set(erased.map(({ event }) => event));
}
