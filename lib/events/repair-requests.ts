// Jira changes issues without an event for each of them, as when a sprint closes or a user is renamed.
// Each mirror has one item that lists the subjects of such changes, and `features/mirror/repair.ts`
// works through it. So however many events come, there is one job for each mirror.
import { wake } from '../due/wake.ts';
import { isArchivedIssue } from '../jira/archives.ts';
import { type Body, type ChangeItem, changeItemsOf } from '../jira/events/body.ts';
import { typeNamed } from '../jira/events/catalogue.ts';
import { fitsKey } from '../jira/events/naming.ts';
import { canonicalField, changesField } from '../jira/fields.ts';
import {
  FIELDS_WITH_RELATIVES,
  mayHaveChildren,
  relativeIdsOf,
  SHOWN_OF_RELATIVE,
} from '../jira/relatives.ts';
import { ttlAt } from '../platform/aws/items.ts';
import { EXISTS, type Key, type Table, table } from '../platform/aws/table.ts';
import { DAY, SECOND } from '../platform/clock.ts';
import type { Host } from '../platform/host.ts';
import { idAt } from '../platform/json.ts';
import { forEachMirror, mirrorRowOf } from '../webhooks/mirror-rows.ts';
import type { Webhook } from '../webhooks/webhook.ts';
import type { EventMeta } from './event.ts';
import { takesProjectAway } from './gone-projects.ts';

/** The kinds of object that an issue's fields can show, and that Jira sends events about. */
const SHOWN_NOUNS = ['sprint', 'project', 'version', 'user', 'component', 'issuetype'] as const;

/** The kinds of subject whose issues a search finds. */
export const SEARCHED_NOUNS = [...SHOWN_NOUNS, 'relative', 'parent'] as const;
export type SearchedNoun = (typeof SEARCHED_NOUNS)[number];

/**
 * Says which issues to repair: those that show an object, one issue, or those of a project that has
 * gone, by its key. A `relative` is an issue that shows another one which has changed, and a `parent`
 * stands for an epic's children. `all` is for a change whose issues no search can find.
 */
export type Subject = `${SearchedNoun | 'issue' | 'gone-project'} ${string}` | 'all';

/** More subjects than this are not listed. Every issue is checked instead. */
export const MAX_SUBJECTS = 200;

/** A repair starts this long after its first request, so that related events share it. */
const GATHER_MS = 20 * SECOND;

const KEPT_MS = 7 * DAY;

const requests = (host: Host): Table<Key & { subjects?: Set<Subject> }> => table(host, 'events');
const keyOf = (webhookId: string): Key => ({ pk: `repair-requests ${webhookId}` });

/** What a mirror must look at after this event, if anything. */
function subjectOf({ eventType, elementId }: EventMeta, body: Body): Subject | undefined {
  const { noun, phase } = typeNamed(eventType);
  if (noun === 'issue') return isArchivedIssue(body.issue) ? `issue ${elementId}` : undefined;
  const shown = SHOWN_NOUNS.find((each) => each === noun);
  if (!shown || phase === 'create' || eventType === 'avi:jira:moved:version') return undefined;
  if (takesProjectAway(eventType)) {
    const key = idAt(body, 'project', 'key');
    return key && fitsKey(key) ? `gone-project ${key}` : 'all';
  }
  // JQL cannot name what has been deleted. The issues of a merged version now show the other one.
  if (phase !== 'change') {
    const mergedTo = idAt(body, 'version', 'mergedTo', 'id');
    return mergedTo && fitsKey(mergedTo) ? `version ${mergedTo}` : 'all';
  }
  // Data Center's JQL takes a user's name, and its events are known by the user's key.
  const name = shown === 'user' && !idAt(body, 'user', 'accountId') && idAt(body, 'user', 'name');
  return `${shown} ${name && fitsKey(name) ? name : elementId}`;
}

/** A change to any of these alters what a mirror is sent of the issue inside its relatives. */
const SEEN_IN_RELATIVES = [...SHOWN_OF_RELATIVE, 'key', 'security'];

/** The issues that show this event's issue, if the event changes what they show. */
function relativesToRepair({ eventType, elementId }: EventMeta, body: Body): Subject[] {
  const { noun, phase } = typeNamed(eventType);
  const isSeen = (item: ChangeItem): boolean =>
    SEEN_IN_RELATIVES.some((field) => changesField(item, field));
  if (noun !== 'issue' || (phase === 'change' && !changeItemsOf(body).some(isSeen))) return [];
  const relatives = relativeIdsOf(body.issue)
    .filter(fitsKey)
    .map((id) => `relative ${id}` as const);
  const hasChildren = phase !== 'create' && mayHaveChildren(body.issue);
  return hasChildren ? [...relatives, `parent ${elementId}`] : relatives;
}

const isSentRelatives = ({ privacy: { fields } }: Webhook): boolean =>
  fields?.some((field) => FIELDS_WITH_RELATIVES.includes(canonicalField(field))) ?? true;

/** Requests the repair of whatever issues this event changes without an event of their own. */
export async function requestRepairsFor(
  host: Host,
  webhooks: Webhook[],
  event: EventMeta,
  body: Body,
): Promise<void> {
  const subject = subjectOf(event, body);
  if (subject) await requestRepair(host, webhooks, subject);
  const relatives = relativesToRepair(event, body);
  if (relatives.length > 0)
    await requestRepair(host, webhooks.filter(isSentRelatives), ...relatives);
}

/** Has each mirror among the webhooks repair the subjects' issues soon. */
export async function requestRepair(
  host: Host,
  webhooks: Webhook[],
  ...subjects: Subject[]
): Promise<void> {
  const now = host.clock.now();
  const room = MAX_SUBJECTS - subjects.length;
  await forEachMirror(webhooks, async (mirror) => {
    const add = (added: Subject[], condition?: string): Promise<unknown> =>
      requests(host).update(keyOf(mirror.id), {
        add: ['#subjects :added'],
        set: ['#ttl = :ttl'],
        condition,
        values: { added: new Set(added), ttl: ttlAt(now + KEPT_MS), room },
      });
    const fits = 'attribute_not_exists(#subjects) OR size(#subjects) <= :room';
    if (room < 0 || !(await add(subjects, fits))) await add(['all']);
    await wake(host, mirrorRowOf(mirror, 'repair'), now + GATHER_MS);
  });
}

export async function loadRequests(host: Host, webhookId: string): Promise<Subject[]> {
  const [item] = await requests(host).getMany([keyOf(webhookId)]);
  return [...(item?.subjects ?? [])];
}

/** Call it before Jira is read about the subjects. An event that comes later then adds its subject again. */
export async function clearRequests(
  host: Host,
  webhookId: string,
  subjects: Subject[],
): Promise<void> {
  if (subjects.length === 0) return;
  await requests(host).update(keyOf(webhookId), {
    delete: ['#subjects :subjects'],
    condition: EXISTS,
    values: { subjects: new Set(subjects) },
  });
}
