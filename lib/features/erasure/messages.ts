// Erases from the messages that webhooks have put in queues. A message that a script or a program pushed is its own.
import {
  correctReceiver,
  detailOf,
  findEndpoint,
  loadLaneViews,
  type LogItem,
  logTable,
  replayRows,
  searchLogs,
  webhookIdOf,
} from '../../delivery/index.ts';
import { eraseBody, type Erasure, goesWithIdsAlone } from '../../events/erasures.ts';
import { mentionsAny } from '../../events/mentions.ts';
import type { Body } from '../../jira/events/body.ts';
import { SCHEDULED } from '../../jira/events/catalogue.ts';
import { eventsIn } from '../../jira/events/naming.ts';
import { DEFAULT_SITE, siteKey, splitSiteKey } from '../../jira/site.ts';
import { idAt, isObject, type Json, own, parseJson } from '../../platform/json.ts';
import { loadConfig } from '../../webhooks/config.ts';
import { sendsTo, type Webhook } from '../../webhooks/webhook.ts';
import { excludeDelivery, keyOfDelivery } from '../queues/destination.ts';
import { ledgerOf } from '../queues/ledger.ts';
import { PAGE_SIZE } from '../queues/limits.ts';
import type { Message } from '../queues/message.ts';
import { EVERY_PLACE } from '../queues/place.ts';
import { type Queue, queueStore } from '../queues/queue.ts';
import type { Pass } from './pass.ts';
import { continued, type Next, type TaskOf } from './tasks.ts';

/** What is to be done with a message. */
type Change = { by: Erasure[] } & (
  | { type: 'rewrite'; payload: Body }
  /** `entity` is without its site. With `row`, what is left of that row's delivery is sent again. */
  | { type: 'remove'; entity?: string; row?: LogItem }
);

const isOnSite = (site: string | undefined, erasure: Erasure): boolean =>
  !erasure.site || erasure.site.site === (site ?? DEFAULT_SITE);

/** The payload, if a webhook pushed it and did not render it from a template. */
function deliveryIn(queue: Queue, { key, payload, origin }: Message): Body | undefined {
  const body = origin ? undefined : parseJson(payload);
  const deliveryId = idAt(body, 'hookwell', 'deliveryId');
  const isWhole =
    own(body, 'issues') !== undefined || own(body, 'hookwell', 'history') !== undefined;
  return isObject(body) && deliveryId && isWhole && keyOfDelivery(queue, deliveryId) === key
    ? body
    : undefined;
}

function changeToDelivery(body: Body, erasures: Erasure[]): Change | undefined {
  const hookwell = body.hookwell as Json;
  if (hookwell.left) return undefined;
  const [event = { eventType: SCHEDULED, elementId: '', issueIds: [], entity: undefined }] =
    eventsIn(body);
  const erased = eraseBody(
    event,
    body,
    erasures.filter((each) => isOnSite(idAt(hookwell, 'site'), each)),
  );
  if (!erased) return undefined;
  const { by, isWhole, body: left } = erased;
  if (isWhole && !goesWithIdsAlone(event)) return { by, type: 'remove', entity: event.entity };
  const counted = Array.isArray(left.issues) ? { issueCount: left.issues.length } : {};
  const payload = {
    ...left,
    hookwell: isWhole ? { ...hookwell, history: [] } : { ...(left.hookwell as Json), ...counted },
  };
  return JSON.stringify(payload) === JSON.stringify(body)
    ? undefined
    : { by, type: 'rewrite', payload };
}

/** What a template made cannot be edited. It is removed, and made again from what is left of its events. */
async function changeToRendered(
  { host }: Pass,
  { site, elementId, deliveryId, entity, mentions }: NonNullable<Message['origin']>,
  erasures: Erasure[],
): Promise<Change | undefined> {
  const by = erasures.filter((each) => isOnSite(site, each) && mentionsAny(mentions, each.names));
  if (by.length === 0) return undefined;
  const { value: listed } = await searchLogs(host, { elementId, deliveryId }, PAGE_SIZE).next();
  const [row] = await logTable(host).getMany(listed ? [listed] : []);
  return { by, type: 'remove', entity, row };
}

/** The queue's consumer never got the message, so no mirror may count it as accepted. */
async function forgetAccepted(
  { host, plugins }: Pass,
  queue: Queue,
  entity: string,
): Promise<void> {
  const { webhooks } = await loadConfig(host);
  for (const webhook of webhooks.filter((each) => pushesTo(each, queue))) {
    const endpoint = await findEndpoint(host, plugins, webhook.id);
    const key = { pk: webhook.id, sk: siteKey(webhook, entity) };
    const [lane] = await loadLaneViews(host, [key]);
    const { receiverNumber } = webhook;
    if (endpoint && lane?.receiver.has === 'copy')
      await correctReceiver(host, endpoint, key.sk, {
        type: 'correct',
        receiverNumber,
        has: 'copy',
      });
  }
}

const pushesTo = (webhook: Webhook, queue: Queue): boolean =>
  webhook.team === queue.team && sendsTo(webhook, 'queue', queue.name);

/** False if a consumer changed the message first. */
async function applyChange(
  pass: Pass,
  queue: Queue,
  message: Message,
  change: Change,
): Promise<boolean> {
  const { host, plugins } = pass;
  const ledger = ledgerOf(host, queue.id);
  if (change.type === 'rewrite') {
    // The reason for a failure may quote the payload.
    const failures = message.failures && { ...message.failures, lastError: 'It was erased' };
    const reason = message.reason && 'It was erased';
    const payload = JSON.stringify(change.payload);
    return (await ledger.move(message, { ...message, payload, failures, reason })) !== undefined;
  }
  const { entity, row } = change;
  if (entity) await forgetAccepted(pass, queue, entity);
  const endpoint = row && (await findEndpoint(host, plugins, webhookIdOf(row)));
  if (row && endpoint) await replayRows(host, endpoint, [row]);
  return ledger.remove(message);
}

interface Evidence {
  /** The erasures that have taken something from the message's events. */
  by: Erasure[];
  row?: LogItem;
}

/** Without `evidence`, only the message itself can show that a webhook pushed it, and what it is about. */
async function eraseMessage(
  pass: Pass,
  queue: Queue,
  seen: Message,
  evidence?: Evidence,
): Promise<void> {
  const mayBeAbout = ({ at, connected: { from = 0, until = at } = {} }: Erasure): boolean =>
    seen.pushedAt >= from && seen.pushedAt <= until;
  const erasures = evidence?.by ?? pass.erasures.filter(mayBeAbout);
  if (erasures.length === 0) return;
  const body = deliveryIn(queue, seen);
  let change = body && changeToDelivery(body, erasures);
  if (seen.origin) change = await changeToRendered(pass, seen.origin, erasures);
  // An earlier release kept no origin with a message that it rendered.
  else if (!body && evidence)
    change = { ...evidence, type: 'remove', entity: entityOf(evidence.row) };
  if (!change) return;
  if (await applyChange(pass, queue, seen, change)) return pass.count(change.by, 'messages');
  const again = (await ledgerOf(pass.host, queue.id).find([seen.key])).get(seen.key);
  if (typeof again === 'object') await eraseMessage(pass, queue, again, evidence);
}

const entityOf = (row?: LogItem): string | undefined =>
  (row && splitSiteKey(detailOf(row).entity ?? '').key) || undefined;

/** Erases the message that one request made. If only SQS has it so far, it is kept out of the queue. */
export async function eraseMessageOf(
  pass: Pass,
  webhook: Webhook,
  deliveryId: string,
  evidence: Evidence,
): Promise<void> {
  const found = await excludeDelivery(pass.host, webhook, deliveryId);
  if (found) await eraseMessage(pass, found.queue, found.message, evidence);
}

export const listQueues = async ({ host }: Pass): Promise<Next> =>
  (await queueStore(host).allInScope()).map(({ id }) => ({ type: 'queue', queueId: id }));

/** A message can outlast its log row, so the queues are read too. */
export async function eraseFromQueue(pass: Pass, task: TaskOf<'queue'>): Promise<Next> {
  const { host } = pass;
  const queue = (await queueStore(host).allInScope()).find(({ id }) => id === task.queueId);
  if (!queue) return [];
  const ledger = ledgerOf(host, queue.id);
  const { items, next } = await ledger.entries(EVERY_PLACE, {
    limit: 4 * PAGE_SIZE,
    after: task.after,
  });
  for (const message of (await ledger.find(items.map(({ sk }) => sk))).values())
    if (message !== 'deleted') await eraseMessage(pass, queue, message);
  return continued(task, next);
}
