import { z } from 'zod';
import { ObjectMeta } from '../kubernetes/metadata.ts';
import { opaque } from '../schema/fields.ts';

const GROUP = 'kueue.x-k8s.io';
export const API_VERSION = `${GROUP}/v1beta2`;
export const ALPHA_API_VERSION = `${GROUP}/v1alpha1`;

/** The fields that every kind begins with. */
export function header<Kind extends string>(
  kind: Kind,
  apiVersion = API_VERSION,
): { apiVersion: z.ZodString; kind: z.ZodLiteral<Kind>; metadata: typeof ObjectMeta } {
  return {
    apiVersion: z.string().describe(`The version of this schema: ${apiVersion}.`),
    kind: z
      .literal(kind)
      .meta(opaque({ type: 'string' }))
      .describe(`The kind of this object: ${kind}.`),
    metadata: ObjectMeta,
  };
}
