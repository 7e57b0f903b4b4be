// Why webhooks turned an event down, as it was decided on arrival. This is stored with the event, or
// with its receipt, so a later edit to a webhook does not change the explanation.
import { type Rejection, rejectionExplainer } from '../jira/jql/rejection.ts';
import type { Named } from '../jira/events/naming.ts';
import { chunked } from '../platform/batches.ts';
import type { Host } from '../platform/host.ts';
import { derivedId } from '../platform/ids.ts';
import type { Evaluator, Match } from '../webhooks/filter.ts';
import type { Webhook } from '../webhooks/webhook.ts';
import { loadShared, storeShared } from './shared-items.ts';

/** Why a webhook may not have an event, whatever its filter says. */
export type Exclusion = 'not-served' | 'already-recovered';

export type RejectionCode = Exclude<Match, 'yes' | 'unknown'> | Exclusion;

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

/** Undefined if no webhook that subscribes to the event's type rejects it. */
export function findRejections(
  event: Named,
  webhooks: Webhook[],
  evaluator: Evaluator,
  exclude?: (webhook: Webhook) => Exclusion | undefined,
): Rejections | undefined {
  const explain = rejectionExplainer(event);
  const reasons: Reason[] = [];
  let values: Rejections['values'];
  for (const webhook of webhooks) {
    const { id } = webhook;
    const { filter } = webhook.source;
    const match = evaluator.match(webhook);
    const code = match === 'yes' || match === 'unknown' ? exclude?.(webhook) : match;
    if (!code) continue;
    if (code === 'not-subscribed' && !evaluator.isSubscribed(webhook)) continue;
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
  const chunks = chunked(all, REASONS_PER_ITEM);
  if (chunks.length === 1 && Buffer.byteLength(JSON.stringify(all)) <= maxBytes) return rejections;
  const items = chunks.map((reasons) => ({
    pk: `reasons ${derivedId(JSON.stringify(reasons))}`,
    reasons,
  }));
  await storeShared(host, items);
  return { shared: items.map(({ pk }) => pk), values };
}

/** Loads what the given rejections share. The function that it returns reads one, by webhook id. */
export async function loadRejectionReader(
  host: Host,
  all: (Rejections | undefined)[],
): Promise<(rejections?: Rejections) => Map<string, WebhookRejection>> {
  const keys = all.flatMap((each) => each?.shared ?? []);
  const items = await loadShared<{ reasons: Reason[] }>(host, keys);
  return ({ reasons = [], shared = [], values: known = {} } = {}) =>
    new Map(
      [...reasons, ...shared.flatMap((pk) => items.get(pk)?.reasons ?? [])].map(
        ([webhookId, code, clause, fields = []]) => {
          const values = Object.entries(known).filter(([field]) => fields.includes(field));
          return [webhookId, { code, clause, values: Object.fromEntries(values) }];
        },
      ),
    );
}
