import { meetsRequirement, tolerates, type PodSpec } from '@sluice/api';
import type { ClusterQueueState, QueueFlavor } from '../../model/cluster-queue.ts';
import type { Obstacle } from '../../model/fit-failure.ts';
import type { SchedulerOptions } from '../../model/options.ts';
import type { PodSetInfo } from '../../model/shapes.ts';
import type { WorkloadInfo } from '../../model/workload-info.ts';
import { isExplicit, levelsNamedBy } from '../../topology/placement/demand.ts';

/** A variant is tried in one flavor only. */
export const isOpenTo = ({ facts: { onlyFlavor } }: WorkloadInfo, { object }: QueueFlavor): boolean =>
  onlyFlavor === undefined || onlyFlavor === object.metadata.name;

/** Why these pod sets cannot run on the flavor's nodes, whatever quota it has. */
export function ruledOutBy(
  queueFlavor: QueueFlavor,
  group: readonly PodSetInfo[],
  queue: ClusterQueueState,
  options: SchedulerOptions,
): Obstacle | undefined {
  const { metadata, spec } = queueFlavor.object;
  for (const info of group) {
    const { podSet } = info;
    const problem = options.topology.enabled && topologyMismatch(queueFlavor, info, queue);
    if (problem) return { kind: 'topology', flavor: metadata.name, problem };
    const pod = podSet.template.spec ?? {};
    const taint = spec.nodeTaints?.find(
      (each) =>
        each.effect !== 'PreferNoSchedule' && !tolerates(pod.tolerations, each) && !tolerates(spec.tolerations, each),
    );
    if (taint) return { kind: 'taint', flavor: metadata.name, taint };
    if (spec.nodeLabels && !accepts(pod, spec.nodeLabels)) return { kind: 'nodeLabels', flavor: metadata.name };
  }
  return undefined;
}

function topologyMismatch(
  { object, flavorResources }: QueueFlavor,
  { podSet, size }: PodSetInfo,
  queue: ClusterQueueState,
): string | undefined {
  const topology = queue.topologies.get(object.metadata.name);
  const request = podSet.topologyRequest;
  if (!isExplicit(request))
    return topology && !queue.impliesTopology ? 'is only for pod sets that ask for a topology' : undefined;
  // A flavor without a topology may still supply what only a transformation asks for.
  if (!topology)
    return size.keys().some((name) => name !== 'pods' && flavorResources.has(name)) ? 'has no topology' : undefined;
  const named = levelsNamedBy(request);
  if (named.length === 0 && !request?.unconstrained) return 'needs a level, or unconstrained to be true';
  const { levels } = topology;
  const missing = levels && named.find((level) => !levels.includes(level));
  return missing && `has no topology level ${missing}`;
}

/** A flavor says nothing about labels that it lacks, so only its own keys count. */
function accepts({ nodeSelector = {}, affinity }: PodSpec, labels: Readonly<Record<string, string>>): boolean {
  const isSilentOn = (key: string): boolean => !Object.hasOwn(labels, key);
  if (!Object.entries(nodeSelector).every(([key, value]) => isSilentOn(key) || labels[key] === value)) return false;
  const terms = affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms ?? [];
  return (
    terms.length === 0 ||
    terms.some(({ matchExpressions = [] }) =>
      matchExpressions.every((requirement) => isSilentOn(requirement.key) || meetsRequirement(requirement, labels)),
    )
  );
}
