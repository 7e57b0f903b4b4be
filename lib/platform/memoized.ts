interface Store<Key, Value> {
  has(key: Key): boolean;
  get(key: Key): Value | undefined;
  set(key: Key, value: Value): unknown;
}

/** Gives a function that computes its value once for each key, and keeps it in `known`. */
export function memoized<Key, Value>(
  compute: (key: Key) => Value,
  known: Store<Key, Value> = new Map(),
): (key: Key) => Value {
  return (key) => {
    if (!known.has(key)) known.set(key, compute(key));
    return known.get(key) as Value;
  };
}
