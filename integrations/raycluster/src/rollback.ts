import type { KubeObject } from '@sluice/api';
import type { ClusterSpec } from './cluster-spec.ts';
import { clusterPodSets } from './pod-sets.ts';

/** Why Kueue would restart a job with this cluster. It counts `replicas` as they stand, and knows no collector. */
export function clusterHazard(job: KubeObject, spec: ClusterSpec | undefined): string | undefined {
  if (!spec) return undefined;
  if (spec.historyServerOptions?.collectorOptions)
    return 'Kueue may restart it, since it does not charge the history collector';
  const [_head, ...workers] = clusterPodSets(job, spec, []);
  const group = spec.workerGroupSpecs?.find(
    ({ replicas = 1, numOfHosts = 1 }, i) => workers[i]?.count !== replicas * Math.max(numOfHosts, 1),
  );
  return (
    group &&
    `Kueue may restart it, since it charges the group ${group.groupName} without regard to suspend, minReplicas and maxReplicas`
  );
}
