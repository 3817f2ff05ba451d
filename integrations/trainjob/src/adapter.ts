import { progressFrom, replicatedPodSets } from '@sluice/adapter-jobset';
import { inTurn, outcomeFromConditions, placeTemplate, setIn, suspendAdapter, update } from '@sluice/core';
import type { Adapter, Context, JobPodSet, Placement } from '@sluice/core';
import { MANAGER, replicatedJobsOf } from './jobs.ts';
import { runtimeOf, runtimeRefusals } from './runtime.ts';
import { API_VERSION, CLUSTER_TRAINING_RUNTIME, TRAINING_RUNTIME, TrainJob } from './train-job.ts';
import type { JobPatch } from './train-job.ts';

const RUNTIME_JOBS = ['runtime', 'spec', 'template', 'spec', 'replicatedJobs'];

function podSetsOf(job: TrainJob, { cluster }: Context): JobPodSet[] | undefined {
  const runtime = runtimeOf(job, cluster);
  return runtime && replicatedPodSets(replicatedJobsOf(job, runtime), RUNTIME_JOBS);
}

/** The job with our runtime patch holding these patches of its Jobs, and no others. */
function withOwnPatch(job: TrainJob, replicatedJobs?: readonly JobPatch[]): TrainJob {
  const patches = job.spec.runtimePatches ?? [];
  const trainingRuntimeSpec = { template: { spec: { replicatedJobs } } };
  const index = patches.findIndex(({ manager }) => manager === MANAGER);
  return index < 0
    ? setIn(job, ['spec', 'runtimePatches'], [...patches, { manager: MANAGER, trainingRuntimeSpec }])
    : setIn(job, ['spec', 'runtimePatches', index, 'trainingRuntimeSpec'], trainingRuntimeSpec);
}

function patchFor(placement: Placement, podSets: readonly JobPodSet[]): JobPatch {
  const { name } = placement;
  const placed = placeTemplate(podSets.find((podSet) => podSet.name === name)?.template ?? {}, placement);
  // A patch replaces the tolerations, so it has to repeat the runtime's.
  const template = placeTemplate({}, { ...placement, tolerations: placed.spec?.tolerations ?? [] });
  return { name, template: { spec: { template } } };
}

const progress = progressFrom(({ status }: TrainJob) => status?.jobsStatus);

export const trainJob: Adapter<TrainJob> = suspendAdapter<TrainJob>({
  name: 'trainer.kubeflow.org/trainjob',
  kind: { apiVersion: API_VERSION, kind: 'TrainJob', plural: 'trainjobs', namespaced: true, schema: TrainJob },
  rules: [{ apiGroups: [''], resources: ['configmaps'], verbs: ['get'] }],
  suspendPath: ['spec', 'suspend'],
  delegation: {
    operator: 'trainer.kubeflow.org/trainjob-controller',
    // The worker adds a patch of its own.
    copy: (remote) =>
      setIn(
        remote,
        ['spec', 'runtimePatches'],
        remote.spec.runtimePatches?.filter(({ manager }) => manager !== MANAGER),
      ),
  },
  podSets: podSetsOf,
  derivesTemplates: true,
  ...progress,
  reads: [TRAINING_RUNTIME, CLUSTER_TRAINING_RUNTIME, ...(progress.reads ?? [])],
  outcome: outcomeFromConditions({ succeeded: 'Complete', failed: 'Failed' }),
  defaults: (job) => withOwnPatch(job),
  refusals: (job, review) => (review.managed ? runtimeRefusals(job, review.cluster) : []),

  place: (job, placements, podSets) =>
    withOwnPatch(
      job,
      placements.map((placement) => patchFor(placement, podSets)),
    ),
  restore: (job) => withOwnPatch(job),
  // Trainer lets the patches change only while the job is suspended and none of its Jobs is active.
  start: (job, { placed, resumed }) =>
    inTurn(
      () => update(job, placed),
      () => update(job, resumed),
    ),
  stop: (job, { suspended, restored }) =>
    inTurn(
      () => update(job, suspended),
      () => (progress.isActive(job) ? [] : update(job, restored)),
    ),
});
