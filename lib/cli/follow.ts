import type { LogRow } from '../admin/logs/view.ts';
import { isoTime, MINUTE } from '../platform/clock.ts';
import type { Query } from './api.ts';
import type { Session } from './session.ts';
import { nextPoll } from './watch.ts';

/** How late a row may reach the log's index and still be printed. */
export const OVERLAP_MS = MINUTE;

/**
 * Yields the last `limit` rows, and then each new row once. Every poll reads the last `OVERLAP_MS`
 * again, by the service's clock, and remembers the ids in that period to drop duplicates.
 */
export async function* followLogs(
  session: Session,
  query: Query & { since?: string },
  limit: number,
): AsyncGenerator<LogRow[]> {
  const { api } = session;
  const seen = new Map<string, number>();
  // Any quick call gives the time on the service's clock.
  await api.call('GET', '/settings');
  let askedAt = api.repliedAt();
  let rows = await api.list<LogRow>('/logs', query, limit);
  let from = Date.parse((rows[limit - 1]?.at ?? query.since) || isoTime(0));
  for (;;) {
    yield rows.filter(({ id }) => !seen.has(id)).reverse();
    from = Math.max(from, askedAt - OVERLAP_MS);
    for (const { id, at } of rows) seen.set(id, Date.parse(at));
    for (const [id, at] of seen) if (at < from) seen.delete(id);
    askedAt = api.repliedAt();
    const since = isoTime(from);
    rows = await nextPoll(session, () => api.list<LogRow>('/logs', { ...query, since }));
  }
}
