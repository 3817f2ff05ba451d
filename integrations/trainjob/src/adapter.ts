import { afterClearingJobs, progressFrom, replicatedPodSets } from '@sluice/adapter-jobset';
import { firstEffects, outcomeFromConditions, setIn, suspendAdapter, update } from '@sluice/core';
import type { Adapter, Context, JobPodSet } from '@sluice/core';
import { replicatedJobsOf } from './jobs.ts';
import { patchFor, repatch, withOwnPatch, withoutOwnPatch } from './own-patch.ts';
import { runtimeOf, validateRuntimeRef } from './runtime.ts';
import { API_VERSION, CLUSTER_TRAINING_RUNTIME, TRAINING_RUNTIME, TrainJob } from './train-job.ts';
import { hazardUnderKueue } from './rollback.ts';

const RUNTIME_JOBS = ['runtime', 'spec', 'template', 'spec', 'replicatedJobs'];

function podSetsOf(job: TrainJob, { cluster }: Context): JobPodSet[] | undefined {
  const runtime = runtimeOf(job, cluster);
  return runtime && replicatedPodSets(replicatedJobsOf(job, runtime), RUNTIME_JOBS);
}

const progress = progressFrom(
  ({ status }: TrainJob) => status?.jobsStatus,
  (job, { cluster }) => runtimeOf(job, cluster)?.spec.template.spec,
);

export const trainJob: Adapter<TrainJob> = suspendAdapter<TrainJob>({
  name: 'trainer.kubeflow.org/trainjob',
  kind: { apiVersion: API_VERSION, kind: 'TrainJob', plural: 'trainjobs', namespaced: true, schema: TrainJob },
  suspendPath: ['spec', 'suspend'],
  delegation: {
    operator: 'trainer.kubeflow.org/trainjob-controller',
    // The worker adds a patch of its own.
    copy: withoutOwnPatch,
  },
  podSets: podSetsOf,
  derivesTemplates: true,
  placesOutsideTemplates: true,
  ...progress,
  reads: [TRAINING_RUNTIME, CLUSTER_TRAINING_RUNTIME, ...progress.reads],
  rules: [{ apiGroups: [''], resources: ['configmaps'], verbs: ['get'] }, ...progress.rules],
  outcome: outcomeFromConditions({ succeeded: 'Complete', failed: 'Failed' }),
  hazardUnderKueue,
  defaults: (job) => withOwnPatch(job),
  refusals: (job, review) => (review.managed ? validateRuntimeRef(job, review.cluster) : []),
  // Trainer makes the JobSet again when a deletion in the foreground has removed it.
  upkeep: (job) => ({
    effects: job.metadata.finalizers?.includes('foregroundDeletion')
      ? update(job, setIn(job, ['spec', 'suspend'], true))
      : [],
  }),

  place: (job, placements, podSets) =>
    withOwnPatch(
      job,
      placements.map((placement) => patchFor(placement, podSets)),
    ),
  restore: (job) => withOwnPatch(job),
  // Trainer lets the patches change only while the job is suspended and none of its Jobs is active.
  start: (job, { placed, resumed, placements }, context) =>
    afterClearingJobs(job, { podSets: podSetsOf(job, context) ?? [], placements }, context, () =>
      firstEffects(
        () => repatch(job, placed),
        () => update(job, resumed),
      ),
    ),
  stop: (job, { suspended, restored }) =>
    firstEffects(
      () => update(job, suspended),
      () => (progress.isActive(job) ? [] : repatch(job, restored)),
    ),
});
