import * as z from 'zod';
import { ttlAt } from '../../platform/aws/items.ts';
import { type Key, type Table, table } from '../../platform/aws/table.ts';
import { DAY, isoTime, MINUTE, sortableTime } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import { randomId } from '../../platform/ids.ts';
import { throttle } from '../../platform/throttle.ts';
import { loadConfig } from '../../webhooks/config.ts';
import { type AuditRecord, describe, objectOf } from './audit-wording.ts';
import type { Caller } from './caller.ts';

export const auditSchema = z
  .object({
    at: z.iso.datetime(),
    actor: z.string().describe('The name of the token, or of the person'),
    token: z.string().optional().describe("The token's name. Absent for a person"),
    outcome: z.enum(['done', 'refused']),
    description: z.string().describe('What the actor did, in words that follow their name'),
    object: z.string().describe('Such as webhooks/{id}, queues/{name} or settings'),
    name: z.string().optional().describe("The object's name at the time"),
    method: z.string(),
    path: z.string(),
    fields: z
      .array(z.string())
      .describe("The request's keys. Values are never kept: some are secret"),
    role: z.string().optional().describe('The role of a new token, or of a person who signed in'),
    subject: z.string().optional().describe("On a sign-in, the provider's id for the person"),
    reason: z.string().optional().describe('Why it was refused'),
  })
  .meta({ id: 'AuditEntry' });

export type AuditEntry = z.infer<typeof auditSchema>;

const KEPT_MS = 365 * DAY;

/** A search reads at most this many pages of this size, and then returns a cursor. */
const SEARCH_PAGES = 20;
const SEARCH_PAGE_SIZE = 1000;

const trail = (host: Host): Table<Required<Key> & { entry: AuditRecord; ttl: number }> =>
  table(host, 'config');

export const actorOf = ({
  kind,
  name,
}: Pick<Caller, 'kind' | 'name'>): Pick<AuditRecord, 'token' | 'person'> => ({ [kind]: name });

/** The change has already been made, so a failure to store its entry leaves only the log line. */
export async function audit(host: Host, record: Omit<AuditRecord, 'at'>): Promise<void> {
  const now = host.clock.now();
  host.log.info('Audit', { audit: record });
  await trail(host)
    .put({
      pk: 'audit',
      sk: sortableTime(now) + randomId(host),
      entry: { at: isoTime(now), ...record },
      ttl: ttlAt(now + KEPT_MS),
    })
    .catch((error: unknown) => host.log.error('Could not store an audit entry', { error }));
}

/** Twenty a minute for each actor. A program that retries in a loop would otherwise bury the trail. */
const throttleRefusals = throttle({ everyMs: MINUTE / 20, burst: 20 });

/** Past the limit, a refusal goes only to the function's log. */
export async function auditRefusal(
  host: Host,
  record: Omit<AuditRecord, 'at' | 'fields'> & { refusal: string },
): Promise<void> {
  const actor = JSON.stringify([record.token, record.person]);
  const stored = throttleRefusals(host, actor, () => audit(host, { ...record, fields: [] }));
  if (stored) await stored;
  else host.log.info('Audit', { audit: record });
}

function entryOf(record: AuditRecord): AuditEntry {
  const { person, createdId, refusal, ...shown } = record;
  return {
    ...shown,
    actor: person ?? record.token ?? '',
    outcome: refusal === undefined ? 'done' : 'refused',
    description: describe(record),
    object: objectOf(record),
    reason: refusal,
  };
}

export interface AuditFilter {
  actor?: string;
  object?: string;
}

const same = (a: string | undefined, b: string): boolean => a?.toLowerCase() === b.toLowerCase();

async function loadMatcher(
  host: Host,
  { actor, object }: AuditFilter,
): Promise<(entry: AuditEntry) => boolean> {
  // A webhook's present name also finds what was done to it under an earlier name.
  const webhook =
    object && (await loadConfig(host)).webhooks.find(({ name }) => same(name, object));
  const isAbout = (entry: AuditEntry, wanted: string): boolean =>
    [entry.object, entry.name, ...entry.object.split('/')].some((each) => same(each, wanted));
  return (entry) =>
    (!actor || same(entry.actor, actor)) &&
    (!object || isAbout(entry, object) || (!!webhook && isAbout(entry, webhook.id)));
}

/** Newest first. A filtered page can be short and still have a `before`. */
export async function loadAuditPage(
  host: Host,
  { limit, before = '~', ...filter }: AuditFilter & { limit: number; before?: string },
): Promise<{ items: AuditEntry[]; before?: string }> {
  const matches = await loadMatcher(host, filter);
  const pages = trail(host).pages({
    where: '#pk = :pk AND #sk < :before',
    values: { pk: 'audit', before },
    descending: true,
    limit: filter.actor || filter.object ? SEARCH_PAGE_SIZE : limit + 1,
  });
  const items: AuditEntry[] = [];
  let lastRead: string | undefined;
  let pagesRead = 0;
  for await (const page of pages) {
    for (const item of page) {
      const entry = entryOf(item.entry);
      if (matches(entry)) {
        if (items.length === limit) return { items, before: lastRead };
        items.push(entry);
      }
      lastRead = item.sk;
    }
    if (++pagesRead === SEARCH_PAGES) return { items, before: lastRead };
  }
  return { items };
}
