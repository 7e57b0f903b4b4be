// Erases from the deliveries that wait in lanes.
import {
  type DeliveryView,
  type Endpoint,
  findEndpoint,
  type LaneRevision,
  type LaneView,
  LEAVE,
  loadHeldLanes,
  loadLaneViews,
  reviseLane,
} from '../../delivery/index.ts';
import { erasureIdsOf, isList } from '../../events/erasures.ts';
import { byPosition } from '../../events/event.ts';
import { keyName } from '../../events/mentions.ts';
import type { StoredEvent } from '../../events/store.ts';
import { needsAnswerIfErased } from '../../payloads/ask-jira.ts';
import { eachOf } from '../../platform/batches.ts';
import { loadConfig } from '../../webhooks/config.ts';
import { eraseEvents } from './events.ts';
import { eraseMessageOf } from './messages.ts';
import type { Pass } from './pass.ts';
import { isMadeAfter, skipErased } from './review.ts';
import { continued, type Next, type Task, type TaskOf } from './tasks.ts';

const LANES_PER_TASK = 500;
const READS_AT_ONCE = 16;

function eventIdsIn({ eventIds, unconfirmed, refused }: DeliveryView): string[] {
  const stateId = (unconfirmed ?? refused)?.stateId;
  return stateId ? [...eventIds, stateId] : eventIds;
}

async function decideRevision(
  pass: Pass,
  { webhook }: Endpoint,
  delivery: DeliveryView,
  stored: Map<string, StoredEvent>,
): Promise<LaneRevision | 'in-flight' | undefined> {
  const erasureIds = erasureIdsOf(eventIdsIn(delivery).flatMap((id) => stored.get(id) ?? []));
  const by = pass.erasures.filter(({ id }) => erasureIds.includes(id));
  if (by.length === 0 || delivery.kind === LEAVE) return undefined;
  const request = delivery.unconfirmed ?? delivery.refused;
  const isOutdated = request && !isMadeAfter(request, erasureIds);
  if (isOutdated) pass.addRecipient(by, webhook.id);
  if (delivery.dueAt === undefined) return isOutdated ? 'in-flight' : undefined;
  if (isOutdated) await eraseMessageOf(pass, webhook, request.deliveryId, { by });

  const needsAnswer =
    delivery.state === 'awaiting-filter' && needsAnswerIfErased(webhook, delivery);
  const events = delivery.eventIds.flatMap((id) => stored.get(id) ?? []).sort(byPosition);
  const skip = needsAnswer ? undefined : await skipErased(pass.host, webhook, { delivery, events });
  if (skip) pass.count(by, 'deliveries');
  const decision = skip ?? (isOutdated ? { type: 'forget-request' as const } : undefined);
  return decision && { ...decision, target: delivery };
}

/**
 * False if a request that carries the text is in flight. Its reply is yet to be logged, and it may yet
 * put a message in a queue, so the erasure must wait for it.
 */
export async function eraseFromLane(pass: Pass, lane: LaneView): Promise<boolean> {
  const { host, plugins } = pass;
  const lastSent = lane.lastSent ? [lane.lastSent.id] : [];
  const stored = await eraseEvents(pass, [...lane.deliveries.flatMap(eventIdsIn), ...lastSent]);
  if (lane.deliveries.length === 0 || erasureIdsOf([...stored.values()]).length === 0) return true;
  const endpoint = await findEndpoint(host, plugins, lane.webhookId);
  if (!endpoint) return true;
  const revisions: LaneRevision[] = [];
  for (const delivery of lane.deliveries) {
    const revision = await decideRevision(pass, endpoint, delivery, stored);
    if (revision === 'in-flight') return false;
    if (revision) revisions.push(revision);
  }
  await reviseLane(host, endpoint, lane.entity, revisions);
  return true;
}

/** Whether a lane or a burst names one of the issues whose ids are being followed. */
export const namesFollowedIssue = (
  { owner }: Pass,
  { issueKey, elementId }: { issueKey?: string; elementId: string },
): boolean => owner?.work.followed.includes(keyName(issueKey ?? elementId)) ?? false;

/** Each task is saved, so only a webhook that has a backlog gets one. Most have none. */
export async function listBacklogs({ host }: Pass): Promise<Next> {
  const { webhooks } = await loadConfig(host);
  const tasks = await eachOf(webhooks, READS_AT_ONCE, async ({ id }): Promise<Task[]> =>
    (await loadHeldLanes(host, id, {}).next()).done ? [] : [{ type: 'backlog', webhookId: id }],
  );
  return tasks.flat();
}

export async function eraseFromBacklog(pass: Pass, task: TaskOf<'backlog'>): Promise<Next> {
  const { host, owner } = pass;
  const { webhookId, after } = task;
  let count = 0;
  for await (const held of loadHeldLanes(host, webhookId, { after })) {
    const { entity, elementId } = held;
    if (namesFollowedIssue(pass, held)) pass.followEntity(entity, elementId);
    else if (!owner || held.deliveries.some(isList)) {
      const [lane] = await loadLaneViews(host, [{ pk: webhookId, sk: entity }], {
        allEventIds: true,
      });
      if (!(await eraseFromLane(pass, lane as LaneView))) return 'wait';
    }
    if (++count === LANES_PER_TASK) return continued(task, entity);
  }
  return [];
}
