import type { ReplicatedJob } from '@sluice/adapter-jobset';
import { setIn } from '@sluice/core';
import { merge } from './merge.ts';
import { MANAGER } from './own-patch.ts';
import type { Runtime, TrainJob } from './train-job.ts';

const STEP_LABEL = 'trainer.kubeflow.org/trainjob-ancestor-step';
/** The name of the trainer's container, and of the Job that runs MPI's workers. */
const NODE = 'node';

const stepOf = ({ template }: ReplicatedJob): string | undefined => template.metadata?.labels?.[STEP_LABEL];

function podsOf(job: ReplicatedJob, { spec: { trainer } }: TrainJob, { spec: { mlPolicy } }: Runtime): number {
  const isTrainer = stepOf(job) === 'trainer';
  if (trainer?.numNodes !== undefined && (mlPolicy?.mpi ? job.name === NODE : isTrainer)) {
    return mlPolicy?.mpi?.runLauncherAsNode ? Math.max(trainer.numNodes - 1, 1) : trainer.numNodes;
  }
  return (isTrainer && mlPolicy ? mlPolicy.numNodes : job.template.spec.parallelism) ?? 1;
}

/** What `spec.trainer` changes in the container `node` of a Job. */
function nodeOverrides(job: ReplicatedJob, { spec: { trainer = {} } }: TrainJob, { spec }: Runtime): object {
  const { image, command, args, env, resourcesPerNode: resources } = trainer;
  if (stepOf(job) === 'trainer') return { image, command, args, env, resources: spec.mlPolicy && resources };
  return spec.mlPolicy?.mpi?.runLauncherAsNode && job.name === NODE ? { env, resources } : {};
}

/** The replicated Jobs of the JobSet that Trainer builds, before a start has added to them. */
export function replicatedJobsOf(trainJob: TrainJob, runtime: Runtime): ReplicatedJob[] {
  const patches = (trainJob.spec.runtimePatches ?? [])
    .filter(({ manager }) => manager !== MANAGER)
    .flatMap(({ trainingRuntimeSpec }) => trainingRuntimeSpec?.template?.spec?.replicatedJobs ?? []);

  return runtime.spec.template.spec.replicatedJobs.map((original) => {
    const job = patches.filter(({ name }) => name === original.name).reduce<ReplicatedJob>(merge, original);
    const pods = podsOf(job, trainJob, runtime);
    const containers = job.template.spec.template.spec?.containers?.map((container) =>
      container.name === NODE ? merge(container, nodeOverrides(job, trainJob, runtime)) : container,
    );
    const template = setIn(job.template.spec.template, ['spec', 'containers'], containers);
    const spec = { ...job.template.spec, parallelism: pods, completions: pods, template };
    // Trainer runs each of its own steps once.
    return { ...job, replicas: stepOf(job) ? 1 : job.replicas, template: { ...job.template, spec } };
  });
}
