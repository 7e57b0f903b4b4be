// Tells which of the issues that a search lists have a state that a webhook has not been given.
import { type Lane, LEAVE, loadLanes } from '../../delivery/index.ts';
import { eventIdsOf, loadBurstRows } from '../../due/bursts.ts';
import { loadWholeBurst } from '../../events/burst-packs.ts';
import { loadEvents, type StoredEvent } from '../../events/store.ts';
import type { Issue } from '../../jira/events/body.ts';
import { type Site, siteKey } from '../../jira/site.ts';
import { WRITES_AT_ONCE } from '../../platform/aws/table.ts';
import { eachOf } from '../../platform/batches.ts';
import type { Host } from '../../platform/host.ts';
import { asUpdate } from './searched.ts';

/** An issue as a search lists it: enough to tell whether a webhook has heard of this state. */
export interface Sighting {
  id: string;
  entity: string;
  updatedAt: number;
}

export interface Unseen extends Sighting {
  /** The receiver has the issue, or is about to be sent it. */
  receiverHasIt: boolean;
}

export function sightingOf(site: Site, issue: Issue): Sighting {
  const { elementId, entity, updatedAt = 0 } = asUpdate(issue).event;
  return { id: elementId, entity: siteKey(site, entity), updatedAt };
}

/** Whether the receiver has the issue, or is about to be sent it. */
export const holdsIssue = ({ receiverHasIt, deliveries }: Lane): boolean =>
  receiverHasIt !== undefined || deliveries.some(({ kind }) => kind !== LEAVE);

/** The events about an entity that are waiting in a burst for this webhook. */
export async function loadBurstEvents(
  host: Host,
  webhookId: string,
  entity: string,
): Promise<StoredEvent[]> {
  const stored = await loadBurstRows(host, entity);
  const rows = await Promise.all(stored.map((row) => loadWholeBurst(host, row)));
  const events = await loadEvents(host, rows.flatMap(eventIdsOf));
  return events.filter(({ results }) =>
    Object.values(results).some((byWebhook = {}) => webhookId in byWebhook),
  );
}

export const isInBurst = async (host: Host, webhookId: string, entity: string): Promise<boolean> =>
  (await loadBurstEvents(host, webhookId, entity)).length > 0;

/**
 * Compares issues with their lanes, and gives each difference that `compare` finds. An issue with
 * events in a burst is `waiting` instead: those events must go first, and may be all that was missing.
 */
export async function compareWithLanes<T>(
  host: Host,
  webhookId: string,
  sightings: Sighting[],
  compare: (lane: Lane, sighting: Sighting) => T | undefined,
): Promise<{ differences: Map<Sighting, T>; waiting: Sighting[] }> {
  async function findDifferences(some: Sighting[]): Promise<Map<Sighting, T>> {
    const lanes = await loadLanes(
      host,
      some.map(({ entity }) => ({ pk: webhookId, sk: entity })),
    );
    const found = new Map<Sighting, T>();
    for (const [index, sighting] of some.entries()) {
      const difference = compare(lanes[index] as Lane, sighting);
      if (difference !== undefined) found.set(sighting, difference);
    }
    return found;
  }
  const differing = [...(await findDifferences(sightings)).keys()];
  const inBurst = await eachOf(differing, WRITES_AT_ONCE, ({ entity }) =>
    isInBurst(host, webhookId, entity),
  );
  return {
    // Read the lanes again: an event may have moved from its burst to its lane between the two reads.
    differences: await findDifferences(differing.filter((_, index) => !inBurst[index])),
    waiting: differing.filter((_, index) => inBurst[index]),
  };
}

/** The issues whose state has not reached a webhook's lanes. */
export async function findUnseen(
  host: Host,
  webhookId: string,
  sightings: Sighting[],
): Promise<{ unseen: Unseen[]; waiting: Sighting[] }> {
  const { differences, waiting } = await compareWithLanes(
    host,
    webhookId,
    sightings,
    (lane, sighting) =>
      (lane.seenAt ?? 0) < sighting.updatedAt
        ? { ...sighting, receiverHasIt: holdsIssue(lane) }
        : undefined,
  );
  return { unseen: [...differences.values()], waiting };
}
