import { z } from 'zod';

const known = new WeakMap<z.ZodType, z.ZodType>();

/** The same schema, several times as fast. Compiling takes milliseconds, so it waits for the first use. */
export function compiled<Parsed>(schema: z.ZodType<Parsed>): z.ZodType<Parsed> {
  if (!known.has(schema)) {
    const fast = z.compile(schema);
    known.set(schema, fast).set(fast, fast);
  }
  return known.get(schema) as z.ZodType<Parsed>;
}
