// What would be sent now. It takes the same steps as an attempt, but claims, sends and logs nothing.
import { type EventCache, loadEvents, type StoredEvent } from '../events/store.ts';
import type { Host } from '../platform/host.ts';
import type { Webhook } from '../webhooks/webhook.ts';
import { asSkip, prepareDelivery } from './dispatch.ts';
import type { Arrival, Delivery, PayloadKind, Waiting } from './lane.ts';
import { describeSkip } from './log/codes.ts';
import { detailOf, type LogItem, summaryOf, timeOf, webhookIdOf } from './log/row.ts';
import type { Candidate, Endpoint, Message } from './plugins.ts';
import { applyInputs, newLane, type StoredLane } from './records.ts';
import { prepareReplays } from './replay.ts';
import { loadLane, unpackLane } from './store.ts';
import { type DeliveryInLane, viewDeliveryAt } from './view.ts';

export type Preview = DeliveryInLane &
  ({ message: Message } | { whyNot: string; isSkipped?: true });

export const TOO_LARGE_TO_COPY = 'It is too large to copy';

/** A delivery that has failed was due once, however long it must now wait. */
const hasBeenDue = (delivery: Delivery | undefined, now: number): delivery is Waiting =>
  delivery !== undefined &&
  delivery.state !== 'in-flight' &&
  delivery.state !== 'awaiting-filter' &&
  (delivery.failures !== undefined || delivery.at <= now);

async function* previewLane(
  host: Host,
  endpoint: Endpoint,
  unpacked: StoredLane,
  cache: EventCache,
): AsyncGenerator<Preview> {
  for (let lane = unpacked; ;) {
    const [delivery, ...rest] = lane.deliveries;
    if (!hasBeenDue(delivery, host.clock.now())) return;
    const view = viewDeliveryAt(lane, 0, host.clock.now());
    const result = await prepareDelivery(host, endpoint, lane, delivery, { cache }).catch(asSkip);
    if ('claim' in result) {
      yield { ...view, message: result.message as Message };
      lane = { ...lane, deliveries: rest };
    } else if (result.type === 'skip' || result.type === 'group') {
      if (result.type === 'skip')
        yield { ...view, whyNot: describeSkip(result.code).error, isSkipped: true };
      lane = applyInputs(lane, [{ ...result, target: delivery }], host.clock.now()).lane;
    } else {
      if (result.type === 'ask-jira')
        yield { ...view, whyNot: 'Jira must be asked whether it may be sent' };
      return;
    }
  }
}

/**
 * A lane that holds only a logged request, as one that may have landed. Its preview is therefore
 * the same bytes, unless they are now forbidden. Undefined for a row that has no request.
 */
function laneOfLoggedRequest(row: LogItem): StoredLane | undefined {
  const { entity = '', content, request } = detailOf(row);
  if (!content || !request) return undefined;
  const at = timeOf(row);
  const { stateId, inputs } = request;
  const delivery: Delivery = {
    ...content,
    merge: 'never',
    eventType: summaryOf(row).eventType,
    newest: { id: content.eventIds[0] as string, at },
    heldSince: at,
    expiresAt: Infinity,
    state: 'unconfirmed',
    request,
    at: 0,
  };
  return {
    ...newLane({ pk: webhookIdOf(row), sk: entity }),
    elementId: row.pk,
    issueKey: row.issueKey,
    deliveries: [delivery],
    // The request is all that says what the receiver knew when it was made.
    receiver: { has: 'copy', issueKey: inputs?.issueKey as string | undefined },
    highWaterMark: stateId ? { id: stateId, at: Infinity } : undefined,
  };
}

/** The row's lane as it would be if it held nothing but a replay of the row. Undefined if it cannot be replayed. */
async function loadLaneOfReplay(
  host: Host,
  endpoint: Endpoint,
  row: LogItem,
): Promise<StoredLane | undefined> {
  const [replay] = await prepareReplays(host, endpoint, [row]);
  if (!replay) return undefined;
  const lane = await loadLane(host, { pk: webhookIdOf(row), sk: replay.entity });
  return applyInputs({ ...lane, deliveries: [] }, replay.inputs, host.clock.now()).lane;
}

type PreviewSource = { row: LogItem } | { replayOf: LogItem } | { entity: string };

async function loadLaneToPreview(
  host: Host,
  endpoint: Endpoint,
  source: PreviewSource,
): Promise<StoredLane | undefined> {
  if ('row' in source) return laneOfLoggedRequest(source.row);
  if ('replayOf' in source) return loadLaneOfReplay(host, endpoint, source.replayOf);
  return unpackLane(host, await loadLane(host, { pk: endpoint.webhook.id, sk: source.entity }));
}

/**
 * Previews a logged request, its replay, or those of an entity's deliveries that wait only for the receiver, in
 * the order of sending. Nothing is built if a stored event is larger than `maxBytes`.
 */
export async function previewDeliveries(
  host: Host,
  endpoint: Endpoint,
  source: PreviewSource,
  maxBytes: number,
): Promise<Preview[]> {
  const lane = await loadLaneToPreview(host, endpoint, source);
  if (!lane) return [];
  const cache: EventCache = new Map();
  const events = await loadEvents(
    host,
    lane.deliveries.flatMap(({ eventIds }) => eventIds),
    cache,
  );
  if (events.every(({ bytes = 0 }) => bytes <= maxBytes))
    return Array.fromAsync(previewLane(host, endpoint, lane, cache));
  return lane.deliveries.map((_, index) => ({
    ...viewDeliveryAt(lane, index, host.clock.now()),
    whyNot: TOO_LARGE_TO_COPY,
  }));
}

/** An event that exists only in memory, as it would come up for review in a lane of its own. */
export function sampleCandidate(
  webhook: Webhook,
  event: StoredEvent,
  payload: PayloadKind,
  now: number,
): Candidate {
  const arrival: Arrival = { event, result: 'yes', filterVersion: webhook.filterVersion, payload };
  const empty = newLane({ pk: webhook.id, sk: event.entity });
  const { lane } = applyInputs(empty, [{ type: 'enqueue', arrivals: [arrival] }], now);
  return { ...viewDeliveryAt(lane, 0, now), events: [event], cache: new Map([[event.id, event]]) };
}
