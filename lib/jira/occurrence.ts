// What an event reports, whoever reported it. Jira's webhook and the event that catch-up makes from
// Jira's history are two reports of one occurrence. This file does no I/O.
import { SECOND } from '../platform/clock.ts';
import { derivedId } from '../platform/ids.ts';
import { idAt, isObject } from '../platform/json.ts';
import { lastEditedAt } from './restriction.ts';
import { type Body, type ChangeItem, changeItemsOf } from './events/body.ts';
import { typeNamed } from './events/catalogue.ts';
import type { Named } from './events/naming.ts';

/** Something that happened to one entity. */
export interface Occurrence {
  /** Unique for the entity, such as `created` or `change 10412`. Absent if the report does not say. */
  name?: string;
  /** For a change, a hash of its items. */
  items?: string;
  /** Jira can report an assignment with no items. */
  isAssignment?: true;
  /** An update with no changelog at all, as from Automation, may report any change at its time. */
  isVague?: true;
  /** Jira's time of it. A webhook gives two, and either may be the one in the history. */
  times: number[];
}

/** A webhook is stamped a moment after the entry in the history. */
export const SAME_TIME_MS = 5 * SECOND;

/** Jira's history shows nothing of a deleted issue or comment, nor which link was removed. */
const RECOVERABLE_TYPES = new Set(
  `jira:issue_created jira:issue_updated comment_created worklog_created worklog_updated worklog_deleted
  attachment_created attachment_deleted issuelink_created`
    .split(/\s+/)
    .map((name) => typeNamed(name).eventType),
);

/** Its time shows which updates of its two issues it caused. */
const LINK_DELETED = typeNamed('issuelink_deleted').eventType;

export const isRecoverable = ({ eventType }: { eventType: string }): boolean =>
  RECOVERABLE_TYPES.has(eventType);

/** Fields go by other names in other languages, and values by their ids, so only the values are hashed. */
function hashOfItems(items: ChangeItem[]): string {
  const sideOf = (item: ChangeItem, side: string): string =>
    (idAt(item, side) ?? idAt(item, `${side}String`) ?? '').replace(/\s+/g, '');
  const sides = items.map((item) => JSON.stringify([sideOf(item, 'from'), sideOf(item, 'to')]));
  return derivedId(sides.sort().join()).slice(0, 8);
}

/** Whether a body reports that a comment or a worklog is new, and not that it was edited. Forge has one name for both. */
export function reportsNewEntry(body: Body, entry: unknown): boolean {
  const names = ['webhookEvent', 'issue_event_type_name', 'eventType'].map((key) =>
    idAt(body, key),
  );
  if (
    names.some((name) => /^(comment|worklog)_updated$|_edited$|updated:worklog$/.test(name ?? ''))
  )
    return false;
  return names[0] !== undefined || idAt(entry, 'created') === idAt(entry, 'updated');
}

const versionOf = (body: Body, entry: unknown): string =>
  reportsNewEntry(body, entry) ? 'created' : `edited ${lastEditedAt(entry)}`;

/** Data Center reports a comment as an update of its issue too, alone or with a change. */
function occurrencesInUpdate(event: Named, at: number): Occurrence[] {
  const { body, updatedAt } = event;
  const [id, items] = [idAt(body, 'changelog', 'id'), changeItemsOf(body)];
  const change: Occurrence = {
    name: id && `change ${id}`,
    items: items.length > 0 ? hashOfItems(items) : undefined,
    isAssignment: body.issue_event_type_name === 'issue_assigned' || undefined,
    // A recovered event has the issue's present `updated`, which is the time of some later change.
    times: event.recovered ? [at] : [...new Set([at, updatedAt ?? at])],
  };
  if (isObject(body.comment)) {
    const name = `comment ${idAt(body.comment, 'id')} ${versionOf(body, body.comment)}`;
    return [...(change.items ? [change] : []), { name, times: [at] }];
  }
  if (change.items ?? change.isAssignment) return [change];
  if (body.issue_event_type_name === 'issue_comment_deleted') return [];
  // An edit can leave nothing in the history, as a restriction to roles may.
  return [
    {
      name: `state ${updatedAt}`,
      times: change.times,
      isVague: id || event.recovered ? undefined : true,
    },
  ];
}

/** The main occurrence comes first. An event that Jira's history cannot show has none. */
export function occurrencesIn(event: Named & { at: number }): Occurrence[] {
  const { eventType, body, at } = event;
  if (!isRecoverable(event) && eventType !== LINK_DELETED) return [];
  const { noun, subject, phase } = typeNamed(eventType);
  const named = (name: string): Occurrence[] => [{ name, times: [at] }];
  if (phase === 'delete') return named('deleted');
  if (phase === 'create') return named('created');
  return noun === 'issue' ? occurrencesInUpdate(event, at) : named(versionOf(body, body[subject]));
}

/** The shortest time between two reports, or Infinity if that is too long for them to be of one occurrence. */
export function timeBetween(a: Pick<Occurrence, 'times'>, b: Pick<Occurrence, 'times'>): number {
  const gap = Math.min(...a.times.flatMap((one) => b.times.map((other) => Math.abs(one - other))));
  return gap <= SAME_TIME_MS ? gap : Infinity;
}

function mayBeSameChange(a: Occurrence, b: Occurrence): boolean {
  if (a.items && b.items) return a.items === b.items;
  return Boolean(
    (a.items ?? b.items) && (a.isVague ?? b.isVague ?? (a.isAssignment && b.isAssignment)),
  );
}

/**
 * Pairs each of `these` with the one of `those` that reports the same occurrence, if any does. Nobody
 * has confirmed that a webhook and the history give a change the same id. So changes that are left
 * over are then paired by their items, nearest in time first.
 */
export function pairOccurrences<A extends Occurrence, B extends Occurrence>(
  these: A[],
  those: B[],
): Map<A, B> {
  const byName = new Map(those.map((each) => [each.name, each]));
  const pairs = new Map<A, B>();
  for (const one of these) {
    const same = one.name === undefined ? undefined : byName.get(one.name);
    if (same) pairs.set(one, same);
  }

  // Jira can send one webhook twice, and each copy may account for only the same one occurrence.
  const takenNames = new Set(these.map(({ name }) => name));
  const free = new Set(
    those.filter(
      (each) => !each.name || (!takenNames.has(each.name) && byName.get(each.name) === each),
    ),
  );
  const candidates = these
    .filter((one) => !pairs.has(one))
    .flatMap((one) =>
      [...free].flatMap((other) => {
        const gap = timeBetween(one, other);
        const isSure = Boolean(one.items && other.items);
        return gap < Infinity && mayBeSameChange(one, other) ? { one, other, gap, isSure } : [];
      }),
    )
    .sort((a, b) => Number(b.isSure) - Number(a.isSure) || a.gap - b.gap);
  for (const { one, other } of candidates)
    if (!pairs.has(one) && free.delete(other)) pairs.set(one, other);
  return pairs;
}
