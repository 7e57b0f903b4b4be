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
    const found = known.get(key);
    if (found !== undefined || known.has(key)) return found as Value;
    const value = compute(key);
    known.set(key, value);
    return value;
  };
}
