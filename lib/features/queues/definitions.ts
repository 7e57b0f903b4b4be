// Stores the named objects that admins define: queues, scripts and connections.
import { ifUnchanged, inPartition, type Key, table } from '../../platform/aws/table.ts';
import type { Host } from '../../platform/host.ts';
import { randomId } from '../../platform/ids.ts';
import { conflict, notFound } from '../../platform/problem.ts';

export const NAME = /^[A-Za-z0-9][\w.-]{0,63}$/;

export interface Definition {
  name: string;
  /** Distinguishes this object from a deleted one that had the same name. */
  id: string;
  /** Changes with each save. */
  revision: string;
}

export interface Definitions<T extends Definition> {
  find(name: string): Promise<T | undefined>;
  get(name: string): Promise<T>;
  all(): Promise<T[]>;
  create(fields: Omit<T, 'id' | 'revision'>): Promise<T>;
  /**
   * Saves the result of `edit`. If another save wins the race, `edit` runs again on the new value.
   */
  change(name: string, edit: (current: T) => T): Promise<T>;
  delete(current: T): Promise<void>;
}

/** Queues, scripts and connections each have a partition of `config`, to which a role can be limited. */
export function definitions<T extends Definition>(
  host: Host,
  kind: 'queue' | 'script' | 'connection',
): Definitions<T> {
  const config = table<T & Key>(host, 'config');
  const keyOf = (name: string): Key => ({ pk: kind, sk: name });
  const find = async (name: string): Promise<T | undefined> =>
    NAME.test(name) ? config.get(keyOf(name)) : undefined;

  async function get(name: string): Promise<T> {
    const found = await find(name);
    if (!found) throw notFound(`${kind} named ${JSON.stringify(name.slice(0, 100))}`);
    return found;
  }

  const save = (next: T, over?: T): Promise<boolean> =>
    config.put(
      { ...next, ...keyOf(next.name) },
      ifUnchanged('revision', over?.revision, next.revision),
    );

  return {
    find,
    get,
    all: () => config.all(inPartition(kind)),

    async create(fields) {
      const made = { ...fields, id: randomId(host), revision: randomId(host) } as T;
      if (await save(made)) return made;
      throw conflict('name-taken', `there is already a ${kind} named "${made.name}"`, 'name');
    },

    async change(name, edit) {
      for (;;) {
        const current = await get(name);
        const next = { ...edit(current), revision: randomId(host) };
        if (await save(next, current)) return next;
      }
    },

    async delete({ name, id }) {
      await config.delete(keyOf(name), { condition: '#id = :id', values: { id } });
    },
  };
}
