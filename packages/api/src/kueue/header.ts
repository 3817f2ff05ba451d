import { z } from 'zod';
import { ObjectMeta } from '../kubernetes/metadata.ts';
import { opaque } from '../schema/fields.ts';

const GROUP = 'kueue.x-k8s.io';
export const API_VERSION = `${GROUP}/v1beta2`;
export const ALPHA_API_VERSION = `${GROUP}/v1alpha1`;

type Header<Kind extends string> = { apiVersion: z.ZodString; kind: z.ZodLiteral<Kind>; metadata: typeof ObjectMeta };

/** The schema of a custom kind: apiVersion, kind and metadata, and then `fields`. */
export function customKind<Kind extends string, Fields extends z.ZodRawShape>(
  apiVersion: string,
  kind: Kind,
  fields: Fields,
): z.ZodObject<Header<Kind> & Fields> {
  const kindField = z.literal(kind).meta(opaque({ type: 'string' }));
  return z.object({
    apiVersion: z.string().describe(`The version of this schema: ${apiVersion}.`),
    kind: kindField.describe(`The kind of this object: ${kind}.`),
    metadata: ObjectMeta,
    ...fields,
  });
}
