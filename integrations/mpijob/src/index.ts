import { describeKubeflowKind, type KubeflowJob } from '@sluice/adapter-kubeflow';
import { Keys, formatPath } from '@sluice/api';
import { errorIf, setIn, suspendAdapter, type Adapter, type Context, type JobPodSet, type Path } from '@sluice/core';

const common = describeKubeflowKind({
  kind: 'MPIJob',
  version: 'v2beta1',
  rolesField: 'mpiReplicaSpecs',
  roles: ['Launcher', 'Worker'],
});

/** The workers, if the launcher takes index 0 and they count from 1. */
function shiftedWorkers(job: KubeflowJob, context: Context): JobPodSet | undefined {
  const [_launcher, workers] = common.podSets(job, context) ?? [];
  return job.spec.runLauncherAsWorker === true ? workers : undefined;
}

const annotationOf = ({ template }: JobPodSet, key: string): string | undefined =>
  template.metadata?.annotations?.[key];
const isGrouped = (podSet: JobPodSet): boolean => annotationOf(podSet, Keys.podSetGroupName) !== undefined;
const offsetPath = ({ path }: JobPodSet): Path => [...path, 'metadata', 'annotations', Keys.podIndexOffset];

export const mpiJob: Adapter<KubeflowJob> = suspendAdapter({
  ...common,
  delegation: { ...common.delegation, operator: 'kubeflow.org/mpi-operator' },
  podSets(job, context) {
    const countsFromZero = !shiftedWorkers(job, context);
    return common.podSets(job, context)?.map((podSet) => ({ ...podSet, ranks: { ...podSet.ranks, countsFromZero } }));
  },
  // In a group, the offset follows from the launcher's count.
  defaults(job, context) {
    const workers = shiftedWorkers(job, context);
    return workers && !isGrouped(workers) ? setIn(job, offsetPath(workers), '1') : job;
  },
  refusals(job, review) {
    const workers = shiftedWorkers(job, review);
    if (!workers || !review.managed) return [];
    return errorIf(
      isGrouped(workers) && (annotationOf(workers, Keys.podIndexOffset) ?? '1') !== '1',
      formatPath(offsetPath(workers)),
      'must be "1" or absent, since the launcher runs as worker 0',
    );
  },
});

export default mpiJob;
