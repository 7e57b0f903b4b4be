// Turns what Jira shows of an issue's past into the events that it would have sent. This file does no I/O.
import { netChanges } from '../../events/fold.ts';
import type { Jira } from '../../jira/client.ts';
import { type Body, type ChangeItem, type Issue, issueTime } from '../../jira/events/body.ts';
import { WORK_LOGGED } from '../../jira/events/catalogue.ts';
import { eventsIn, type Named } from '../../jira/events/naming.ts';
import { withChangesSince } from '../../jira/changes-since.ts';
import { changesField } from '../../jira/fields.ts';
import { entriesIn, type HistoryEntry, issueShownWith } from '../../jira/issue-lists.ts';
import { asFiltersNeedIt, withFilteredFields } from '../../jira/jql/before.ts';
import { lastEditedAt } from '../../jira/restriction.ts';
import { idOf } from '../../jira/search.ts';
import { idAt, type Json, own } from '../../platform/json.ts';

/** An issue as it is now, with its whole lists. */
export interface IssueWithPast {
  issue: Issue;
  /** Oldest first. */
  history: HistoryEntry[];
  comments: Json[];
  worklogs: Json[];
}

export interface PastEvent extends Named {
  at: number;
  recovered: true;
  /** For a comment or a worklog, the latest time at which its text is known to have been as it is. */
  readAt?: number;
  /** Set on an update of the issue that Jira made because of a worklog or a link. */
  causedBy?: { noun: 'worklog'; id: string } | { noun: 'issuelink' };
}

export type Cause = NonNullable<PastEvent['causedBy']>['noun'];

type Deployment = Jira['deployment'];
type PastBody = Body & { timestamp: number };

const itemFor = (items: ChangeItem[], name: string): ChangeItem | undefined =>
  items.find((item) => idAt(item, 'field') === name && idAt(item, 'fieldtype') !== 'custom');

type WorklogChange = { id: string; name: 'work_logged' | 'worklog_updated' | 'worklog_deleted' };

function worklogChangeIn(items: ChangeItem[]): WorklogChange | undefined {
  const item = itemFor(items, 'WorklogId');
  const [from, to] = [idAt(item, 'from'), idAt(item, 'to')];
  if (!from) return to ? { id: to, name: 'work_logged' } : undefined;
  return {
    id: from,
    name: itemFor(items, 'WorklogTimeSpent') ? 'worklog_deleted' : 'worklog_updated',
  };
}

function updateNameOf(items: ChangeItem[]): string {
  const changes = (field: string): boolean => items.some((item) => changesField(item, field));
  if (changes('key')) return 'moved';
  if (changes('status')) return 'generic';
  return changes('assignee') && items.length === 1 ? 'assigned' : 'updated';
}

function updateFor(issue: Issue, entry: HistoryEntry, deployment: Deployment): PastBody {
  const { id, at, author, items } = entry;
  const worklog = worklogChangeIn(items);
  return {
    timestamp: at,
    webhookEvent: worklog && deployment === 'datacenter' ? WORK_LOGGED : 'jira:issue_updated',
    issue_event_type_name: `issue_${worklog?.name ?? updateNameOf(items)}`,
    user: author,
    issue,
    changelog: { id, items },
  };
}

function causeOf(items: ChangeItem[]): PastEvent['causedBy'] {
  const worklog = worklogChangeIn(items);
  if (worklog) return { noun: 'worklog', id: worklog.id };
  return items.every((item) => changesField(item, 'issuelinks'))
    ? { noun: 'issuelink' }
    : undefined;
}

/** Jira keeps only the last version of a comment or a worklog, so only its last edit can be seen. */
function versionsOf(entry: Json): { isEdit: boolean; at: number; user: unknown }[] {
  const [createdAt, editedAt] = [Date.parse(idAt(entry, 'created') ?? ''), lastEditedAt(entry)];
  const edit = { isEdit: true, at: editedAt, user: entry.updateAuthor };
  return [
    { isEdit: false, at: createdAt, user: entry.author },
    ...(editedAt > createdAt ? [edit] : []),
  ];
}

function entryBodies(issue: Issue, noun: 'comment' | 'worklog', entry: Json): PastBody[] {
  return versionsOf(entry).map(({ isEdit, at, user }) => ({
    timestamp: at,
    webhookEvent: `${noun}_${isEdit ? 'updated' : 'created'}`,
    user,
    [noun]: entry,
    issue: issueShownWith(issue, entry),
  }));
}

/** Data Center also reports a comment as an update of its issue. */
const commentUpdates = (issue: Issue, comment: Json): PastBody[] =>
  versionsOf(comment).map(({ isEdit, at, user }) => ({
    timestamp: at,
    webhookEvent: 'jira:issue_updated',
    issue_event_type_name: isEdit ? 'issue_comment_edited' : 'issue_commented',
    user,
    issue,
    comment,
  }));

function worklogDelete({ issue, worklogs }: IssueWithPast, entry: HistoryEntry): PastBody[] {
  const { id, name } = worklogChangeIn(entry.items) ?? {};
  if (name !== 'worklog_deleted' || worklogs.some((each) => idAt(each, 'id') === id)) return [];
  const worklog = { id, issueId: idOf(issue) };
  const shown = issueShownWith(issue, worklog);
  return [{ timestamp: entry.at, webhookEvent: name, user: entry.author, worklog, issue: shown }];
}

/**
 * Only Cloud has these webhooks, and they do not name the issue. Nor do these, so that both reach the
 * same receivers. Of a file that has been deleted, the history has only the id and name.
 */
function attachmentBodies(issue: Issue, { at, author, items }: HistoryEntry): PastBody[] {
  const files = entriesIn(issue.fields, 'attachment');
  return items
    .filter((item) => changesField(item, 'attachment'))
    .flatMap((item) => {
      const removedId = idAt(item, 'from');
      const attachment = removedId
        ? { id: removedId, filename: idAt(item, 'fromString') }
        : files.find((file) => idAt(file, 'id') === idAt(item, 'to'));
      if (!attachment) return [];
      const webhookEvent = `attachment_${removedId ? 'deleted' : 'created'}`;
      return { timestamp: at, webhookEvent, user: author, attachment };
    });
}

/** The history names the other issue and not the link, so only a link that still exists can be found. */
function linkCreates({ issue, history }: IssueWithPast): PastBody[] {
  const links = entriesIn(issue.fields, 'issuelinks').map((link) => {
    const direction = link.outwardIssue ? 'outward' : 'inward';
    return { link, direction, other: link[`${direction}Issue`] };
  });
  return links.flatMap(({ link, direction, other }) => {
    const key = idAt(other, 'key');
    const isOnlyLink = links.filter((each) => idAt(each.other, 'key') === key).length === 1;
    const wording = ` ${idAt(link, 'type', direction)} ${key}`;
    const madeIt = (item: ChangeItem): boolean =>
      changesField(item, 'issuelinks') &&
      idAt(item, 'to') === key &&
      (isOnlyLink || Boolean(idAt(item, 'toString')?.endsWith(wording)));
    const entry = history.findLast(({ items }) => items.some(madeIt));
    if (!entry) return [];
    const ends = [Number(idOf(issue)), Number(idAt(other, 'id'))];
    const [sourceIssueId, destinationIssueId] = direction === 'outward' ? ends : ends.toReversed();
    const issueLinkType = {
      id: Number(idAt(link, 'type', 'id')) || undefined,
      name: own(link, 'type', 'name'),
      outwardName: own(link, 'type', 'outward'),
      inwardName: own(link, 'type', 'inward'),
    };
    const issueLink = { id: Number(link.id), sourceIssueId, destinationIssueId, issueLinkType };
    return {
      timestamp: entry.at,
      webhookEvent: 'issuelink_created',
      user: entry.author,
      issueLink,
    };
  });
}

/** A deleted comment leaves an entry that does not say which comment it was, and that no webhook has. */
const isChange = ({ items }: HistoryEntry): boolean =>
  items.some((item) => !changesField(item, 'comment'));

/** Whether Jira sends an event of the issue's own that has its present state. */
export const hasStateEvent = (
  { issue, history }: IssueWithPast,
  sendsUpdatesFor: Set<Cause>,
): boolean =>
  issueTime(issue, 'created') >= issueTime(issue, 'updated') ||
  history.slice(-1).some((entry) => {
    const cause = causeOf(entry.items)?.noun;
    return (
      entry.at >= issueTime(issue, 'updated') &&
      isChange(entry) &&
      (!cause || sendsUpdatesFor.has(cause))
    );
  });

/**
 * The update for an edit that moved `updated` and left no other trace, if the last edit was one. It may
 * have been a restriction to roles, or only a comment that the token may not see.
 */
export function untracedUpdate({
  issue,
  history,
  comments,
  worklogs,
}: IssueWithPast): PastEvent | undefined {
  const at = issueTime(issue, 'updated');
  const traces = [
    issueTime(issue, 'created'),
    history.at(-1)?.at ?? 0,
    ...[...comments, ...worklogs].map(lastEditedAt),
  ];
  if (!at || traces.some((time) => time >= at)) return undefined;
  const body = {
    timestamp: at,
    webhookEvent: 'jira:issue_updated',
    issue_event_type_name: 'issue_updated',
    issue,
  };
  return { ...(eventsIn({ ...body, changelog: { items: [] } })[0] as Named), at, recovered: true };
}

/** The net changes from each entry to the present, as far as a filter can read them. */
function changesFromEachEntry(history: HistoryEntry[], oldestAt: number): ChangeItem[][] {
  const fromEntry: ChangeItem[][] = [];
  for (let index = history.length - 1; (history[index]?.at ?? -1) >= oldestAt; index--) {
    const items = (history[index] as HistoryEntry).items.flatMap(
      (item) => asFiltersNeedIt(item) ?? [],
    );
    fromEntry[index] = netChanges([items, fromEntry[index + 1] ?? []]);
  }
  return fromEntry;
}

/** The events that happened to an issue, or to something in it, at `from` or later. Oldest first. */
export function eventsInPast(
  past: IssueWithPast,
  deployment: Deployment,
  from: number,
): PastEvent[] {
  const { issue, history, comments, worklogs } = past;
  const fromEntry = changesFromEachEntry(history, from);
  const events: PastEvent[] = [];

  /** `nextEntry` is the index of the first entry in the history that came after the event. */
  function add(body: PastBody, nextEntry: number, causedBy?: PastEvent['causedBy']): void {
    if (!(body.timestamp >= from)) return;
    const since = fromEntry[nextEntry] ?? [];
    // A link passes a filter if either of its issues does, so only this one's security level counts.
    const relevant = body.issueLink
      ? since.filter((item) => changesField(item, 'security'))
      : since;
    const isPartial = body.issue !== undefined && body.issue !== issue;
    const [event] = eventsIn(
      withChangesSince(body, relevant, isPartial ? withFilteredFields(issue) : undefined),
    ) as [Named];
    const entry = event.updatedAt ? undefined : (body.comment ?? body.worklog);
    const readAt = entry ? Math.max(lastEditedAt(entry), issueTime(issue, 'updated')) : undefined;
    events.push({ ...event, at: body.timestamp, recovered: true, readAt, causedBy });
  }

  const create = {
    timestamp: issueTime(issue, 'created'),
    webhookEvent: 'jira:issue_created',
    issue_event_type_name: 'issue_created',
    user: own(issue, 'fields', 'creator'),
    issue,
  };
  add(create, 0);
  for (const [index, entry] of history.entries()) {
    if (entry.at < from || !isChange(entry)) continue;
    const attachments = deployment === 'cloud' ? attachmentBodies(issue, entry) : [];
    for (const body of [...worklogDelete(past, entry), ...attachments]) add(body, index + 1);
    add(updateFor(issue, entry, deployment), index + 1, causeOf(entry.items));
  }
  const others = [
    ...comments.flatMap((comment) => entryBodies(issue, 'comment', comment)),
    ...(deployment === 'datacenter' ? comments.flatMap((each) => commentUpdates(issue, each)) : []),
    ...worklogs.flatMap((worklog) => entryBodies(issue, 'worklog', worklog)),
    ...linkCreates(past),
  ];
  for (const body of others.filter(({ timestamp }) => timestamp >= from))
    add(body, history.findLastIndex(({ at }) => at <= body.timestamp) + 1);
  return events.sort((a, b) => a.at - b.at);
}
