// Moves the events of bursts that are due into the lanes of the webhooks that want them.
import { eventIdOf, eventTypeOf, rowsAhead, windowOf } from '../due/bursts.ts';
import { claim, finish, holding } from '../due/claim.ts';
import { dueAtOf, type DueRow, MAX_BURST_EVENTS, subjectOf } from '../due/row.ts';
import type { Due } from '../due/worker.ts';
import { loadWholeBurst, unpackBurst } from '../events/id-lists.ts';
import { elementIdOf } from '../events/event.ts';
import { recordDeletion } from '../events/receipts.ts';
import { type EventCache, loadEvents, type StoredEvent } from '../events/store.ts';
import { typeNamed } from '../jira/events/catalogue.ts';
import { splitSiteKey } from '../jira/site.ts';
import { WRITES_AT_ONCE } from '../platform/aws/table.ts';
import { allOf, eachOf } from '../platform/batches.ts';
import { SECOND } from '../platform/clock.ts';
import type { Host } from '../platform/host.ts';
import { memoized } from '../platform/memoized.ts';
import { loadConfig } from '../webhooks/config.ts';
import { type FilterResult, subscribesTo } from '../webhooks/filter.ts';
import { subscriptionOf, type Webhook } from '../webhooks/webhook.ts';
import { logDelivery } from './abandoned.ts';
import { mayBypassBacklog, openEndpoint } from './endpoint.ts';
import { enqueue } from './enqueue.ts';
import type { Arrival } from './lane.ts';
import { describeSkip } from './log/codes.ts';
import { NOT_EVALUATED } from './log/content.ts';
import type { Plugins } from './plugins.ts';
import { pauseTurnsIfSlow, takeDirectTurn } from './team-share.ts';

/** A burst's row is shared between webhooks, so it waits only this long for any one receiver. */
const LEAST_PATIENCE_MS = SECOND / 2;

/** The oldest members, by arrival. Any more are left for the row's next fire. */
const membersOf = (row: DueRow): string[] =>
  [...(row.members ?? [])].sort().slice(0, MAX_BURST_EVENTS);

/** Different troubles can share a type and an element, so to merge their events would hide one. */
const isTrouble = ({ eventType }: StoredEvent): boolean =>
  typeNamed(eventType).family === 'hookwell';

function arrivalsOf(row: DueRow, cache: EventCache): (Arrival & { webhookId: string })[] {
  const events = membersOf(row).flatMap((member) => cache.get(eventIdOf(member)) ?? []);
  const twins = events.filter(({ twin }) => twin);
  const resultsOf = ({ results }: StoredEvent): Record<string, FilterResult> =>
    results[windowOf(row)] ?? {};
  return events.flatMap((event) =>
    Object.entries(resultsOf(event)).map(([webhookId, result]) => ({
      webhookId,
      event,
      // A comment that came without its issue need not go to Jira if its twin brought the issue.
      result:
        !event.twin && twins.some((twin) => resultsOf(twin)[webhookId] === 'yes') ? 'yes' : result,
      filterVersion: event.filterVersions?.[webhookId] ?? 0,
      payload: { kind: 'event', merge: isTrouble(event) ? 'never' : 'coalesce' },
    })),
  );
}

/** Only the event itself said which webhooks wanted it, so all that take its type are told. */
async function logUnreadable(host: Host, row: DueRow, cache: EventCache): Promise<void> {
  const eventIds = membersOf(row)
    .map(eventIdOf)
    .filter((id) => !cache.has(id));
  if (eventIds.length === 0) return;
  const { webhooks, settings } = await loadConfig(host);
  const [eventType, entity] = [eventTypeOf(row), subjectOf(row.pk)];
  const subscribers = webhooks.filter(
    (each) =>
      each.siteId === splitSiteKey(entity).siteId &&
      subscribesTo(each, eventType) &&
      subscriptionOf(each).window === windowOf(row),
  );
  await eachOf(subscribers, WRITES_AT_ONCE, (webhook) =>
    logDelivery(
      host,
      { webhook, settings },
      {
        ...describeSkip('event-unreadable'),
        code: 'event-unreadable',
        eventType,
        entity,
        elementId: elementIdOf(entity, eventType),
        content: { kind: 'event', eventIds, filterVersion: NOT_EVALUATED },
      },
    ),
  );
}

/** `borrowed` rows are another worker's. Their events are enqueued too, to keep each entity's order. */
async function fire(
  host: Host,
  plugins: Plugins,
  rows: DueRow[],
  borrowed: DueRow[],
): Promise<void> {
  const all = [...rows, ...borrowed];
  const cache: EventCache = new Map();
  const [{ webhooksById }] = await Promise.all([
    loadConfig(host),
    loadEvents(host, all.flatMap(membersOf).map(eventIdOf), cache),
  ]);
  const arrivals = new Map(all.map((row) => [row, arrivalsOf(row, cache)]));
  // No new edit can be due before a window has passed, and with one webhook nobody else can wait.
  const shortestWindowMs = Math.min(...rows.map(({ windowMs = 0 }) => windowMs));
  const patienceMs =
    webhooksById.size > 1 ? Math.max(shortestWindowMs / 2, LEAST_PATIENCE_MS) : Infinity;

  const hasDirectTurn = memoized((team: string) => takeDirectTurn(host, team));
  async function enqueueFor(webhook: Webhook, own: Arrival[]): ReturnType<typeof enqueue> {
    const endpoint = await openEndpoint(host, plugins, webhook);
    const { team } = webhook;
    const mustWait =
      team !== undefined &&
      !(mayBypassBacklog(endpoint, host.clock.now()) && (await hasDirectTurn(team)));
    if (mustWait) return enqueue(host, endpoint, own, { cache });
    const started = enqueue(host, endpoint, own, {
      send: 'when-full',
      mayTakeSlot: true,
      cache,
      patienceMs,
    });
    const requestsEnded = pauseTurnsIfSlow(
      host,
      endpoint,
      started.then((each) => each.requestsEnded),
    );
    // The caller waits for this only if the enqueueing itself succeeds.
    requestsEnded.catch(() => {});
    await started;
    return { requestsEnded };
  }

  const enqueued = new Map<string, ReturnType<typeof enqueue>>();
  for (const [webhookId, own] of Map.groupBy(
    [...arrivals.values()].flat(),
    (each) => each.webhookId,
  )) {
    const webhook = webhooksById.get(webhookId);
    if (!webhook) {
      const eventIds = own.map(({ event }) => event.id);
      const recorded = recordDeletion(host, eventIds, { what: 'webhook', webhookId });
      enqueued.set(
        webhookId,
        recorded.then(() => ({ requestsEnded: Promise.resolve() })),
      );
      continue;
    }
    enqueued.set(webhookId, enqueueFor(webhook, own));
  }
  // A row finishes last, but waits only for its own webhooks.
  const finished = rows.map(async (row) => {
    await logUnreadable(host, row, cache);
    await allOf(
      (arrivals.get(row) ?? []).flatMap(({ webhookId }) => enqueued.get(webhookId) ?? []),
    );
    await finish(host, row, { handled: membersOf(row) });
  });
  await allOf([
    ...finished,
    ...[...enqueued.values()].map(async (each) => (await each).requestsEnded),
  ]);
}

export const burstRunner =
  (plugins: Plugins) =>
  async (host: Host, due: Due[]): Promise<void> => {
    const claimed = (await eachOf(due, WRITES_AT_ONCE, ({ row }) => claim(host, row))).filter(
      (row) => row !== undefined,
    );
    // An edit can arrive between reading a row and claiming it, and move its deadline.
    const { ready = [], early = [] } = Object.groupBy(claimed, (row) =>
      dueAtOf(row) <= host.clock.now() ? 'ready' : 'early',
    );
    const unpacked = await eachOf(ready, WRITES_AT_ONCE, (row) => unpackBurst(host, row));
    const rows = unpacked.filter((row) => row !== undefined);
    const isOurs = (row: DueRow): boolean =>
      rows.some(({ pk, sk }) => pk === row.pk && sk === row.sk);
    const ahead = due
      .filter(({ row }) => isOurs(row))
      .flatMap(({ row, siblings }) => rowsAhead(row, siblings))
      .filter((row) => !isOurs(row));
    const borrowed = await eachOf(ahead, WRITES_AT_ONCE, (row) => loadWholeBurst(host, row));
    await allOf<unknown>([
      eachOf(early, WRITES_AT_ONCE, (row) => finish(host, row, {})),
      holding(host, rows, () => fire(host, plugins, rows, borrowed)),
    ]);
  };
