import { parseQuantity, type Container, type KubeObject, type PodTemplate, type ResourceList } from '@sluice/api';
import { setIn, type Context, type JobPodSet, type Path } from '@sluice/core';
import type { ClusterSpec, WorkerGroup } from './cluster-spec.ts';

export const REPLICA_INDEX_LABEL = 'ray.io/worker-group-replica-index';
export const HOST_INDEX_LABEL = 'ray.io/replica-host-index';

// What KubeRay gives the containers that it adds, unless told otherwise.
const AUTOSCALER = { requests: { cpu: '500m', memory: '512Mi' }, limits: { cpu: '500m', memory: '512Mi' } };
const COLLECTOR = { requests: { cpu: '50m', memory: '64Mi' }, limits: { cpu: '200m', memory: '256Mi' } };
const REDIS_CLEANUP = { cpu: '200m', memory: '256Mi' };

export const withContainers = (template: PodTemplate, added: readonly Container[]): PodTemplate =>
  added.length > 0
    ? setIn(template, ['spec', 'containers'], [...(template.spec?.containers ?? []), ...added])
    : template;

/** Without topology-aware scheduling, Kueue writes no ranks to compare with. */
export const comparesRanks = ({ configuration: { featureGates } }: Context): boolean =>
  featureGates.KubeRayEvictOnInconsistentTopologyRequest && featureGates.TopologyAwareScheduling;

export const isFaultTolerant = ({ metadata }: KubeObject, spec: ClusterSpec): boolean =>
  spec.gcsFaultToleranceOptions !== undefined || metadata.annotations?.['ray.io/ft-enabled']?.toLowerCase() === 'true';

/** The Job that cleans up Redis runs on the head's quota, after the head. */
function coveringCleanup(head: PodTemplate): PodTemplate {
  const [first] = head.spec?.containers ?? [];
  if (!first) return head;
  const requests: ResourceList = { ...first.resources?.requests };
  const limits: ResourceList = { ...first.resources?.limits };
  for (const [name, least] of Object.entries(REDIS_CLEANUP)) {
    const falls = (amount: ResourceList[string] = 0): boolean => parseQuantity(amount) < parseQuantity(least);
    // A limit stands in for a missing request.
    if (falls(requests[name] ?? limits[name])) requests[name] = least;
    if (name in limits && falls(limits[name])) limits[name] = least;
  }
  return setIn(head, ['spec', 'containers', 0, 'resources'], { ...first.resources, requests, limits });
}

function workerPodSet(group: WorkerGroup, template: PodTemplate, path: Path): JobPodSet {
  const { groupName, replicas = 1, minReplicas = 0, maxReplicas = Infinity, numOfHosts = 1 } = group;
  const bounded = replicas < minReplicas ? minReplicas : Math.min(replicas, maxReplicas);
  const wanted = group.suspend ? 0 : bounded;
  const labels =
    numOfHosts > 1
      ? { podIndexLabel: HOST_INDEX_LABEL, subGroupIndexLabel: REPLICA_INDEX_LABEL, subGroupCount: wanted }
      : { podIndexLabel: REPLICA_INDEX_LABEL };
  const count = wanted * Math.max(numOfHosts, 1);
  return { name: groupName.toLowerCase(), count, template, path, ranks: { ...labels, countsFromZero: true } };
}

/** The head and each worker group of the cluster that `job` describes at `path`, with what KubeRay adds to them. */
export function clusterPodSets(job: KubeObject, spec: ClusterSpec, path: Path): [JobPodSet, ...JobPodSet[]] {
  const { enableInTreeAutoscaling, autoscalerOptions, workerGroupSpecs = [] } = spec;
  const { collectorOptions } = spec.historyServerOptions ?? {};
  const collector = collectorOptions
    ? [{ name: 'ray-history-collector', resources: collectorOptions.resources ?? COLLECTOR }]
    : [];
  const autoscaler = enableInTreeAutoscaling
    ? [{ name: 'autoscaler', resources: autoscalerOptions?.resources ?? AUTOSCALER }]
    : [];
  const head = isFaultTolerant(job, spec) ? coveringCleanup(spec.headGroupSpec.template) : spec.headGroupSpec.template;
  return [
    {
      name: 'head',
      count: 1,
      template: withContainers(head, [...autoscaler, ...collector]),
      path: [...path, 'headGroupSpec', 'template'],
      ranks: { countsFromZero: true },
    },
    ...workerGroupSpecs.map((group, i) =>
      workerPodSet(group, withContainers(group.template, collector), [...path, 'workerGroupSpecs', i, 'template']),
    ),
  ];
}
