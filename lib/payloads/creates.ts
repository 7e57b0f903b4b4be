// An issue's create can come from Jira's webhook, or from reconciliation if that webhook is lost.
// A receiver gets one of the two, even if Jira's webhook turns out to be only late.
import {
  type Candidate,
  type LaneView,
  loadTakenEventIds,
  type SkipCode,
} from '../delivery/index.ts';
import { loadEvents, type StoredEvent } from '../events/store.ts';
import { ISSUE_CREATED } from '../jira/events/catalogue.ts';
import type { Host } from '../platform/host.ts';

export const isCreate = ({ eventType }: { eventType: string }): boolean =>
  eventType === ISSUE_CREATED;

/** The creates that have come into an issue's lane, whether or not they were sent. */
export async function loadCreates(
  host: Host,
  { webhookId, entity }: Pick<LaneView, 'webhookId' | 'entity'>,
): Promise<StoredEvent[]> {
  const ids = await loadTakenEventIds(host, { pk: webhookId, sk: entity }, ISSUE_CREATED);
  return (await loadEvents(host, ids)).filter(isCreate);
}

/** Why a create must not be sent, given what the receiver has already been told about its issue. */
export async function whyCreateIsOutdated(
  host: Host,
  { lane, delivery, events }: Candidate,
): Promise<SkipCode | undefined> {
  const create = events.find(isCreate);
  if (!create || delivery.state === 'unconfirmed') return undefined;
  // A search can still list a deleted issue, with a state that is no older than the delete's.
  if (create.searched && lane.tombstone?.cause === 'delete') return 'deleted-since';
  if (lane.receiver.has !== 'copy' || delivery.replayId) return undefined;
  const unsent = new Set(lane.deliveries.flatMap(({ eventIds }) => eventIds));
  const ended = (await loadCreates(host, lane)).filter(({ id }) => !unsent.has(id));
  return ended.some(({ searched }) => searched !== create.searched) ? 'duplicate' : undefined;
}
