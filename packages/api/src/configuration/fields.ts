import { z } from 'zod';
import { SelectorRequirement } from '../kubernetes/selector.ts';
import { stringMap } from '../schema/fields.ts';
import { DURATION_EXPECTED, DURATION_PATTERN, durationOf } from '../values/duration.ts';
import { EXPECTED, QUALIFIED_NAME, isLabelKey } from '../values/names.ts';

export const NOT_NEGATIVE = 'must not be negative';

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;

/** Written like `1h30m`, and parsed to milliseconds. */
export const duration = z
  .string(DURATION_EXPECTED)
  .meta({ pattern: DURATION_PATTERN, expected: DURATION_EXPECTED })
  .transform(durationOf)
  .pipe(z.number(DURATION_EXPECTED).min(0, NOT_NEGATIVE));

/** A duration for which `0s` also asks for the default, as it does in Kueue. */
export function positiveDuration(fallback: number): z.ZodDefault<z.ZodType<number, string>> {
  return duration.transform((milliseconds) => milliseconds || fallback).default(fallback);
}

/** Text for which the empty string, as a Helm template may leave it, also asks for the default. */
export function textOr(fallback: string, schema = z.string()): z.ZodDefault<z.ZodType<string, string>> {
  return z
    .string()
    .transform((value) => value || fallback)
    .pipe(schema)
    .default(fallback);
}

/** A group of settings that may be left out as a whole, since each has a default or is optional. */
export function section<Shape extends z.ZodRawShape>(shape: Shape): z.ZodPrefault<z.ZodObject<Shape, z.core.$strict>> {
  const settings = z.strictObject(shape);
  return settings.prefault({} as z.input<typeof settings>);
}

export const count = z.int32().min(0, NOT_NEGATIVE);

const PORT_EXPECTED = 'must be a port from 1 to 65535';
export const port = z.int(PORT_EXPECTED).min(1, PORT_EXPECTED).max(65_535, PORT_EXPECTED);

const ADDRESS = /^(?:0|(?:\[[\w:.%]+\]|[\w.-]*):\d+)$/;
const ADDRESS_EXPECTED = 'must be an address such as :8080 or 127.0.0.1:8080, or "0" for none';
export const bindAddress = z
  .string()
  .refine((address) => ADDRESS.test(address) && Number(address.split(':').at(-1)) <= 65_535, ADDRESS_EXPECTED)
  .meta({ pattern: ADDRESS.source, expected: ADDRESS_EXPECTED });

export const labelKey = z
  .string()
  .refine(isLabelKey, EXPECTED.labelKey)
  .meta({ pattern: QUALIFIED_NAME.source, expected: EXPECTED.labelKey });

export const selector = z.strictObject({
  matchLabels: stringMap.optional(),
  matchExpressions: z.array(SelectorRequirement.strict()).optional(),
});

export const kindVersionGroup = z
  .string()
  .regex(/^[^.\s]+\.[^.\s]+\.\S*$/, 'must have the form Kind.version.group, such as Foo.v1.example.com');
