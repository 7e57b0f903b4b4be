// dynalite exports only a server. This file uses its internal store, so its version is pinned.
import { createRequire } from 'node:module';
import { setImmediate } from 'node:timers/promises';
import { callbackify } from 'node:util';
import type { CreateTableInput, KeySchemaElement } from '@aws-sdk/client-dynamodb';
import type { Attributes } from '../../platform/aws/items.ts';
import { type TableName, tables } from '../../platform/aws/resources.ts';
import { tableNames } from './environment.ts';

const keySchema = (...names: string[]): KeySchemaElement[] =>
  names.map((AttributeName, index) => ({ AttributeName, KeyType: index === 0 ? 'HASH' : 'RANGE' }));

export const keyNamesOf = (name: TableName): string[] =>
  tables[name].sortKey ? ['pk', 'sk'] : ['pk'];

export function tableDefinition(name: TableName): CreateTableInput {
  const indexes = Object.entries(tables[name].indexes ?? {}).map(([IndexName, spec]) => ({
    isGlobal: spec.partitionKey !== undefined,
    IndexName,
    KeySchema: keySchema(spec.partitionKey ?? 'pk', spec.sortKey),
    Projection:
      spec.include.length > 0
        ? { ProjectionType: 'INCLUDE' as const, NonKeyAttributes: [...spec.include] }
        : { ProjectionType: 'KEYS_ONLY' as const },
  }));
  const indexKeys = indexes.flatMap((index) => index.KeySchema.map((key) => key.AttributeName));
  const { global, local } = Object.groupBy(indexes, (each) => (each.isGlobal ? 'global' : 'local'));
  return {
    TableName: name,
    KeySchema: keySchema(...keyNamesOf(name)),
    AttributeDefinitions: [...new Set([...keyNamesOf(name), ...indexKeys])].map(
      (AttributeName) => ({ AttributeName, AttributeType: 'S' }),
    ),
    GlobalSecondaryIndexes: global,
    LocalSecondaryIndexes: local,
  };
}

type Done<T = void> = (error?: Error | null, value?: T) => void;

interface Write {
  type: 'put' | 'del';
  key: string;
  value?: Attributes;
}

interface KeyValueStore {
  get(key: string, done: Done<Attributes>): void;
  put(key: string, value: Attributes, done: Done): void;
  del(key: string, done: Done): void;
}

export interface Store {
  db: {
    open(): Promise<void>;
    close(): Promise<void>;
    batch(writes: Write[], done: Done): void;
    getSync(key: string): Attributes | undefined;
    values(options: object): { close(): Promise<void> };
  };
  getTable(name: string, done: Done<object>): void;
  getItemDb(table: string): KeyValueStore;
  getIndexDb(scope: string, table: string, index: string): KeyValueStore;
}

/**
 * Called after each write to a table that has a Stream. One item's writes are reported in order.
 */
export type OnWrite = (table: TableName, before?: Attributes, after?: Attributes) => void;

export const requireDynalite = <T>(path: string): T =>
  createRequire(import.meta.url)(`dynalite/${path}`) as T;

function intercept(
  target: KeyValueStore,
  prefix: string,
  take: (write: Write, key: string, done: Done) => void,
): void {
  target.put = (key, value, done) => take({ type: 'put', key: prefix + key, value }, key, done);
  target.del = (key, done) => take({ type: 'del', key: prefix + key }, key, done);
}

/**
 * dynalite ends a query by calling `return` on its iterator, which has only `close`. An iterator that
 * stays open makes LevelDB keep every later version of every item. That fills the disk, keeps erased
 * text, and lets a compaction bring an old version back (https://github.com/google/leveldb/issues/320).
 */
function closeIterators({ db }: Store): void {
  const open = db.values.bind(db);
  db.values = (options) => {
    const iterator = open(options);
    return Object.assign(iterator, { return: () => iterator.close() });
  };
}

type WriteBatch = Store['db']['batch'];

/**
 * Each call to LevelDB goes to another thread, which costs more than a small write does. So the
 * writes that come while one batch is under way go together in the next.
 */
function groupedWrites({ db }: Store): WriteBatch {
  const waiting: { writes: Write[]; done: Done }[] = [];
  let isWriting = false;
  function writeWaiting(): void {
    const group = waiting.splice(0);
    isWriting = group.length > 0;
    if (!isWriting) return;
    db.batch(
      group.flatMap(({ writes }) => writes),
      (error) => {
        writeWaiting();
        for (const { done } of group) done(error);
      },
    );
  }
  return (writes, done) => {
    waiting.push({ writes, done });
    if (!isWriting) writeWaiting();
  };
}

/** For the same reason, an item is read on this thread. */
function readDirectly(store: Store, table: TableName): void {
  store.getItemDb(table).get = callbackify(async (key: string) => {
    // Without this, a loop that polls an item would keep every timer and socket waiting.
    await setImmediate();
    return store.db.getSync(`item-${table}~${key}`);
  });
}

/**
 * dynalite writes an item's index rows one by one, and then the item. A query in between can miss
 * the item, and a kill can drop it from an index. This collects the index rows, and writes them in
 * one batch with the item.
 */
function writeAtomically(
  store: Store,
  table: TableName,
  writeBatch: WriteBatch,
  onWrite: OnWrite,
): void {
  const indexWrites: Write[] = [];
  for (const [index, { partitionKey }] of Object.entries(tables[table].indexes ?? {})) {
    const scope = partitionKey ? 'global' : 'local';
    const rows = store.getIndexDb(scope, table, index);
    intercept(rows, `index-${scope}~${table}~${index}~`, (write, _key, done) => {
      indexWrites.push(write);
      done();
    });
  }
  const items = store.getItemDb(table);
  intercept(items, `item-${table}~`, (write, key, done) => {
    const writes = [...indexWrites.splice(0), write];
    if (!tables[table].stream) return writeBatch(writes, done);
    // dynalite holds the item's lock until `done`.
    items.get(key, (_missing, before) =>
      writeBatch(writes, (error) => {
        // DynamoDB makes no record of deleting an item that is not there.
        if (!error && (before ?? write.value)) onWrite(table, before, write.value);
        done(error);
      }),
    );
  });
}

/**
 * Opens the declared tables, on disk or else in memory. LevelDB locks `path` against other
 * processes.
 */
export async function openStore(path: string | undefined, onWrite: OnWrite): Promise<Store> {
  const store = requireDynalite<{ create(options: object): Store }>('db').create({ path });
  await store.db.open();
  const definitions = new Map(tableNames.map((name) => [name as string, tableDefinition(name)]));
  const getUndeclared = store.getTable.bind(store);
  store.getTable = (name, done) =>
    definitions.has(name) ? done(null, definitions.get(name)) : getUndeclared(name, done);
  closeIterators(store);
  const writeBatch = groupedWrites(store);
  for (const table of tableNames) {
    readDirectly(store, table);
    writeAtomically(store, table, writeBatch, onWrite);
  }
  return store;
}
