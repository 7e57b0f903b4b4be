import * as z from 'zod';
import {
  type Endpoint,
  type Lane,
  type LaneKey,
  loadLanes,
  searchBacklog,
} from '../../delivery/index.ts';
import { countEvents } from '../../events/id-lists.ts';
import { isoTime, optionalTime } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import { holdOf } from './hold.ts';

export const backlogRowSchema = z
  .object({
    id: z.string().describe('Tells apart elements of different kinds that have the same id'),
    elementId: z.string(),
    issueKey: z.string().optional(),
    eventType: z.string().describe('Of the delivery that goes next'),
    eventCount: z.number().describe('Of all that is held about the element'),
    heldSince: z.iso.datetime(),
    nextAttemptAt: z.iso
      .datetime()
      .optional()
      .describe(
        'The earliest time. Absent while the webhook is disabled or a request is under way',
      ),
    reason: z.string(),
  })
  .meta({ id: 'BacklogRow' });

export type BacklogRow = z.infer<typeof backlogRowSchema>;

export interface BacklogQuery {
  issueKey?: string;
  elementId?: string;
  /** An entity. Only those that sort after it are given. */
  after?: string;
}

const LANES_PER_READ = 100;

/** The lanes in a backlog that match, in the order of their entities. */
export async function* loadHeldLanes(
  host: Host,
  webhookId: string,
  { issueKey, elementId, after }: BacklogQuery,
): AsyncGenerator<Lane> {
  const upperKey = issueKey?.toUpperCase();
  const matches = (lane: Lane): boolean =>
    lane.deliveries.length > 0 &&
    (!upperKey || lane.issueKey?.toUpperCase() === upperKey) &&
    (!elementId || lane.elementId === elementId);
  for await (const page of searchBacklog(host, webhookId, { issueKey: upperKey, after })) {
    const keys: LaneKey[] = page.filter(({ sk }) => !elementId || sk.includes(elementId));
    while (keys.length > 0)
      yield* (await loadLanes(host, keys.splice(0, LANES_PER_READ))).filter(matches);
  }
}

function rowOf(endpoint: Endpoint, lane: Lane, now: number): BacklogRow {
  const { sk, elementId, issueKey, deliveries } = lane;
  const [next] = deliveries as [Lane['deliveries'][number]];
  const { reason, nextAttemptAt } = holdOf(endpoint, lane, next, now);
  return {
    id: sk,
    elementId,
    issueKey,
    eventType: next.eventType,
    eventCount: countEvents(deliveries.flatMap(({ eventIds }) => eventIds)),
    heldSince: isoTime(Math.min(...deliveries.map(({ heldSince }) => heldSince))),
    nextAttemptAt: optionalTime(nextAttemptAt),
    reason,
  };
}

/** One row for each element. With `last`, there are more after that entity. */
export async function listBacklog(
  host: Host,
  endpoint: Endpoint,
  { limit, ...query }: BacklogQuery & { limit: number },
): Promise<{ items: BacklogRow[]; last?: string }> {
  const items: BacklogRow[] = [];
  for await (const lane of loadHeldLanes(host, endpoint.webhook.id, query)) {
    if (items.length === limit) return { items, last: items.at(-1)?.id };
    items.push(rowOf(endpoint, lane, host.clock.now()));
  }
  return { items };
}
