// The building blocks of the schemas. Their metadata becomes the OpenAPI of the CRDs.
import { z } from 'zod';
import { DNS_LABEL, DNS_SUBDOMAIN, EXPECTED, QUALIFIED_NAME } from '../values/names.ts';

export const int32 = z.int32().meta({ format: 'int32' });

/** Stored values may pass 2^53, which `z.int()` would refuse. */
export const int64 = z.number().meta({ type: 'integer', format: 'int64' });

/** The API server accepts more spellings than `z.iso.datetime()`, so the format is left to it. */
export const time = z.string().meta({ format: 'date-time' });

/** Free text. The API server counts its length in code points, so the limit is left to it. */
export function text(maxLength: number): z.ZodString {
  return z.string().meta({ maxLength });
}

export const dnsLabel = z.string().max(63).regex(DNS_LABEL, EXPECTED.dnsLabel);
export const objectName = z.string().max(253).regex(DNS_SUBDOMAIN, EXPECTED.dnsSubdomain);
export const qualifiedName = z.string().regex(QUALIFIED_NAME, EXPECTED.labelKey);
export const kindName = z.string().min(1).max(63).meta({ pattern: '^(?i)[a-z]([-a-z0-9]*[a-z0-9])?$' });

export const stringMap = z.record(z.string(), z.string());

export function optionalObject<Shape extends z.ZodRawShape>(shape: Shape): z.ZodOptional<z.ZodObject<Shape>> {
  return z.object(shape).optional();
}

/**
 * Metadata for an object that one manager writes whole. The API server then records one owner for it in place of one
 * for each field, and those records are most of what it decodes, copies and encodes on every write.
 */
export const ATOMIC = { 'x-kubernetes-map-type': 'atomic' };

/** A list that server-side apply replaces whole. */
export function atomicList<Item extends z.ZodType>(item: Item): z.ZodArray<Item> {
  return z.array(item).meta({ 'x-kubernetes-list-type': 'atomic' });
}

/** A list of distinct values. */
export function setList<Item extends z.ZodType>(item: Item): z.ZodArray<Item> {
  return z.array(item).meta({ 'x-kubernetes-list-type': 'set' });
}

/** A list whose entries are told apart, and merged, by the given fields. */
export function keyedList<Item extends z.ZodType>(item: Item, ...keys: (keyof z.output<Item>)[]): z.ZodArray<Item> {
  return z.array(item).meta({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': keys });
}

/** A list that is keyed by `name`. */
export function namedList<Item extends z.ZodType<{ name: string }>>(item: Item, maxItems: number): z.ZodArray<Item> {
  return keyedList(item, 'name').max(maxItems);
}

/** Metadata that holds CEL rules for the API server, each under its error message. */
export function rules(byMessage: Record<string, string>): z.GlobalMeta {
  return { 'x-kubernetes-validations': Object.entries(byMessage).map(([message, rule]) => ({ rule, message })) };
}

/** An object with `rules` that relate its fields. */
export function objectWithRules<Shape extends z.ZodRawShape>(
  shape: Shape,
  cel: Record<string, string>,
): z.ZodObject<Shape> {
  return z.object(shape).meta(rules(cel));
}

/** Metadata for a default that only parsing applies, to spare readers a check. The API server stores nothing. */
export const UNSTORED_DEFAULT = { unstoredDefault: true };

/** Metadata that puts `openApi` in the CRD in place of the schema. Parsing still uses the schema. */
export function opaque(openApi: object): z.GlobalMeta {
  return { opaque: openApi };
}
