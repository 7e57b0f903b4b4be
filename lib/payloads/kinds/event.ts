import { type EventMeta, isBehind } from '../../events/event.ts';
import { foldBurst, loadBurst } from '../../events/fold.ts';
import { requireEvents } from '../../events/store.ts';
import type { Body } from '../../jira/events/body.ts';
import { typeNamed } from '../../jira/events/catalogue.ts';
import { idAt, type Json } from '../../platform/json.ts';
import { inputsOf, type PayloadPolicy } from './policy.ts';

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
    // An issue from a search has the time of its last edit, so its state can be the newest without being last.
    const newest = events.reduce((a, b) => (isBehind(b, a) ? a : b));
    const searched = newest.readAt && newest !== events.at(-1) ? newest : undefined;
    const body = foldBurst(burst, request, await (state ?? searched)?.loadBody());
    const { idsOnly, issueKey } = inputsOf(request);
    if (idsOnly) return withIdsOnly(body, burst.newest.meta, issueKey);
    const create = events.find(({ eventType }) => typeNamed(eventType).phase === 'create');
    return create && create.eventType !== burst.newest.meta.eventType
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
    return { ...body, hookwell: { ...(body.hookwell as Json), entered: true } };
  },
};
