// The two steps that every incoming event takes, whether Jira sent it or catch-up found it: it is
// filtered and stored, and then it joins a burst for each window in which a webhook wants it.
import { isInEveryLane } from '../../delivery/index.ts';
import { burstKey, eventIdOf, joinBurst, type WindowName } from '../../due/bursts.ts';
import { dueTable } from '../../due/row.ts';
import { countsAsArrived, type EventMeta } from '../../events/event.ts';
import { learnProjectState } from '../../events/gone-projects.ts';
import { loadWholeBurst, packBurst } from '../../events/id-lists.ts';
import { recordMove } from '../../events/moves.ts';
import { RECEIPT_REASON_BYTES, recordArrival } from '../../events/receipts.ts';
import { type Exclusion, findRejections, packRejections } from '../../events/rejections.ts';
import { requestRepairsFor } from '../../events/repair-requests.ts';
import { learnRestrictions } from '../../events/restrictions.ts';
import { requireEvents, type StoredEvent, storeEvent } from '../../events/store.ts';
import { takeBackDeleted } from '../../events/take-backs.ts';
import type { Body } from '../../jira/events/body.ts';
import { rankOf } from '../../jira/events/catalogue.ts';
import { occurrencesIn } from '../../jira/occurrence.ts';
import { allOf } from '../../platform/batches.ts';
import { HOUR } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import type { Config } from '../../webhooks/config.ts';
import { evaluatorFor, isWanted, needsJira } from '../../webhooks/filter.ts';
import { subscriptionOf, type Webhook } from '../../webhooks/webhook.ts';
import { windowNamed } from '../../webhooks/window.ts';
import { findMembershipChanges } from '../alerts/issue-alerts.ts';

export interface Incoming {
  meta: EventMeta;
  body: Body;
  /** All the webhooks of its site. */
  webhooks: Webhook[];
  /** Why a webhook may not have it, whatever that webhook's filter says. */
  exclude?(this: void, webhook: Webhook): Exclusion | undefined;
}

export interface Stored {
  event: EventMeta;
  /** False if an earlier try stored it. `event` is then that try's. */
  isNew: boolean;
}

/** A stored event is billed by its size, so it holds only a few short rejections itself. */
const EVENT_REASON_BYTES = 100;

/** Jira retries a webhook for 75 minutes. */
const JIRA_RETRY_MS = 2 * HOUR;

export const windowsOf = ({ results }: EventMeta): WindowName[] =>
  (Object.keys(results) as WindowName[]).filter(
    (name) => Object.keys(results[name] ?? {}).length > 0,
  );

/** An alert in `changedAlertIds` must record the event, even if it will not send it. */
function evaluateFilters(
  { meta, body, webhooks, exclude }: Incoming,
  changedAlertIds: string[],
): Pick<EventMeta, 'results' | 'filterVersions' | 'rejections'> {
  const event = { ...meta, body };
  const evaluator = evaluatorFor(event);
  const results: EventMeta['results'] = {};
  let filterVersions: EventMeta['filterVersions'];
  for (const webhook of webhooks) {
    if (exclude?.(webhook)) continue;
    let result = evaluator.result(webhook);
    if (!isWanted(result) && changedAlertIds.includes(webhook.id)) result = 'exit';
    if (!result) continue;
    (results[subscriptionOf(webhook).window] ??= {})[webhook.id] = result;
    if (webhook.filterVersion) (filterVersions ??= {})[webhook.id] = webhook.filterVersion;
  }
  return {
    results,
    filterVersions,
    rejections: findRejections(event, webhooks, evaluator, exclude),
  };
}

/** Undefined if no webhook has a use for the event, which then leaves only a receipt. */
export async function storeIncoming(
  host: Host,
  incoming: Incoming,
  { settings }: Config,
): Promise<Stored | undefined> {
  const { meta, body, webhooks, exclude } = incoming;
  const isOffered = (webhook: Webhook): boolean =>
    !exclude?.(webhook) && (meta.team ?? webhook.team) === webhook.team;
  const membership = await findMembershipChanges(host, { ...meta, body }, webhooks, isOffered);
  const event = { ...meta, ...evaluateFilters(incoming, membership.webhookIds) };
  // This comes first, so that no delivery of the event can leave before its restriction is known.
  // What is learnt applies to every webhook, so a team's own word is not enough for it.
  if (event.team === undefined) {
    await learnRestrictions(host, event, body);
    await takeBackDeleted(host, event, body);
    await learnProjectState(host, event, body);
    await requestRepairsFor(host, webhooks, event, body);
  }
  await recordMove(host, event, body, settings);
  const isStored = windowsOf(event).length > 0;
  const maxBytes = isStored ? EVENT_REASON_BYTES : RECEIPT_REASON_BYTES;
  event.rejections = await packRejections(host, event.rejections, maxBytes);
  if (!isStored) {
    const occurrences = countsAsArrived(event) ? occurrencesIn({ ...event, body }) : [];
    await recordArrival(host, event, { isStored, settings, occurrences });
    return undefined;
  }
  const isNew = (await storeEvent(host, event, body, settings)) !== undefined;
  await membership.save();
  // A retry goes on with what its first try stored, so that both write the same receipt.
  const [stored] = isNew ? [event] : ((await requireEvents(host, [event.id])) as [StoredEvent]);
  return { event: stored, isNew };
}

/** An event is written to the lanes before its burst row is deleted, so check the row first. */
async function wasQueued(
  host: Host,
  event: EventMeta,
  name: WindowName,
  config: Config,
): Promise<boolean> {
  if (host.clock.now() - event.receivedAt >= JIRA_RETRY_MS) return true;
  const [stored] = await dueTable(host).getMany([burstKey(event.entity, name, event.eventType)]);
  const row = stored && (await loadWholeBurst(host, stored));
  if ([...(row?.members ?? [])].some((member) => eventIdOf(member) === event.id)) return true;
  const webhookIds = Object.keys(event.results[name] ?? {}).filter((id) =>
    config.webhooksById.has(id),
  );
  return isInEveryLane(host, webhookIds, event);
}

/** A stored event may not be queued yet, since the first try may have died between its two writes. */
export async function findUnqueuedWindows(
  host: Host,
  { event, isNew }: Stored,
  config: Config,
): Promise<WindowName[]> {
  const names = windowsOf(event);
  if (isNew) return names;
  const queued = await allOf(names.map((name) => wasQueued(host, event, name, config)));
  return names.filter((_, index) => !queued[index]);
}

/** Adds a stored event to its bursts. A lane takes an event once, so to do this twice is harmless. */
export async function queueEvent(
  host: Host,
  event: EventMeta,
  { settings }: Config,
  { windows = windowsOf(event), leastWindowMs = 0 } = {},
): Promise<void> {
  const { id, entity, eventType, issueKey, results } = event;
  const joined = await allOf(
    windows.map((name) => {
      const { windowMs, maxWaitMs } = windowNamed(name, settings);
      return joinBurst(host, burstKey(entity, name, eventType), id, {
        windowMs: Math.max(windowMs, leastWindowMs),
        maxWaitMs,
        rank: rankOf(eventType),
        issueKey,
        needsJira: Object.values(results[name] ?? {}).some(needsJira),
      });
    }),
  );
  await recordArrival(host, event, { isStored: true, settings });
  await allOf(joined.flatMap((row) => (row ? packBurst(host, row) : [])));
}
