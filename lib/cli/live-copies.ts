// Finds a webhook's deliveries as they happen: in its log if they were attempted, and in its backlog
// if the receiver is down. All of a listener's state is here, and none is in the service.
import type { Query } from '../admin/client.ts';
import type { Copy } from '../admin/listen/copies.ts';
import type { Held } from '../admin/routes/listen.ts';
import { isoTime } from '../platform/clock.ts';
import type { Session } from './session.ts';
import { followLogs, nextPoll } from './watch.ts';

const revisionsOf = ({ items }: Held): Map<string, number> =>
  new Map(items.map(({ entity, revision }) => [entity, revision]));

/** Gives a copy of each delivery once, however often the real one is tried. It never ends. */
export async function* liveCopies(
  session: Session,
  id: string,
  onReady: () => void,
): AsyncGenerator<Copy> {
  const { api } = session;
  /** The keys of the copies that have been given, until their real deliveries end. */
  const given = new Set<string>();

  const read = <T>(call: () => Promise<T>): Promise<T> =>
    call().catch(() => nextPoll(session, call));
  const loadHeld = (): Promise<Held> => api.call('GET /webhooks/{id}/copies/held', { id });

  async function* newCopies(
    query: Query<'GET /webhooks/{id}/copies'>,
    hasEnded: boolean,
  ): AsyncGenerator<Copy> {
    const { items } = await read(() => api.call('GET /webhooks/{id}/copies', { id, query }));
    for (const copy of items) {
      if (!given.has(copy.key)) yield copy;
      if (hasEnded) given.delete(copy.key);
      else if (copy.request) given.add(copy.key);
    }
  }

  let known = revisionsOf(await loadHeld());
  const since = isoTime(api.repliedAt());
  let wasEnabled = true;
  onReady();
  for await (const rows of followLogs(session, { webhookId: id, since }, Infinity)) {
    for (const { id: logId, attempt, status, final } of rows)
      if (attempt > 0) yield* newCopies({ logId }, status === 'success' || final === true);

    const held = await read(loadHeld);
    if (held.enabled !== wasEnabled)
      session.note(
        held.enabled
          ? 'The webhook is enabled again.'
          : 'The webhook is disabled, so nothing is forwarded until it is enabled.',
      );
    wasEnabled = held.enabled;
    if (!held.enabled) continue;
    for (const { entity, revision } of held.items)
      if (known.get(entity) !== revision) yield* newCopies({ entity }, false);
    known = revisionsOf(held);
  }
}
