// A short text that stands for the content of an issue, a comment or a worklog, as a webhook sends it.
// It is recorded when a receiver accepts one, and a verification compares it with that of Jira's present
// state. So it must be the same for a webhook's body and for a REST reply about the same state. No I/O.
import { createHash } from 'node:crypto';
import type { BuiltBody } from '../../delivery/index.ts';
import type { Body, Issue } from '../../jira/events/body.ts';
import { typeNamed } from '../../jira/events/catalogue.ts';
import { isMarkedRestricted, mayBeInternal } from '../../jira/restriction.ts';
import { limitsOf } from '../../payloads/body.ts';
import type { Inputs } from '../../payloads/kinds.ts';
import { redact } from '../../payloads/redaction.ts';
import { SECOND } from '../../platform/clock.ts';
import { idAt, isObject, type Json, own } from '../../platform/json.ts';
import type { PayloadFormat } from '../../webhooks/format.ts';

/**
 * Cloud's webhooks lack `comment` and `worklog`, and a change to either moves `updated`.
 * `lastViewed` depends on who asks. Jira adds an issue's author to `watches` after its webhook.
 */
const IGNORED_FIELDS = new Set(['comment', 'worklog', 'lastViewed', 'watches']);

/** Links, whatever depends on who asks, and a service desk's running clocks. */
const IGNORED_KEYS = new Set([
  'self',
  '_links',
  'iconUrl',
  'avatarUrls',
  'hasVoted',
  'shouldDisplay',
  'showField',
  'nonEditableReason',
  'friendly',
  'ongoingCycle',
]);

/**
 * A field can refer to another of Jira's objects, such as a user, a version or a linked issue. How
 * much of that object is shown differs between webhooks and REST, but both always have these keys.
 */
const REFERENCE_KEYS = new Set([
  'id',
  'key',
  'name',
  'value',
  'child',
  'filename',
  'statusCategory',
  'state',
  'released',
  'releaseDate',
  'archived',
  'type',
  'inwardIssue',
  'outwardIssue',
  'fields',
  'displayName',
  'active',
]);
const CLOUD_USER_KEYS = new Set(['accountId', 'displayName', 'active']);

function countsIn(object: Json, key: string): boolean {
  if ('accountId' in object) return CLOUD_USER_KEYS.has(key);
  const isReference = 'self' in object && ('id' in object || 'displayName' in object);
  return isReference ? REFERENCE_KEYS.has(key) : !IGNORED_KEYS.has(key);
}

const TIME = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:?\d\d)$/;
/** The Development field is a cache of other tools' data, which Jira refreshes by itself. */
const DEVELOPMENT_SUMMARY = /^\{(\}$|summaryBean=|.*json=\{"cachedValue")/;

const isContent = (fieldId: string, value: unknown): boolean =>
  !IGNORED_FIELDS.has(fieldId) &&
  !(
    fieldId.startsWith('customfield_') &&
    typeof value === 'string' &&
    DEVELOPMENT_SUMMARY.test(value)
  );

/** Data Center writes a sprint as Java does, with the object's address in memory. */
const JAVA_ADDRESS = /^(com\.atlassian\.[\w.$]+)@[\da-f]+/;

/** A time is written in the zone of whoever asks, and some databases drop its milliseconds. */
const normaliseText = (text: string): string =>
  TIME.test(text)
    ? `time ${Math.floor(Date.parse(text) / SECOND)}`
    : text.replace(JAVA_ADDRESS, '$1');

const joined = (parts: string[], open: string, close: string): string =>
  parts.length > 0 ? open + parts.sort().join() + close : '';

function normaliseObject(object: Json, counts: (key: string) => boolean): string {
  const entries = Object.keys(object).flatMap((key) => {
    const text = counts(key) ? normalise(object[key]) : '';
    return text ? `${JSON.stringify(key)}:${text}` : [];
  });
  return joined(entries, '{', '}');
}

/** One text for all the ways in which Jira writes a value. Null, absent and empty all give ''. */
function normalise(value: unknown): string {
  if (value === null || value === undefined || value === '') return '';
  if (Array.isArray(value)) return joined(value.map(normalise).filter(Boolean), '[', ']');
  if (isObject(value)) return normaliseObject(value, (key) => countsIn(value, key));
  // An id is a number in some places and text in others.
  return JSON.stringify(typeof value === 'string' ? normaliseText(value) : JSON.stringify(value));
}

/**
 * A fingerprint's last character. The comments and worklogs inside an issue are not in the
 * digest, so this records whether the body had restricted ones, or could have had any taken out. `possible` is
 * for a service desk's comment that does not say whether it is internal.
 */
const RESTRICTED_PARTS = { removed: '-', included: '+', possible: '?', none: '=' } as const;

function markRestrictedParts(issue: Issue, { includeRestricted }: PayloadFormat): string {
  if (!includeRestricted) return RESTRICTED_PARTS.removed;
  const redacted = redact({ issue }, { includeRestricted: false, isOpen: () => true });
  return redacted.issue === issue ? RESTRICTED_PARTS.none : RESTRICTED_PARTS.included;
}

/** It is stored in every issue's lane, which must stay within one write unit. */
const DIGEST_LENGTH = 10;

const digestOf = (shape: unknown[], content: string): string =>
  createHash('sha256')
    .update(JSON.stringify(shape))
    .update(content)
    .digest('base64url')
    .slice(0, DIGEST_LENGTH);

function fingerprintOfRedacted(issue: Issue, format: PayloadFormat): string {
  const fields = isObject(issue.fields) ? issue.fields : {};
  const digest = digestOf(
    [format.template, format.fields?.toSorted(), idAt(issue, 'key')],
    normaliseObject(fields, (id) => isContent(id, fields[id])),
  );
  return digest + markRestrictedParts(issue, format);
}

/** The fingerprint that an issue from a search would have, if it were sent in this format. */
export function fingerprintOfIssue(
  issue: Issue,
  format: PayloadFormat,
  inputs: Inputs = {},
): string {
  const redacted = redact({ issue }, limitsOf(format, inputs));
  return fingerprintOfRedacted(redacted.issue ?? {}, format);
}

/** What both webhooks and REST show of a comment or a worklog. A change of its audience moves `updated`. */
const ENTRY_KEYS = new Set([
  'body',
  'comment',
  'author',
  'updateAuthor',
  'created',
  'updated',
  'started',
  'timeSpentSeconds',
  'issueId',
]);

function markRestrictedEntry(body: Body, noun: string, format: PayloadFormat): string {
  if (!format.includeRestricted) return RESTRICTED_PARTS.removed;
  if (isMarkedRestricted(body[noun])) return RESTRICTED_PARTS.included;
  return mayBeInternal(body) ? RESTRICTED_PARTS.possible : RESTRICTED_PARTS.none;
}

/** The fingerprint of the comment or the worklog in an event's body. `noun` says which. */
export function fingerprintOfEntry(body: Body, noun: string, format: PayloadFormat): string {
  const entry = isObject(body[noun]) ? body[noun] : {};
  const content = normaliseObject(entry, (key) => ENTRY_KEYS.has(key));
  return digestOf([format.template], content) + markRestrictedEntry(body, noun, format);
}

/** Only an event about an issue itself, a comment or a worklog has a fingerprint. */
export function withFingerprint(built: BuiltBody): BuiltBody {
  const { payload, format } = built;
  const { noun } = typeNamed(idAt(payload, 'hookwell', 'eventType') ?? '');
  if (!payload || !isObject(own(payload, noun))) return built;
  if (noun === 'issue')
    return { ...built, fingerprint: fingerprintOfRedacted(payload.issue as Issue, format) };
  return noun === 'comment' || noun === 'worklog'
    ? { ...built, fingerprint: fingerprintOfEntry(payload, noun, format) }
    : built;
}

/** Whether the comment or worklog with this fingerprint was marked as restricted. */
export const showsRestriction = (fingerprint = ''): boolean =>
  fingerprint.endsWith(RESTRICTED_PARTS.included);

/** Whether a receiver that accepted one fingerprint has the content of the other. */
export function isSameContent(accepted: string, present: string): boolean {
  const marks = [accepted.at(-1), present.at(-1)];
  const { removed, included, possible } = RESTRICTED_PARTS;
  return (
    accepted.slice(0, -1) === present.slice(0, -1) &&
    !(marks.includes(removed) && (marks.includes(included) || marks.includes(possible)))
  );
}
