// Kubernetes reads null as absent, but stores it where a schema preserves unknown fields, as in a Pod template.
import { z } from 'zod';
import { isRecord } from '../values/equivalence.ts';

const isPresent = (value: unknown): boolean => value !== null && value !== undefined;

function withoutNulls(value: unknown): unknown {
  if (!isRecord(value) || Object.values(value).every(isPresent)) return value;
  return Object.fromEntries(Object.entries(value).filter(([, field]) => isPresent(field)));
}

/** An object that keeps the fields it does not list, and drops those of its own that are null. */
export function looseObject<Shape extends z.ZodRawShape>(
  shape: Shape,
): z.ZodPreprocess<z.ZodObject<Shape, z.core.$loose>> {
  return z.preprocess(withoutNulls, z.looseObject(shape));
}

/** A map that drops the entries that are null. */
export function looseMap<Value extends z.ZodType>(value: Value): z.ZodPreprocess<z.ZodRecord<z.ZodString, Value>> {
  return z.preprocess(withoutNulls, z.record(z.string(), value));
}
