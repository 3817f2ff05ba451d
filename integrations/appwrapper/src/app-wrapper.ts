import { looseMap, looseObject } from '@sluice/api';
import { JobConditions, jobSchema } from '@sluice/core';
import { z } from 'zod';

const DeclaredPodSet = looseObject({
  /** Such as `template.spec.replicatedJobs[0].template.spec.template`, from the component. */
  path: z.string(),
  replicas: z.int().optional(),
  annotations: looseMap(z.string()).optional(),
});
export type DeclaredPodSet = z.infer<typeof DeclaredPodSet>;

const podSets = z.array(DeclaredPodSet).optional();

const Wrapped = looseObject({ apiVersion: z.string(), kind: z.string() });
export type Wrapped = z.infer<typeof Wrapped>;

export const AppWrapper = jobSchema(
  { components: z.array(looseObject({ template: Wrapped, podSets })) },
  {
    phase: z.string().optional(),
    conditions: JobConditions,
    componentStatus: z.array(looseObject({ podSets })).optional(),
  },
);
export type AppWrapper = z.infer<typeof AppWrapper>;
