// The runtime patch that carries a start. Trainer's webhook stamps the time on a patch that has changed, or is new and has
// none. In doing so it respells the whole job, and `spec.trainer` may not change even from `cpu: 1` to `cpu: "1"`. So our
// patch is never changed: it is taken out, and put in anew with a time.
import { placeTemplate, sameJson, setIn, unlessEmpty, update } from '@sluice/core';
import type { Effect, JobPodSet, Placement } from '@sluice/core';
import type { JobPatch, TrainJob } from './train-job.ts';

export const MANAGER = 'kueue.x-k8s.io/manager';

/** Any time will do: nothing reads it. */
const TIME = '1970-01-01T00:00:00Z';

const PATCHES = ['spec', 'runtimePatches'];

const ownOf = ({ spec }: TrainJob): NonNullable<TrainJob['spec']['runtimePatches']>[number] | undefined =>
  spec.runtimePatches?.find(({ manager }) => manager === MANAGER);

export const withoutOwnPatch = (job: TrainJob): TrainJob =>
  setIn(job, PATCHES, unlessEmpty(job.spec.runtimePatches?.filter(({ manager }) => manager !== MANAGER)));

/** The job with our runtime patch holding these patches of its Jobs, and no others. */
export function withOwnPatch(job: TrainJob, replicatedJobs?: readonly JobPatch[]): TrainJob {
  const trainingRuntimeSpec = { template: { spec: { replicatedJobs } } };
  if (sameJson(ownOf(job)?.trainingRuntimeSpec, trainingRuntimeSpec)) return job;
  const others = withoutOwnPatch(job).spec.runtimePatches ?? [];
  return setIn(job, PATCHES, [...others, { manager: MANAGER, time: TIME, trainingRuntimeSpec }]);
}

/** The next write that turns `job` into `goal`, which differs from it at most in our patch. */
export const repatch = (job: TrainJob, goal: TrainJob): Effect[] =>
  update(job, ownOf(job) && !sameJson(ownOf(job), ownOf(goal)) ? withoutOwnPatch(job) : goal);

export function patchFor(placement: Placement, podSets: readonly JobPodSet[]): JobPatch {
  const { name } = placement;
  const placed = placeTemplate(podSets.find((podSet) => podSet.name === name)?.template ?? {}, placement);
  // A patch replaces the tolerations, so it has to repeat the runtime's.
  const template = placeTemplate({}, { ...placement, tolerations: placed.spec?.tolerations ?? [] });
  return { name, template: { spec: { template } } };
}
