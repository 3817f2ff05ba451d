import type { z } from 'zod';
import { describeFieldError, fieldErrorsOf } from './input/field-error.ts';
import type { KubeObject } from './kubernetes/metadata.ts';
import { compiled } from './schema/compiled.ts';

/**
 * Parses an object that the API server holds, and says what is wrong with it, if anything. A Workload with a bad
 * template comes back without its pod sets, so that it stays charged for its admission.
 */
export function parseStored<T>(
  { kind, schema }: { readonly kind: string; readonly schema: z.ZodType<T> },
  stored: KubeObject & { spec?: object },
  trim: (object: T) => T = (object) => object,
): { object?: T; problem?: string } {
  const { data, error } = compiled(schema).safeParse(stored);
  if (!error) return { object: trim(data) };
  const rest =
    kind === 'Workload' && schema.safeParse({ ...stored, spec: { ...stored.spec, podSets: undefined } }).data;
  return { object: rest ? trim(rest) : undefined, problem: fieldErrorsOf(error).map(describeFieldError).join('; ') };
}
