// The kinds that request nodes from the cluster autoscaler. Only the fields that Sluice reads are listed.
import { z } from 'zod';
import { stringMap } from '../schema/fields.ts';
import { foreignConditions } from './built-ins.ts';
import { KubeObject } from './metadata.ts';
import { PodTemplate } from './pod-template.ts';

/** The kind PodTemplate, which gives a template a name. */
export const StoredPodTemplate = KubeObject.extend({
  kind: z.literal('PodTemplate'),
  template: PodTemplate.prefault({}),
});
export type StoredPodTemplate = z.infer<typeof StoredPodTemplate>;

export const ProvisioningRequest = KubeObject.extend({
  kind: z.literal('ProvisioningRequest'),
  spec: z.looseObject({
    provisioningClassName: z.string(),
    parameters: stringMap.optional(),
    podSets: z.array(z.looseObject({ count: z.number(), podTemplateRef: z.looseObject({ name: z.string() }) })),
  }),
  status: z.looseObject({ conditions: foreignConditions, provisioningClassDetails: stringMap.optional() }).optional(),
});
export type ProvisioningRequest = z.infer<typeof ProvisioningRequest>;
