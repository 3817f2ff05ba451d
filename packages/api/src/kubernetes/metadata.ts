import { z } from 'zod';
import { opaque } from '../schema/fields.ts';
import { looseMap, looseObject } from '../schema/loose.ts';

/** Where the objects of one kind are served. */
export interface ResourceType {
  apiVersion: string;
  kind: string;
  plural: string;
  namespaced: boolean;
}

export const OwnerReference = z.looseObject({
  apiVersion: z.string(),
  kind: z.string(),
  name: z.string(),
  uid: z.string(),
  controller: z.boolean().optional(),
  blockOwnerDeletion: z.boolean().optional(),
});
export type OwnerReference = z.infer<typeof OwnerReference>;

export const ObjectMeta = looseObject({
  // An object with `generateName` has no name yet when a webhook sees it.
  name: z.string().default(''),
  generateName: z.string().optional(),
  namespace: z.string().optional(),
  uid: z.string().optional(),
  resourceVersion: z.string().optional(),
  generation: z.number().optional(),
  creationTimestamp: z.string().optional(),
  deletionTimestamp: z.string().optional(),
  deletionGracePeriodSeconds: z.number().optional(),
  labels: looseMap(z.string()).optional(),
  annotations: looseMap(z.string()).optional(),
  finalizers: z.array(z.string()).optional(),
  ownerReferences: z.array(OwnerReference).optional(),
}).meta(opaque({ type: 'object' }));
export type ObjectMeta = z.infer<typeof ObjectMeta>;

export interface KubeObject {
  apiVersion: string;
  kind: string;
  metadata: ObjectMeta;
}

/** Any object, with all its other fields kept as they are. */
export const KubeObject = z.looseObject({ apiVersion: z.string(), kind: z.string(), metadata: ObjectMeta });

/** `namespace/name`, or the name alone for an object that has no namespace. */
export function keyOf({ metadata }: { metadata: { name: string; namespace?: string } }): string {
  return metadata.namespace ? `${metadata.namespace}/${metadata.name}` : metadata.name;
}

export const groupOf = (apiVersion: string): string => apiVersion.split('/').at(-2) ?? '';
