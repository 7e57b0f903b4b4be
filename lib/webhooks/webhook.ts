import { ISSUE_CREATED, ISSUE_UPDATED, typesTakenBy } from '../jira/events/catalogue.ts';
import type { Filter } from '../jira/jql/predicate.ts';
import type { SiteRecord } from '../jira/site-store.ts';
import type { Site } from '../jira/site.ts';
import { siteOf } from '../jira/site.ts';
import type { Sealed } from '../platform/aws/seal.ts';
import type { Definition } from './definition.ts';
import type { DestinationKind } from './destination.ts';
import { presetOf, presetRatePerSecond } from './presets.ts';
import { listsIn, type TypedNames, typedNamesOf, withNames } from './resolved-names.ts';

type SecretKey = 'url' | 'headers' | 'oauth' | 'secret';

export interface Credentials extends Pick<Definition, SecretKey | DestinationKind> {
  secret: string;
  /** The secret before the last rotation, which still signs until `until`. */
  previous?: { secret: string; until: number };
}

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
}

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
    ...open
  } = webhook;
  const { typedNames, on = 'change', ...definition } = open;
  return withNames({ ...definition, on }, typedNamesOf(webhook));
}

/**
 * A stored webhook, on the Jira that its site has now. The ids of projects, fields and users that
 * an earlier Jira gave mean other things in this one. So until the webhook is saved again, Jira
 * evaluates all of its filter, and its names stand as they were typed.
 */
export function onPresentJira(stored: Webhook, present: SiteRecord | undefined): Webhook {
  const webhook = { ...stored, ...siteOf(stored) };
  if (!present || present.siteId === webhook.siteId) return webhook;
  const { filter } = webhook;
  const typedNames = listsIn(typedNamesOf(webhook));
  return {
    ...withNames(webhook, typedNames),
    typedNames,
    siteId: present.siteId,
    // A search that began before this time is not resumed, since its cursor is the old Jira's.
    updatedAt: Math.max(webhook.updatedAt, present.replacedAt ?? 0),
    filter: filter && { ...filter, predicate: { ask: true }, needsJira: true, checked: undefined },
  };
}

/** Backfill and reconciliation send each issue as an update, so they need this to be true. */
export const takesIssueUpdates = ({ events = [] }: Pick<Definition, 'events'>): boolean =>
  typesTakenBy(events).some(({ eventType }) => eventType === ISSUE_UPDATED);

export const takesIssueCreates = ({ events = [] }: Pick<Definition, 'events'>): boolean =>
  typesTakenBy(events).some(({ eventType }) => eventType === ISSUE_CREATED);

/**
 * A template or a preset usually posts to a chat channel, where Jira's permissions do not apply.
 */
export const includesRestricted = (
  webhook: Pick<Definition, 'includeRestricted' | 'template' | 'preset' | 'slack'>,
): boolean => webhook.includeRestricted ?? (webhook.template === undefined && !presetOf(webhook));

/** Whether an issue's burst is evaluated by its net result, and not event by event. */
export const goesByNetResult = (webhook: Webhook): boolean =>
  webhook.on === 'enter' || Boolean(webhook.watchFields ?? presetOf(webhook));

export const mergesCreate = (
  webhook: Pick<Definition, 'mergeCreate' | 'preset' | 'slack'>,
): boolean => webhook.mergeCreate ?? presetOf(webhook) !== undefined;

/** Whether its behaviour depends on knowing which issues the receiver has, however old they are. */
export const tracksIssues = ({ notifyOnLeave, reconcileSeconds, on, slack }: Webhook): boolean =>
  notifyOnLeave || reconcileSeconds !== undefined || on === 'enter' || slack !== undefined;

/**
 * The rate limit. A schedule gets no default, since it sends far less often than chat services
 * allow.
 */
export function rateOf(webhook: Webhook): number | undefined {
  const preset = webhook.schedule ? undefined : presetOf(webhook);
  return webhook.ratePerSecond ?? (preset && presetRatePerSecond[preset]);
}
