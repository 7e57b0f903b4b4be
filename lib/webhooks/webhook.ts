import { ISSUE_CREATED, ISSUE_UPDATED, typesTakenBy } from '../jira/events/catalogue.ts';
import type { Filter } from '../jira/jql/predicate.ts';
import type { SiteRecord } from '../jira/site-store.ts';
import { type Site, siteOf } from '../jira/site.ts';
import type { Sealed } from '../platform/aws/seal.ts';
import type { Definition } from './definition.ts';
import type { DestinationKind } from './destination.ts';
import { presetOf, presetRatePerSecond } from './presets.ts';
import { listsIn, type TypedNames, typedNamesOf, withNames } from './resolved-names.ts';
import type { SiteSpan } from './site-spans.ts';

type SecretKey = 'url' | 'headers' | 'oauth' | 'secret';

export interface Credentials extends Pick<Definition, SecretKey | DestinationKind> {
  secret: string;
  /** The secret before the last rotation, which still signs until `until`. */
  previous?: { secret: string; until: number };
}

/** A definition without its credentials. A webhook that was stored before `on` existed lacks it. */
export type OpenDefinition = Omit<Definition, SecretKey | 'on'> & Partial<Pick<Definition, 'on'>>;

/** A webhook as it is stored. */
export interface Webhook extends OpenDefinition, Site {
  id: string;
  /** New with each save. */
  etag: string;
  createdAt: number;
  updatedAt: number;
  /** When its schedule was last changed or enabled. Earlier times do not count as missed. */
  firesSince?: number;
  credentials: Sealed<Credentials>;
  /** The names of fields and users as they were typed. The options themselves are stored resolved. */
  typedNames?: TypedNames;
  filter?: Filter;
  /** With `on: enter`, names the record of the issues that matched when its filter was saved. */
  matchesId?: string;
  /** The id of its `PayloadFormat`. */
  formatId: string;
  /** Rises with each edit to `site`, `events`, `jql` or `ignoreActors`. */
  filterVersion?: number;
  /** Rises each time its deliveries are pointed at another receiver. */
  destinationVersion?: number;
  /** The sites that it has been on, if it has ever moved. */
  siteSpans?: SiteSpan[];
}

export const filterVersionOf = (webhook: Webhook): number => webhook.filterVersion ?? 0;

/** The definition as its owner wrote it, without its credentials. */
export function openDefinitionOf(webhook: Webhook): Omit<Definition, SecretKey> {
  const {
    id,
    siteId,
    etag,
    createdAt,
    updatedAt,
    firesSince,
    credentials,
    filter,
    matchesId,
    formatId,
    filterVersion,
    destinationVersion,
    siteSpans,
    typedNames,
    on = 'change',
    ...definition
  } = webhook;
  return withNames({ ...definition, on }, typedNamesOf(webhook));
}

/**
 * Adapts a stored webhook if its site has since been connected to another Jira. The ids of
 * projects, fields and users that the earlier Jira gave mean other things in the new one. So until
 * the webhook is saved again, Jira evaluates its whole filter, and its names are used as typed.
 */
export function adaptToCurrentJira(stored: Webhook, current: SiteRecord | undefined): Webhook {
  const webhook = { ...stored, ...siteOf(stored) };
  if (!current || current.siteId === webhook.siteId) return webhook;
  const { filter } = webhook;
  const typedNames = listsIn(typedNamesOf(webhook));
  return {
    ...withNames(webhook, typedNames),
    typedNames,
    siteId: current.siteId,
    // A search that began before this time is not resumed, since its cursor is the old Jira's.
    updatedAt: Math.max(webhook.updatedAt, current.replacedAt ?? 0),
    filter: filter && { ...filter, predicate: { ask: true }, needsJira: true, checked: undefined },
  };
}

/** Backfill and reconciliation send each issue as an update, so they need this to be true. */
export const takesIssueUpdates = ({ events = [] }: Pick<Definition, 'events'>): boolean =>
  typesTakenBy(events).some(({ eventType }) => eventType === ISSUE_UPDATED);

export const takesIssueCreates = ({ events = [] }: Pick<Definition, 'events'>): boolean =>
  typesTakenBy(events).some(({ eventType }) => eventType === ISSUE_CREATED);

/** Whether an issue's burst is evaluated by its net result, and not event by event. */
export const usesNetResult = (webhook: Webhook): boolean =>
  webhook.on === 'enter' || Boolean(webhook.watchFields ?? presetOf(webhook));

export const mergesCreate = (
  webhook: Pick<Definition, 'mergeCreate' | 'preset' | 'slack'>,
): boolean => webhook.mergeCreate ?? presetOf(webhook) !== undefined;

/** Whether its behaviour depends on knowing which issues the receiver has, however old they are. */
export const tracksIssues = ({ notifyOnLeave, reconcileSeconds, on, slack }: Webhook): boolean =>
  notifyOnLeave || reconcileSeconds !== undefined || on === 'enter' || slack !== undefined;

/** The rate limit. A schedule has no default, since it sends far less often than chat services allow. */
export function rateOf(webhook: Webhook): number | undefined {
  const preset = webhook.schedule ? undefined : presetOf(webhook);
  return webhook.ratePerSecond ?? (preset && presetRatePerSecond[preset]);
}
