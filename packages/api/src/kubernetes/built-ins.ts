// The built-in kinds that decisions depend on. Only the fields that Sluice reads are listed.
import { z } from 'zod';
import { KubeObject } from './metadata.ts';
import { PodSpec, ResourceList } from './pod-template.ts';
import { Taint } from './taints.ts';

/** Conditions that another program writes, by rules of its own. */
export const foreignConditions = z
  .array(
    z.looseObject({
      type: z.string(),
      status: z.string(),
      reason: z.string().optional(),
      message: z.string().optional(),
      lastTransitionTime: z.string().nullish(),
    }),
  )
  .optional();

export const Namespace = KubeObject.extend({ kind: z.literal('Namespace') });
export type Namespace = z.infer<typeof Namespace>;

const LimitRangeItem = z.looseObject({
  type: z.string(),
  min: ResourceList.optional(),
  max: ResourceList.optional(),
  default: ResourceList.optional(),
  defaultRequest: ResourceList.optional(),
});

export const LimitRange = KubeObject.extend({
  kind: z.literal('LimitRange'),
  spec: z
    .looseObject({
      limits: z
        .array(LimitRangeItem)
        .nullish()
        .transform((limits) => limits ?? []),
    })
    .prefault({}),
});
export type LimitRange = z.infer<typeof LimitRange>;

export const RuntimeClass = KubeObject.extend({
  kind: z.literal('RuntimeClass'),
  overhead: z.looseObject({ podFixed: ResourceList.optional() }).optional(),
});
export type RuntimeClass = z.infer<typeof RuntimeClass>;

export const PriorityClass = KubeObject.extend({
  kind: z.literal('PriorityClass'),
  value: z.number().default(0),
  globalDefault: z.boolean().optional(),
});
export type PriorityClass = z.infer<typeof PriorityClass>;

export const Pod = KubeObject.extend({
  kind: z.literal('Pod'),
  spec: PodSpec,
  status: z.looseObject({ phase: z.string().optional(), conditions: foreignConditions }).optional(),
});
export type Pod = z.infer<typeof Pod>;

export const Node = KubeObject.extend({
  kind: z.literal('Node'),
  spec: z.looseObject({ unschedulable: z.boolean().optional(), taints: z.array(Taint).optional() }).prefault({}),
  status: z.looseObject({ allocatable: ResourceList.optional(), conditions: foreignConditions }).optional(),
});
export type Node = z.infer<typeof Node>;
