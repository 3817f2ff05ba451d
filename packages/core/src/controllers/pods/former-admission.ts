import { Keys, formatAmount, kinds } from '@sluice/api';
import type { ClusterQueue, Pod, PodSet, PodSetAssignment, Workload } from '@sluice/api';
import type { Context, Lookup } from '../../base/lookup.ts';
import { podCharges } from '../../base/requests/charges.ts';
import { podRequests } from '../../base/requests/pod-requests.ts';

/**
 * Rebuilds a Workload's former admission from its Pods, for a manager that did not see the release.
 * Sizes are taken from Pods that have a node, so that a made-up Pod cannot charge a queue for more than it really uses.
 */
export function withFormerAdmission(
  workload: Workload,
  pods: readonly Pod[],
  context: Omit<Context, 'now'>,
): Workload | undefined {
  const { cluster } = context;
  const local = cluster.get(kinds.LocalQueue, workload.spec.queueName ?? '', workload.metadata.namespace);
  const queue = local && cluster.get(kinds.ClusterQueue, local.spec.clusterQueue ?? '');
  if (!queue) return undefined;
  const podSetAssignments = workload.spec.podSets.flatMap((podSet) => {
    const pod = pods.find(({ metadata, spec }) => spec.nodeName && metadata.labels?.[Keys.podSet] === podSet.name);
    return pod ? assignmentOf(podSet, pod, queue, context) : [];
  });
  if (podSetAssignments.length === 0) return undefined;
  return { ...workload, status: { admission: { clusterQueue: queue.metadata.name, podSetAssignments } } };
}

function assignmentOf(
  { name, count }: PodSet,
  pod: Pod,
  queue: ClusterQueue,
  { cluster, configuration }: Omit<Context, 'now'>,
): PodSetAssignment {
  const charges = new Map([...podCharges(podRequests(pod.spec), configuration.resources), ['pods', 1n]]);
  const covered = [...charges].flatMap(([resource, amount]) => {
    const flavor = flavorOf(pod, resource, queue, cluster);
    return flavor ? { resource, flavor, usage: formatAmount(resource, amount * BigInt(count)) } : [];
  });
  return {
    name,
    count,
    flavors: Object.fromEntries(covered.map(({ resource, flavor }) => [resource, flavor])),
    resourceUsage: Object.fromEntries(covered.map(({ resource, usage }) => [resource, usage])),
  };
}

/** Starting a job puts the flavor's node labels into the selector. Of the flavors that match, the most specific is taken. */
function flavorOf({ spec }: Pod, resource: string, queue: ClusterQueue, cluster: Lookup): string | undefined {
  const group = queue.spec.resourceGroups?.find(({ coveredResources }) => coveredResources.includes(resource));
  const [best] = (group?.flavors ?? [])
    .map(({ name }) => ({
      name,
      labels: Object.entries(cluster.get(kinds.ResourceFlavor, name)?.spec.nodeLabels ?? {}),
    }))
    .filter(({ labels }) => labels.every(([key, value]) => spec.nodeSelector?.[key] === value))
    .sort((a, b) => b.labels.length - a.labels.length);
  return best?.name;
}
