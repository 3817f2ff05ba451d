// Only what ties a Pod to some nodes is listed.
import { z } from 'zod';
import { KubeObject } from './metadata.ts';
import { NodeSelector } from './pod-template.ts';

export const PersistentVolumeClaim = KubeObject.extend({
  kind: z.literal('PersistentVolumeClaim'),
  spec: z.looseObject({ volumeName: z.string().optional() }).prefault({}),
});
export type PersistentVolumeClaim = z.infer<typeof PersistentVolumeClaim>;

export const PersistentVolume = KubeObject.extend({
  kind: z.literal('PersistentVolume'),
  spec: z.looseObject({ nodeAffinity: z.looseObject({ required: NodeSelector.optional() }).optional() }).prefault({}),
});
export type PersistentVolume = z.infer<typeof PersistentVolume>;
