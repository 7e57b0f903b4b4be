// DynamoDB bills each write on the whole item. So content that many items would repeat is stored
// once, under a key that is derived from it, and those items hold only the key.
import { ttlAt } from '../platform/aws/items.ts';
import { type Key, table } from '../platform/aws/table.ts';
import { eachOf } from '../platform/batches.ts';
import { type Host, perHost } from '../platform/host.ts';
import { PAST_ANY_RETENTION_MS } from '../webhooks/config.ts';

const MAX_REMEMBERED = 10_000;

/** The items that this instance has read or written, and so need not write again. */
const storedKeysOf = perHost(() => new Set<string>());

function noteStored(host: Host, { pk }: Key): void {
  if (storedKeysOf(host).size > MAX_REMEMBERED) storedKeysOf(host).clear();
  storedKeysOf(host).add(pk);
}

export async function storeShared(host: Host, items: Key[]): Promise<void> {
  const ttl = ttlAt(host.clock.now() + PAST_ANY_RETENTION_MS);
  const missing = items.filter(({ pk }) => !storedKeysOf(host).has(pk));
  await eachOf(missing, 8, async (item) => {
    await table<Key & { ttl: number }>(host, 'events').put({ ...item, ttl });
    noteStored(host, item);
  });
}

/** The items that exist, by key. */
export async function loadShared<T>(host: Host, keys: string[]): Promise<Map<string, T>> {
  const distinct = [...new Set(keys)].map((pk) => ({ pk }));
  const items = await table<Key & T>(host, 'events').getMany(distinct);
  for (const item of items) noteStored(host, item);
  return new Map(items.map((item) => [item.pk, item]));
}
