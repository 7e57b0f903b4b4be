// Settles which of two reports of one occurrence came first: Jira's webhook, or catch-up's recovery of
// it. Each claims the occurrence in one item for the entity, and gives way to the other's claim.
//
// A webhook that arrives promptly only reads that item. It will be queued long before catch-up looks
// for it, so it races no recovery, and costs no write and only the cheaper kind of read.
import type { EventMeta } from '../../events/event.ts';
import { type Occurrence, pairOccurrences } from '../../jira/occurrence.ts';
import { ttlAt } from '../../platform/aws/items.ts';
import { functions } from '../../platform/aws/resources.ts';
import { ifUnchanged, type Table, table } from '../../platform/aws/table.ts';
import { DAY, SECOND } from '../../platform/clock.ts';
import type { Host } from '../../platform/host.ts';
import { randomId } from '../../platform/ids.ts';

export interface Claim extends Occurrence {
  eventId: string;
  claimedAt: number;
  /** A recovery is `queued` once it has joined its bursts. */
  state: 'webhook' | 'recovering' | 'queued';
}

interface ClaimsItem {
  pk: string;
  /** Oldest first. */
  claims: Claim[];
  writer: string;
  ttl: number;
}

type Claimant = Pick<EventMeta, 'id' | 'entity'>;

/** A request from Jira has ended this long after it began, one way or the other. */
export const INGEST_MS = (functions.ingest.timeoutSeconds + 5) * SECOND;

/** Jira retries for 75 minutes, and a Data Center that was stopped sends its queue when it starts. */
const KEPT_MS = 7 * DAY;
/** This many fit in an item. */
const MAX_CLAIMS = 2000;
const MAX_CONFLICTS = 20;

const items = (host: Host): Table<ClaimsItem> => table(host, 'events');

/** `decide` gives the result, and the claim to save, if any. It replaces its event's earlier claim. */
async function changeClaims<T>(
  host: Host,
  entity: string,
  decide: (claims: Claim[]) => { result: T; save?: Claim },
  { stale = false } = {},
): Promise<T> {
  const key = { pk: `claims ${entity}` };
  for (let conflicts = 0; conflicts < MAX_CONFLICTS; conflicts++) {
    const [item] = await items(host).getMany([key], { stale });
    const { result, save } = decide(item?.claims ?? []);
    if (!save) return result;
    const now = host.clock.now();
    const others = (item?.claims ?? []).filter(
      ({ eventId, claimedAt }) => eventId !== save.eventId && claimedAt > now - KEPT_MS,
    );
    const writer = randomId(host);
    const claims = [...others, save].slice(-MAX_CLAIMS);
    const next = { ...key, claims, writer, ttl: ttlAt(now + KEPT_MS) };
    if (await items(host).put(next, ifUnchanged('writer', item?.writer, writer))) return result;
  }
  throw new Error(`The claims on ${entity} kept changing under their writer`);
}

const findRival = (occurrence: Occurrence, rivals: Claim[]): Claim | undefined =>
  pairOccurrences([occurrence], rivals).get(occurrence);

/** Gives the claim of a recovery that came first. If there is none, a webhook that `isLate` leaves its own. */
export const claimForWebhook = (
  host: Host,
  { id, entity }: Claimant,
  occurrence: Occurrence,
  isLate: boolean,
): Promise<Claim | undefined> =>
  changeClaims(
    host,
    entity,
    (claims) => {
      const recovery = findRival(
        occurrence,
        claims.filter(({ state }) => state !== 'webhook'),
      );
      if (recovery || !isLate) return { result: recovery };
      const claimedAt = host.clock.now();
      return {
        result: undefined,
        save: { ...occurrence, eventId: id, claimedAt, state: 'webhook' },
      };
    },
    { stale: !isLate },
  );

/** What catch-up found when it looked for the entity's events. */
export interface Search {
  startedAt: number;
  /** The events that had arrived, none of which reports this occurrence. */
  eventIds: Set<string>;
}

/**
 * Gives the recovery's claim, or undefined if a webhook may be arriving with the same occurrence. A
 * webhook that had ended before the search, and left nothing to find, has failed.
 */
export const claimForRecovery = (
  host: Host,
  { id, entity }: Claimant,
  occurrence: Occurrence,
  { startedAt, eventIds }: Search,
): Promise<Claim | undefined> =>
  changeClaims(host, entity, (claims) => {
    const arriving = claims.filter(
      ({ state, eventId, claimedAt }) =>
        state === 'webhook' && !eventIds.has(eventId) && claimedAt + INGEST_MS > startedAt,
    );
    const hasClaim = claims.some(({ eventId }) => eventId === id);
    if (!hasClaim && findRival(occurrence, arriving)) return { result: undefined };
    const claimedAt = host.clock.now();
    const claim: Claim = { ...occurrence, eventId: id, claimedAt, state: 'recovering' };
    return { result: claim, save: claim };
  });

export const recordQueued = (host: Host, entity: string, claim: Claim): Promise<void> =>
  changeClaims(host, entity, () => ({ result: undefined, save: { ...claim, state: 'queued' } }));
