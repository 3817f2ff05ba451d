import { InputError, parseDocuments, type FieldError } from '@sluice/api';
import { controllerOf, getIn, errorIf, type Kind, type Lookup } from '@sluice/core';
import { CLUSTER_TRAINING_RUNTIME, TRAINING_RUNTIME, type Runtime, type TrainJob } from './train-job.ts';

const kindOf = ({ spec }: TrainJob): Kind<Runtime> =>
  spec.runtimeRef.kind === TRAINING_RUNTIME.kind ? TRAINING_RUNTIME : CLUSTER_TRAINING_RUNTIME;

/** The copy that Trainer makes when it first sees a job, and builds from ever after. */
function snapshotOf(job: TrainJob, cluster: Lookup): Runtime | undefined {
  const { name, namespace, uid } = job.metadata;
  const found = cluster.confirm({ apiVersion: 'v1', kind: 'ConfigMap', name: `${name}-runtime-snapshot` }, namespace);
  const text = found && controllerOf(found)?.uid === uid && getIn(found, ['data', 'runtime']);
  try {
    return typeof text === 'string' ? kindOf(job).schema.safeParse(parseDocuments(text, name)[0]).data : undefined;
  } catch (error) {
    // Trainer cannot read it either, and starts no Pods.
    if (error instanceof InputError) return undefined;
    throw error;
  }
}

export const liveRuntimeOf = (job: TrainJob, cluster: Lookup): Runtime | undefined =>
  cluster.get(kindOf(job), job.spec.runtimeRef.name, job.metadata.namespace);

/** Reading the snapshot takes a request, which is saved while the runtime cannot differ from it. */
export function runtimeOf(job: TrainJob, cluster: Lookup): Runtime | undefined {
  const { creationTimestamp: jobCreated } = job.metadata;
  const live = liveRuntimeOf(job, cluster);
  if (!jobCreated) return live;
  const isUnchanged = live?.metadata.generation === 1 && (live.metadata.creationTimestamp ?? '') < jobCreated;
  return isUnchanged ? live : (snapshotOf(job, cluster) ?? live);
}

/** Asks the API server and not only the cache, since a runtime is often applied together with its job. */
export function validateRuntimeRef(job: TrainJob, cluster: Lookup): FieldError[] {
  if (runtimeOf(job, cluster)) return [];
  const { apiVersion, kind, namespaced } = kindOf(job);
  const { name } = job.spec.runtimeRef;
  const found = name && cluster.confirm({ apiVersion, kind, name }, namespaced ? job.metadata.namespace : undefined);
  return errorIf(!found, 'spec.runtimeRef', `the ${kind} ${name} does not exist`);
}
