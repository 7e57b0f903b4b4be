// The kinds of body that a delivery can have, and how each is built from its stored events.
import {
  type BodySource,
  LEAVE,
  type PayloadKind,
  type PreparedRequest,
} from '../delivery/index.ts';
import { type EventMeta, isBehind } from '../events/event.ts';
import { foldBurst, loadBurst } from '../events/fold.ts';
import { requireEvents, type StoredEvent } from '../events/store.ts';
import type { Body, Issue } from '../jira/events/body.ts';
import { ISSUE_UPDATED, SUMMARY, typeNamed } from '../jira/events/catalogue.ts';
import type { Project } from '../jira/jql/projects.ts';
import { isoTime } from '../platform/clock.ts';
import type { Host } from '../platform/host.ts';
import { idAt, type Json } from '../platform/json.ts';
import type { Escalation } from './chat/escalation.ts';
import type { RenderContext } from './templates/links.ts';

/** One kind of body. A new kind is a new policy, listed in `POLICIES`. */
export interface PayloadPolicy extends PayloadKind {
  /** The body before redaction and rendering. Throws `EventUnavailable`. */
  build(host: Host, source: BodySource): Promise<Body>;
  /** The same issues in several bodies, for a kind that can be too large to hold at once. */
  parts?(host: Host, source: BodySource): AsyncIterable<Body>;
}

/** What was decided when a request was prepared. It is stored with the request, for exact repeats. */
export type Inputs = Pick<
  RenderContext,
  'people' | 'issues' | 'slackIds' | 'keepsSurrogates' | 'keepsOldWording'
> & {
  /** Issues, comments and worklogs to leave out, as entities such as `comment:10001`. */
  hidden?: string[];
  /** The linked issues and epics that Jira said are not secured. Others show only their keys. */
  openIssues?: string[];
  /** For a team's webhook, those of its projects that the body mentions. Other issues show only their keys. */
  projects?: Project[];
  /** The related issues that have left those projects since the body was made. */
  movedOut?: string[];
  /** The ids of the past changes to leave out of a backfill's history. */
  withheldChanges?: string[];
  /** Set on a delete that goes with nothing but ids. */
  idsOnly?: true;
  /** The key by which the receiver knows the issue, for a leave notice or a delete with only ids. */
  issueKey?: string;
  leftAt?: number;
  /** Set on the leave notice of a comment or a worklog. */
  leftFrom?: { eventType: string; issueId?: string };
  /** For a template or a preset, the id of the site that links lead to. */
  siteId?: string;
  /** Set on a request that was first sent without `hookwell.site`, so that its bytes stay the same. */
  omitsSite?: true;
  /** The same, for the ids in `hookwell.history`. */
  omitsHistoryIds?: true;
  /** Set on an escalation's chat message. */
  escalation?: Escalation;
  /** For a template, the URL's host, since some chat services need more to be escaped. */
  targetHost?: string;
  /** The erasures that had changed its events. A request from before one of them is not repeated. */
  erasureIds?: string[];
};

export const inputsOf = ({ inputs }: Pick<PreparedRequest, 'inputs'>): Inputs => inputs ?? {};

/** A delete that tells the receiver which entity has gone, and nothing else about it. */
function withIdsOnly(body: Body, meta: EventMeta, issueKey: string | undefined): Body {
  const { timestamp, webhookEvent, eventType, hookwell } = body;
  const { subject } = typeNamed(meta.eventType);
  const [issueId] = meta.issueIds;
  return {
    timestamp,
    webhookEvent,
    eventType,
    [subject]: { id: idAt(body, subject, 'id') ?? meta.elementId },
    ...(issueId && { issue: { id: issueId, key: issueKey } }),
    hookwell: { ...(hookwell as Json), history: [] },
  };
}

/** A create that is merged with the edits in its window is sent as a create, with the newest state. */
function asCreate({ changelog: _changes, ...folded }: Body, create: Body, eventType: string): Body {
  const hookwell = { ...(folded.hookwell as Json), eventType };
  return { ...create, timestamp: folded.timestamp, issue: folded.issue, hookwell };
}

/** A burst of events about one entity, folded into Jira's newest body with the net changes. */
export const eventPayload: PayloadPolicy = {
  kind: 'event',
  merge: 'coalesce',
  async build(host, { content, request, cache }) {
    const events = await requireEvents(host, content.eventIds, cache);
    const burst = await loadBurst(events);
    const [state] = await requireEvents(host, request.stateId ? [request.stateId] : [], cache);
    // A searched or recovered event has the state in which it was read, which can be the newest without being last.
    const newest = events.reduce((a, b) => (isBehind(b, a) ? a : b));
    const read =
      (newest.readAt ?? newest.recovered) && newest !== events.at(-1) ? newest : undefined;
    const { idsOnly, issueKey, omitsHistoryIds, withheldChanges } = inputsOf(request);
    burst.pastChanges = burst.pastChanges?.filter(({ id }) => !withheldChanges?.includes(id));
    if (omitsHistoryIds) for (const edit of burst.edits) delete edit.id;
    const body = foldBurst(burst, request, await (state ?? read)?.loadBody());
    const { meta } = burst.newest;
    if (idsOnly || meta.erasedAt)
      return withIdsOnly(body, meta, idsOnly ? issueKey : meta.issueKey);
    const create = events.find(({ eventType }) => typeNamed(eventType).phase === 'create');
    return create && create.eventType !== meta.eventType
      ? asCreate(body, await create.loadBody(), create.eventType)
      : body;
  },
};

/** The events by which an issue entered the filter of a webhook that has `on: enter`. */
export const entryPayload: PayloadPolicy = {
  kind: 'entry',
  merge: 'never',
  async build(host, source) {
    const body = await eventPayload.build(host, source);
    const { escalation } = inputsOf(source.request);
    const added = { entered: true, ...(escalation && { escalation }) };
    return { ...body, hookwell: { ...(body.hookwell as Json), ...added } };
  },
};

/** Tells a receiver to drop an issue, a comment or a worklog. It has ids and a known key, and no content. */
export const leavePayload: PayloadPolicy = {
  kind: LEAVE,
  merge: 'coalesce',
  async build(_host, { content, request, elementId }) {
    const { deliveryId, sequence } = request;
    const { issueKey, leftAt = 0, leftFrom } = inputsOf(request);
    const { eventType, issueId } = leftFrom ?? { eventType: ISSUE_UPDATED, issueId: elementId };
    const { jiraNames, subject } = typeNamed(eventType);
    return {
      timestamp: leftAt,
      webhookEvent: jiraNames[0],
      ...(leftFrom && { [subject]: { id: elementId } }),
      issue: { id: issueId, key: issueKey },
      hookwell: {
        deliveryId,
        eventType,
        elementId,
        sequence,
        eventCount: 1,
        firstAt: isoTime(leftAt),
        lastAt: isoTime(leftAt),
        history: [],
        left: true,
        leftReason: content.leftReason,
      },
    };
  },
};

/** The stored bodies that hold a list, one at a time. A replay sends the newest list. */
async function* listParts(
  host: Host,
  { content, request, cache }: BodySource,
): AsyncGenerator<Body> {
  const [list] = (await requireEvents(
    host,
    [request.stateId ?? (content.eventIds[0] as string)],
    cache,
  )) as [StoredEvent];
  const { parts: ids = [] } = list;
  const earlier = await requireEvents(host, ids, cache);
  for (const part of earlier.sort((a, b) => ids.indexOf(a.id) - ids.indexOf(b.id)))
    yield await part.loadBody();
  const { issues, scheduledFor } = await list.loadBody();
  yield { issues, hookwell: { deliveryId: request.deliveryId, scheduledFor } };
}

/** The issues that a schedule's search found. A later list replaces one that is still unsent. */
export const listPayload: PayloadPolicy = {
  kind: 'list',
  merge: 'replace',
  parts: listParts,
  async build(host, source) {
    const all = await Array.fromAsync(listParts(host, source));
    const issues = all.flatMap((part) => part.issues ?? []);
    return { issues, hookwell: { ...(all.at(-1)?.hookwell as Json), issueCount: issues.length } };
  },
};

/** One chat message that stands for a long backlog. Each of its events is one part of that backlog. */
export const summaryPayload: PayloadPolicy = {
  kind: 'summary',
  merge: 'coalesce',
  async build(host, { content, request: { deliveryId }, cache }) {
    const issues = new Map<unknown, Issue>();
    let eventCount = 0;
    for (const part of await requireEvents(host, content.eventIds, cache)) {
      const body = await part.loadBody();
      for (const issue of body.issues as Issue[]) issues.set(issue.id, issue);
      eventCount += body.eventCount as number;
    }
    return {
      issues: [...issues.values()],
      hookwell: { deliveryId, eventType: SUMMARY, eventCount, issueCount: issues.size },
    };
  },
};

/** A ready-made body, for a test or a preview. Its one event exists only in memory. */
export const samplePayload: PayloadPolicy = {
  kind: 'sample',
  merge: 'never',
  async build(host, { content, cache }) {
    const [event] = (await requireEvents(host, content.eventIds, cache)) as [StoredEvent];
    return event.loadBody();
  },
};

const POLICIES = [
  eventPayload,
  entryPayload,
  leavePayload,
  listPayload,
  summaryPayload,
  samplePayload,
];

export function policyOf(kind: string): PayloadPolicy {
  const policy = POLICIES.find((each) => each.kind === kind);
  if (!policy) throw new Error(`There is no kind of payload named ${kind}`);
  return policy;
}

/** A delivery's body in one or more parts, none of which is too large to hold. */
export async function* loadParts(host: Host, source: BodySource): AsyncGenerator<Body> {
  const policy = policyOf(source.content.kind);
  yield* policy.parts?.(host, source) ?? [await policy.build(host, source)];
}
