import type { z } from 'zod';

/** Reads an annotation that holds JSON. Undefined if the annotation is absent or does not match the schema. */
export function jsonAnnotation<T>(text: string | undefined, schema: z.ZodType<T>): T | undefined {
  try {
    return text === undefined ? undefined : schema.safeParse(JSON.parse(text)).data;
  } catch {
    return undefined;
  }
}
