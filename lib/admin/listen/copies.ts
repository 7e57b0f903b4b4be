// Copies of a webhook's deliveries, for `hookwell listen`. Each is built on request from the log or
// from a lane. Nothing is stored for a listener, so the real deliveries cannot tell that there is one.
import * as z from 'zod';
import {
  type Endpoint,
  isEnabled,
  type Lane,
  laneOfLoggedRequest,
  loadLane,
  type LogItem,
  type Message,
  type Preview,
  previewLane,
  summaryOf,
  unpackLane,
} from '../../delivery/index.ts';
import { combine } from '../../destinations/batch.ts';
import { type EventCache, loadEvents } from '../../events/store.ts';
import { REPLY_BUDGET_BYTES } from '../../platform/aws/admin-budget.ts';
import type { Host } from '../../platform/host.ts';
import { derivedId } from '../../platform/ids.ts';
import { MB } from '../../platform/sizes.ts';
import { requireEndpoint } from '../webhooks/endpoint.ts';
import { buildTest, TEST_TYPE } from '../webhooks/sample.ts';

export const copySchema = z
  .object({
    key: z.string().describe('The same for every attempt at the same events'),
    eventType: z.string(),
    elementId: z.string(),
    issueKey: z.string().optional(),
    request: z
      .object({
        deliveryId: z.string(),
        method: z.string(),
        contentType: z.string(),
        body: z.string(),
      })
      .optional()
      .describe('It is not signed, and has none of the URL, headers or secrets of the webhook'),
    whyNot: z.string().optional().describe('Why there is no request'),
  })
  .meta({ id: 'Copy' });

export type Copy = z.infer<typeof copySchema>;

/** The admin function cannot hold more than this, even if `fields` would cut it down. */
const MAX_STORED_BYTES = 50 * MB;
const TOO_LARGE = 'It is too large to copy';

/** With `batch`, a copy is a batch of one. */
function requestOf({ webhook }: Endpoint, message: Message): Copy['request'] {
  const { deliveryId, format, body } = combine(webhook, [message]);
  const { method = webhook.format.method, contentType } = format;
  return { deliveryId, method, contentType, body: body.toString() };
}

async function buildPreviews(host: Host, endpoint: Endpoint, lane: Lane): Promise<Preview[]> {
  const cache: EventCache = new Map();
  const eventIds = lane.deliveries.flatMap((delivery) => delivery.eventIds);
  const events = await loadEvents(host, eventIds, cache);
  return events.some(({ bytes = 0 }) => bytes > MAX_STORED_BYTES)
    ? lane.deliveries.map((delivery) => ({ delivery, whyNot: TOO_LARGE }))
    : Array.fromAsync(previewLane(host, endpoint, lane, cache));
}

async function copyLane(host: Host, endpoint: Endpoint, lane: Lane): Promise<Copy[]> {
  let bytesLeft = REPLY_BUDGET_BYTES;
  return (await buildPreviews(host, endpoint, lane)).map((preview) => {
    const { kind, eventIds, eventType } = preview.delivery;
    const key = derivedId(JSON.stringify([kind, eventIds.toSorted()]));
    const about = { key, eventType, elementId: lane.elementId, issueKey: lane.issueKey };
    if ('whyNot' in preview) return { ...about, whyNot: preview.whyNot };
    const request = requestOf(endpoint, preview.message);
    const bytes = Buffer.byteLength(JSON.stringify(request));
    if (bytes > bytesLeft) return { ...about, whyNot: TOO_LARGE };
    bytesLeft -= bytes;
    return { ...about, request };
  });
}

async function copyLogged(host: Host, endpoint: Endpoint, row: LogItem): Promise<Copy[]> {
  const { deliveryId, eventType } = summaryOf(row);
  if (eventType === TEST_TYPE) {
    const request = requestOf(endpoint, await buildTest(host, endpoint.webhook, deliveryId));
    return [{ key: deliveryId, eventType, elementId: row.pk, request }];
  }
  const lane = laneOfLoggedRequest(row);
  return lane ? copyLane(host, endpoint, lane) : [];
}

/** Copies a logged attempt, or all that is held about an entity. A disabled webhook gives none. */
export async function buildCopies(
  host: Host,
  webhookId: string,
  source: { row: LogItem } | { entity: string },
): Promise<Copy[]> {
  const endpoint = await requireEndpoint(host, webhookId);
  if (!isEnabled(endpoint)) return [];
  const loadHeld = async (sk: string): Promise<Lane> =>
    unpackLane(host, await loadLane(host, { pk: webhookId, sk }));
  const copies =
    'row' in source
      ? await copyLogged(host, endpoint, source.row)
      : await copyLane(host, endpoint, await loadHeld(source.entity));
  // Building can wait for Jira, and an edit made meanwhile applies to these copies too.
  const { webhook } = await requireEndpoint(host, webhookId);
  return webhook.etag === endpoint.webhook.etag ? copies : buildCopies(host, webhookId, source);
}
