import { JobCounts, ReplicatedJob } from '@sluice/adapter-jobset';
import { Container, PodTemplate, ResourceRequirements, looseObject } from '@sluice/api';
import { JobConditions, jobSchema, type Kind } from '@sluice/core';
import { z } from 'zod';

const count = z.int().optional();

const JobPatch = looseObject({
  name: z.string(),
  template: looseObject({ spec: looseObject({ template: PodTemplate.optional() }).optional() }).optional(),
});
export type JobPatch = z.infer<typeof JobPatch>;

const RuntimePatch = looseObject({
  manager: z.string(),
  trainingRuntimeSpec: looseObject({
    template: looseObject({
      spec: looseObject({ replicatedJobs: z.array(JobPatch).optional() }).optional(),
    }).optional(),
  }).optional(),
});

const Initializer = looseObject({
  storageUri: z.string().optional(),
  env: Container.out.shape.env,
  secretRef: looseObject({ name: z.string().optional() }).optional(),
}).optional();

export const TrainJob = jobSchema(
  {
    suspend: z.boolean().optional(),
    runtimeRef: looseObject({ name: z.string(), kind: z.string().optional() }),
    runtimePatches: z.array(RuntimePatch).optional(),
    initializer: looseObject({ dataset: Initializer, model: Initializer }).optional(),
    trainer: looseObject({
      numNodes: count,
      resourcesPerNode: ResourceRequirements.optional(),
      image: z.string().optional(),
      env: Container.out.shape.env,
    }).optional(),
  },
  { conditions: JobConditions, jobsStatus: JobCounts },
);
export type TrainJob = z.infer<typeof TrainJob>;

const Runtime = jobSchema(
  {
    mlPolicy: looseObject({
      numNodes: count,
      mpi: looseObject({ runLauncherAsNode: z.boolean().optional() }).optional(),
    }).optional(),
    template: looseObject({ spec: looseObject({ replicatedJobs: z.array(ReplicatedJob) }) }),
  },
  {},
);
export type Runtime = z.infer<typeof Runtime>;

export const API_VERSION = 'trainer.kubeflow.org/v1alpha1';

const runtimeKind = (kind: string, namespaced: boolean): Kind<Runtime> => ({
  apiVersion: API_VERSION,
  kind,
  plural: `${kind.toLowerCase()}s`,
  namespaced,
  schema: Runtime,
});

export const TRAINING_RUNTIME = runtimeKind('TrainingRuntime', true);
export const CLUSTER_TRAINING_RUNTIME = runtimeKind('ClusterTrainingRuntime', false);
