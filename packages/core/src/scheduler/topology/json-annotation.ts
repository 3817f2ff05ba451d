import type { z } from 'zod';

/** Reads an annotation that the manager writes. One that was edited into something else counts as absent. */
export function jsonAnnotation<T>(text: string | undefined, schema: z.ZodType<T>): T | undefined {
  try {
    return text === undefined ? undefined : schema.safeParse(JSON.parse(text)).data;
  } catch {
    return undefined;
  }
}
