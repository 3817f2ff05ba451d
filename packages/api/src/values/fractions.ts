import { QUANTITY_FIELDS } from './equivalence.ts';

/**
 * An object with each quantity such as `cpu: 0.5` written as text; the same object if it has none. A CRD takes only
 * whole numbers and text, but Kueue's webhooks reformat such a value first, so manifests rely on that.
 */
export function withFractionsAsText<T>(value: T, isQuantity = false): T {
  if (typeof value === 'number') return isQuantity && !Number.isInteger(value) ? (String(value) as T) : value;
  if (typeof value !== 'object' || value === null) return value;
  const stated: [string, unknown][] = Object.entries(value);
  const converted = stated.map(
    ([key, inner]) => [key, withFractionsAsText(inner, isQuantity || QUANTITY_FIELDS.has(key))] as const,
  );
  if (converted.every(([, inner], index) => inner === stated[index]![1])) return value;
  return (Array.isArray(value) ? converted.map(([, inner]) => inner) : Object.fromEntries(converted)) as T;
}
