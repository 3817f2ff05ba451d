const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

const keyOf = (item: unknown): unknown => (isRecord(item) ? (item.mountPath ?? item.name) : undefined);

/**
 * A strategic merge patch, as far as Trainer's patches need it: objects merge by field, and lists of named things by
 * name. Any other list, such as the tolerations, is replaced.
 */
export function merge<T>(base: T, patch: unknown): T {
  if (isRecord(base) && isRecord(patch)) {
    const merged = Object.entries(patch).map(([field, value]) => [field, merge(base[field], value)]);
    return { ...base, ...Object.fromEntries(merged) } as T;
  }
  if (Array.isArray(base) && Array.isArray(patch) && patch.every((item) => keyOf(item) !== undefined)) {
    const items = new Map<unknown, unknown>(base.map((item, index) => [keyOf(item) ?? index, item]));
    for (const item of patch) items.set(keyOf(item), merge(items.get(keyOf(item)), item));
    return [...items.values()] as T;
  }
  return (patch ?? base) as T;
}
