import { ttlAt } from '../../platform/aws/items.ts';
import { ifUnchanged, type Page, type Search, table } from '../../platform/aws/table.ts';
import type { Host } from '../../platform/host.ts';
import { randomId } from '../../platform/ids.ts';
import { TOMBSTONE_MS, UNKEYED_TOMBSTONE_MS } from './limits.ts';
import type { Message, Push } from './message.ts';
import { placeOf, type Range, type Turn } from './place.ts';

/** An entry of the `byState` index, which holds keys only. */
export type Entry = { pk: string; sk: string; place: string };

/** A message, or its tombstone. A tombstone has no `place`, so it is not in the index. */
type Item = Partial<Message> & { pk: string; sk: string; place?: string; ttl?: number };

/** What the ledger has for a key that was pushed. */
export type Found = Message | 'deleted';

type Change = Pick<Message, 'status'> & Partial<Message>;

/**
 * The stored messages of one queue. Each write is conditional on the state that was read. So when
 * two writers race, one fails, and a write that the SDK retries cannot undo a later one.
 */
export interface Ledger {
  /** Keys that were never pushed are absent from the map. */
  find(keys: string[]): Promise<Map<string, Found>>;
  /** Stores a new message. Resolves to undefined if a message with its key already exists. */
  add(push: Push, turn: Turn): Promise<Message | undefined>;
  move(seen: Message, change: Change): Promise<Message | undefined>;
  remove(seen: Message): Promise<boolean>;
  /** Keeps a key from ever being added. False if it has been already. */
  exclude(key: string): Promise<boolean>;
  entries(range: Range, page: Pick<Search, 'limit' | 'after' | 'descending'>): Promise<Page<Entry>>;
  /**
   * Loads the entries' messages in order, leaving out any that have moved since the index was read.
   */
  load(entries: Entry[]): Promise<Message[]>;
  count(range: Range): Promise<number>;
}

export const partitionOf = (queueId: string): string => `queue ${queueId}`;

/** Each move ends the wait that the message had. */
const NO_WAIT = { leaseUntil: undefined, retryAt: undefined, delayedUntil: undefined };

const messageIn = ({ pk: _pk, sk, place: _place, ...rest }: Item): Message =>
  ({ ...rest, key: sk }) as Message;

export function ledgerOf(host: Host, queueId: string): Ledger {
  const items = table<Item>(host, 'messages');
  const pk = partitionOf(queueId);

  const write = (item: Item & { token: string }, seen?: Message): Promise<boolean> =>
    items.put(item, ifUnchanged('token', seen?.token, item.token));

  async function save(next: Omit<Message, 'token'>, seen?: Message): Promise<Message | undefined> {
    const message = { ...next, token: randomId(host) };
    const { key, ...fields } = message;
    const item = { ...fields, pk, sk: key, place: placeOf(next) };
    return (await write(item, seen)) ? message : undefined;
  }

  const tombstone = ({
    key,
    unkeyed,
  }: Pick<Push, 'key' | 'unkeyed'>): Item & { token: string } => ({
    pk,
    sk: key,
    token: randomId(host),
    ttl: ttlAt(host.clock.now() + (unkeyed ? UNKEYED_TOMBSTONE_MS : TOMBSTONE_MS)),
  });

  async function read(keys: string[]): Promise<Map<string, Item>> {
    const found = await items.getMany([...new Set(keys)].map((sk) => ({ pk, sk })));
    return new Map(found.map((item) => [item.sk, item]));
  }

  const within = (range: Range): Search => ({
    index: 'byState',
    where: '#pk = :pk AND #place BETWEEN :from AND :to',
    values: { pk, ...range },
  });

  return {
    async find(keys) {
      const found = [...(await read(keys)).values()];
      return new Map(found.map((item) => [item.sk, item.place ? messageIn(item) : 'deleted']));
    },
    add: (push, turn) => save({ ...push, ...turn, status: 'pending', attempts: 0 }),
    move: (seen, change) => save({ ...seen, ...NO_WAIT, ...change }, seen),
    remove: (seen) => write(tombstone(seen), seen),
    exclude: (key) => write(tombstone({ key })),
    entries: (range, page) => items.page({ ...within(range), ...page }) as Promise<Page<Entry>>,
    async load(entries) {
      const found = await read(entries.map(({ sk }) => sk));
      return entries.flatMap(({ sk, place }) => {
        const item = found.get(sk);
        return item?.place === place ? [messageIn(item)] : [];
      });
    },
    count: (range) => items.count(within(range)),
  };
}
