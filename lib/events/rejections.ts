// Why webhooks turned an event down, as it was decided on arrival. This is stored with the event, or
// with its receipt, so a later edit to a webhook does not change the explanation.
import { type Rejection, rejectionExplainer } from '../jira/jql/rejection.ts';
import type { Named } from '../jira/events/naming.ts';
import { ttlAt } from '../platform/aws/items.ts';
import { type Key, type Table, table } from '../platform/aws/table.ts';
import { chunked, eachOf } from '../platform/batches.ts';
import { DAY } from '../platform/clock.ts';
import { type Host, perHost } from '../platform/host.ts';
import { derivedId } from '../platform/ids.ts';
import { type Evaluator, type Match, subscribesTo } from '../webhooks/filter.ts';
import type { Webhook } from '../webhooks/webhook.ts';

export type RejectionCode = Exclude<Match, 'yes' | 'unknown'>;

/** It holds nothing from the event, so events that are rejected alike can share it. */
type Reason = [webhookId: string, code: RejectionCode, clause?: string, fields?: string[]];

/** A webhook that does not subscribe to the event's type has no reason here. */
export interface Rejections {
  reasons?: Reason[];
  /** The keys of the items that hold the reasons, where those are too long to be held here. */
  shared?: string[];
  /** The value of each field that a failed clause names. Only admins may see these. */
  values?: Rejection['values'];
}

export interface WebhookRejection extends Partial<Rejection> {
  code: RejectionCode;
}

/** This keeps a shared item far below DynamoDB's limit, however long the clauses are. */
const REASONS_PER_ITEM = 50;
/** Longer than the longest retention period. */
const KEPT_MS = 370 * DAY;

const sharedTable = (host: Host): Table<Key & { reasons: Reason[]; ttl: number }> =>
  table(host, 'events');

/** The shared items that this instance has written, and so need not write again. */
const storedKeys = perHost(() => new Set<string>());

/** Undefined if no webhook that subscribes to the event's type rejects it. */
export function findRejections(
  event: Named,
  webhooks: Webhook[],
  evaluator: Evaluator,
): Rejections | undefined {
  const explain = rejectionExplainer(event);
  const reasons: Reason[] = [];
  let values: Rejections['values'];
  for (const webhook of webhooks) {
    const { id, filter } = webhook;
    const code = evaluator.match(webhook);
    if (code === 'yes' || code === 'unknown') continue;
    if (code === 'not-subscribed' && !subscribesTo(webhook, event.eventType, event.body)) continue;
    const failed = code === 'filtered' && filter && explain(filter);
    reasons.push(failed ? [id, code, failed.clause, Object.keys(failed.values)] : [id, code]);
    if (failed) Object.assign((values ??= {}), failed.values);
  }
  return reasons.length > 0 ? { reasons, values } : undefined;
}

/**
 * DynamoDB bills a write by its size, and many webhooks can reject one event. So reasons that need
 * more than `maxBytes` are stored once, in items that later events refer to at no further cost.
 */
export async function packRejections(
  host: Host,
  rejections: Rejections | undefined,
  maxBytes: number,
): Promise<Rejections | undefined> {
  if (!rejections?.reasons) return rejections;
  const { reasons: all, values } = rejections;
  if (Buffer.byteLength(JSON.stringify(all)) <= maxBytes) return rejections;
  const stored = storedKeys(host);
  if (stored.size > 10_000) stored.clear();
  const shared = await eachOf(chunked(all, REASONS_PER_ITEM), 8, async (reasons) => {
    const pk = `reasons ${derivedId(JSON.stringify(reasons))}`;
    if (!stored.has(pk))
      await sharedTable(host).put({ pk, reasons, ttl: ttlAt(host.clock.now() + KEPT_MS) });
    stored.add(pk);
    return pk;
  });
  return { shared, values };
}

/** Loads what the given rejections share. The function that it returns reads one, by webhook id. */
export async function loadRejectionReader(
  host: Host,
  all: (Rejections | undefined)[],
): Promise<(rejections?: Rejections) => Map<string, WebhookRejection>> {
  const keys = new Set(all.flatMap((each) => each?.shared ?? []));
  const items = await sharedTable(host).getMany([...keys].map((pk) => ({ pk })));
  const reasonsAt = new Map(items.map(({ pk, reasons }) => [pk, reasons]));
  return ({ reasons = [], shared = [], values: known = {} } = {}) =>
    new Map(
      [...reasons, ...shared.flatMap((pk) => reasonsAt.get(pk) ?? [])].map(
        ([webhookId, code, clause, fields = []]) => {
          const values = Object.entries(known).filter(([field]) => fields.includes(field));
          return [webhookId, { code, clause, values: Object.fromEntries(values) }];
        },
      ),
    );
}
