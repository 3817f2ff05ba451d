import type { ReplicatedJob } from '@sluice/adapter-jobset';
import type { Container } from '@sluice/api';
import { getIn, setIn } from '@sluice/core';
import { merge } from './merge.ts';
import { MANAGER } from './own-patch.ts';
import type { Runtime, TrainJob } from './train-job.ts';

const STEP_LABEL = 'trainer.kubeflow.org/trainjob-ancestor-step';
/** The name of the trainer's container, and of the Job that runs MPI's workers. */
const NODE = 'node';

const PORT = 29_500;

const stepOf = ({ template }: ReplicatedJob): string | undefined => template.metadata?.labels?.[STEP_LABEL];

function podsOf(job: ReplicatedJob, { spec: { trainer } }: TrainJob, { spec: { mlPolicy } }: Runtime): number {
  const isTrainer = stepOf(job) === 'trainer';
  if (trainer?.numNodes !== undefined && (mlPolicy?.mpi ? job.name === NODE : isTrainer)) {
    return mlPolicy?.mpi?.runLauncherAsNode ? Math.max(trainer.numNodes - 1, 1) : trainer.numNodes;
  }
  return (isTrainer && mlPolicy ? mlPolicy.numNodes : job.template.spec.parallelism) ?? 1;
}

/** A variable replaces the one of the same name, or else goes last. */
function withEnv(container: Container, added: Container['env'] = []): Container {
  const variables = new Map([...(container.env ?? []), ...added].map((variable) => [variable.name, variable]));
  return added.length > 0 ? { ...container, env: [...variables.values()] } : container;
}

/** These policies put their port in the place of the first that has its number, or has no name. */
function withTrainerPort(node: Container, { spec }: TrainJob, { spec: { mlPolicy } }: Runtime): Container {
  const ports: unknown[] = Array.isArray(node.ports) ? node.ports : [];
  const index = ports.findIndex((port) => getIn(port, ['containerPort']) === PORT || !getIn(port, ['name']));
  const applies = spec.trainer && ['torch', 'jax', 'xgboost'].some((policy) => mlPolicy?.[policy]);
  return applies && index >= 0 ? setIn(node, ['ports', index], { containerPort: PORT }) : node;
}

/** The container `node` of a Job, with what `spec.trainer` changes. */
function withTrainer(node: Container, job: ReplicatedJob, trainJob: TrainJob, runtime: Runtime): Container {
  const { image, command, args, env, resourcesPerNode: resources } = trainJob.spec.trainer ?? {};
  const { mlPolicy } = runtime.spec;
  if (stepOf(job) !== 'trainer')
    return mlPolicy?.mpi?.runLauncherAsNode && job.name === NODE ? withEnv(merge(node, { resources }), env) : node;
  const overridden = merge(node, { image, command, args, resources: mlPolicy && resources });
  return withTrainerPort(withEnv(overridden, env), trainJob, runtime);
}

/** Another container, with what `spec.initializer` adds if it is named after its Job's step. */
function withInitializer(container: Container, job: ReplicatedJob, { spec: { initializer } }: TrainJob): Container {
  const part = (['dataset', 'model'] as const).find(
    (one) => stepOf(job) === `${one}-initializer` && container.name === stepOf(job),
  );
  const { storageUri, env = [], secretRef } = (part && initializer?.[part]) ?? {};
  const sources: unknown[] = Array.isArray(container.envFrom) ? container.envFrom : [];
  return withEnv(secretRef ? { ...container, envFrom: [...sources, { secretRef }] } : container, [
    ...(storageUri === undefined ? [] : [{ name: 'STORAGE_URI', value: storageUri }]),
    ...env,
  ]);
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
      container.name === NODE
        ? withTrainer(container, job, trainJob, runtime)
        : withInitializer(container, job, trainJob),
    );
    const template = setIn(job.template.spec.template, ['spec', 'containers'], containers);
    const spec = { ...job.template.spec, parallelism: pods, completions: pods, template };
    // Trainer runs each of its own steps once.
    return { ...job, replicas: stepOf(job) ? 1 : job.replicas, template: { ...job.template, spec } };
  });
}
