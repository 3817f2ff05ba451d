import type { KubeObject } from '@sluice/api';
import type { z } from 'zod';

/** Reads an annotation that the manager writes. One that was edited into something else counts as absent. */
export function jsonAnnotation<T>({ metadata }: KubeObject, key: string, schema: z.ZodType<T>): T | undefined {
  const text = metadata.annotations?.[key];
  try {
    return text === undefined ? undefined : schema.safeParse(JSON.parse(text)).data;
  } catch {
    return undefined;
  }
}
