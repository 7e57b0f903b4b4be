import { useState } from 'preact/hooks';
import { type ApiError, headerOf } from '../../admin/client.ts';
import { asApiError } from '../api/client.ts';
import { differs } from './values.ts';

/** An input's props. `name` is the field's path in the API, which an error uses to name it. */
export interface Bound<V> {
  name: string;
  value: V;
  /** The value as it was loaded, or last saved. */
  saved?: V;
  onChange: (value: V) => void;
}

/** All that a form remembers. */
export interface Snapshot<T> {
  values: T;
  /** The values as they were loaded, or last saved. */
  saved: T;
  /** The ETag of `saved`. */
  etag?: string;
  /** Set after a save lost to someone else's: their values, for the fields that both changed. */
  conflict?: Partial<T>;
  /** Counts the times that the values were replaced, so that inputs with state can start again. */
  generation: number;
}

export interface FormState<T> extends Snapshot<T> {
  dirty: boolean;
  busy: boolean;
  error?: ApiError;
  set(changes: Partial<T>): void;
  /** Call it after a save, with the API's reply if that has an ETag. */
  reset(values: T, reply?: object): void;
  replace(change: (now: Snapshot<T>) => Omit<Snapshot<T>, 'generation'>): void;
  bind<K extends keyof T & string>(name: K): Bound<T[K]>;
  /** Runs `work`. A failure becomes `error`, and the values stay. */
  attempt(work: (values: T) => Promise<unknown>): Promise<void>;
}

/** The entries of `after` that differ from `before`. */
export const changesOf = <T extends object>(before: T, after: T): Partial<T> =>
  Object.fromEntries(
    Object.entries(after).filter(([key, value]) => differs(value, before[key as keyof T])),
  ) as Partial<T>;

/** `loaded` is the API's reply that `initial` was made from. `saveChanges` needs its ETag. */
export function useForm<T extends object>(initial: T, loaded?: object): FormState<T> {
  const [state, setState] = useState<Snapshot<T>>({
    values: initial,
    saved: initial,
    etag: headerOf(loaded, 'etag'),
    generation: 0,
  });
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState<ApiError>();
  const { values, saved } = state;

  function set(changes: Partial<T>): void {
    setState((now) => ({ ...now, values: { ...now.values, ...changes } }));
    setError(undefined);
  }
  return {
    ...state,
    dirty: differs(values, saved),
    busy,
    error,
    set,
    reset: (next, reply) =>
      setState((now) => ({
        // Keep whatever was typed while the save was in flight.
        values: { ...next, ...changesOf(values, now.values) },
        saved: next,
        etag: headerOf(reply, 'etag'),
        generation: now.generation,
      })),
    replace: (change) => setState((now) => ({ ...change(now), generation: now.generation + 1 })),
    bind: (name) => ({
      name,
      value: values[name],
      saved: saved[name],
      onChange: (value) => set({ [name]: value } as unknown as Partial<T>),
    }),
    async attempt(work) {
      if (busy) return;
      setBusy(true);
      setError(undefined);
      await work(values).catch((cause: unknown) => setError(asApiError(cause)));
      setBusy(false);
    },
  };
}
