export function getOrCreate<Key, Value>(map: Map<Key, Value>, key: Key, create: () => NoInfer<Value>): Value {
  let value = map.get(key);
  if (value === undefined) map.set(key, (value = create()));
  return value;
}

export function setOrDelete<Key, Value>(map: Map<Key, Value>, key: Key, value: Value | undefined): void {
  if (value === undefined) map.delete(key);
  else map.set(key, value);
}

/** Adds a value to the set under a key, or with a sign of -1 removes it. An empty set is not kept. */
export function updateSet<Key, Value>(sets: Map<Key, Set<Value>>, key: Key, value: Value, sign: 1 | -1): void {
  const set = getOrCreate(sets, key, () => new Set());
  if (sign > 0) set.add(value);
  else if (set.delete(value) && set.size === 0) sets.delete(key);
}
