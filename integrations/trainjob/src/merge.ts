import { isRecord } from '@sluice/api';

const keyOf = (item: unknown): unknown => (isRecord(item) ? (item.mountPath ?? item.name) : undefined);

/** The patch's items keep their order. Each comes after the untouched items that were before it, so new ones go first. */
function mergeLists(base: readonly unknown[], patch: readonly unknown[]): unknown[] {
  const positions = new Map(base.map((item, index) => [keyOf(item), index]));
  const patched = new Set(patch.map(keyOf));
  let taken = 0;
  function untouchedBefore(end: number): unknown[] {
    const items = base.slice(taken, end).filter((item) => !patched.has(keyOf(item)));
    taken = Math.max(taken, end);
    return items;
  }
  const merged = patch.flatMap((item) => {
    const position = positions.get(keyOf(item));
    return position === undefined ? [item] : [...untouchedBefore(position), merge(base[position], item)];
  });
  return [...merged, ...untouchedBefore(base.length)];
}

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
    return mergeLists(base, patch) as T;
  }
  return (patch ?? base) as T;
}
