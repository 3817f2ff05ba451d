import type { KubeObject } from '@sluice/api';
import { byOwnerUid, controllerOf, isElastic, type JobPodSet, type Path } from '@sluice/core';
import { rayCluster } from './adapter.ts';
import type { ClusterSpec } from './cluster-spec.ts';
import type { ClusterContext } from './delegation.ts';
import { clusterPodSets } from './pod-sets.ts';
import { asScaledOnWorker } from './worker-scaling.ts';

/**
 * The pod sets of a job that has KubeRay make its cluster. If it is elastic they count what its clusters ask for: the
 * autoscaler resizes those and not the job, and a service has two while it upgrades.
 */
export function ownerPodSets(
  job: KubeObject,
  spec: ClusterSpec,
  path: Path,
  context: ClusterContext,
): [JobPodSet, ...JobPodSet[]] {
  const own = clusterPodSets(job, spec, path);
  if (!isElastic(job, context.configuration)) return own;
  const { uid = '' } = job.metadata;
  const actual = context.cluster
    .list(rayCluster.kind, byOwnerUid, uid)
    .filter((cluster) => controllerOf(cluster)?.uid === uid && !rayCluster.isSuspended(cluster))
    .flatMap((cluster) => clusterPodSets(cluster, cluster.spec, []));
  if (actual.length === 0) return asScaledOnWorker(job, spec, own, context);
  const counted = (podSet: JobPodSet): JobPodSet => {
    const alike = actual.filter(({ name }) => name === podSet.name);
    const count = alike.reduce((sum, each) => sum + each.count, 0);
    const ranks = alike[0]?.ranks ?? podSet.ranks;
    return spec.enableInTreeAutoscaling || count > podSet.count ? { ...podSet, count, ranks } : podSet;
  };
  const [head, ...workers] = own;
  return [counted(head), ...workers.map(counted)];
}
