// How one running Pod becomes an admitted Workload. Nothing here writes.
import { pod as podAdapter } from '@sluice/adapter-pod';
import {
  InputError,
  Keys,
  USER_ANNOTATION,
  assert,
  defined,
  formatAmount,
  isTrue,
  kinds,
  matchesSelector,
  noUserIn,
  withCondition,
  type ClusterQueue,
  type Pod,
  type Workload,
  type WorkloadStatus,
} from '@sluice/api';
import {
  hasEnded,
  podCharges,
  podRequests,
  priorityOf,
  specOf,
  withAnnotations,
  withLabels,
  workloadFor,
  type Context,
} from '@sluice/core/internal';

export interface Adoption {
  readonly pod: Pod;
  /** Links the Pod to its Workload, and makes the Pod adapter treat the Pod as managed. */
  readonly podMetadata: { readonly labels: Record<string, string>; readonly annotations: Record<string, string> };
  readonly workload: Workload;
  readonly status: WorkloadStatus;
}

/** Why a Pod is left alone, whatever the rules say. */
export function exemptionOf(pod: Pod): string | undefined {
  const { metadata } = pod;
  if (metadata.deletionTimestamp || hasEnded(pod)) return 'ended';
  const isQueued =
    metadata.labels?.[Keys.managed] ??
    metadata.labels?.[Keys.podSet] ??
    metadata.annotations?.[Keys.workload] ??
    (metadata.ownerReferences?.length ? metadata.annotations?.[Keys.podSuspendingParent] : undefined);
  return isQueued === undefined ? undefined : 'queued already';
}

const refuse = (cause: string): never => {
  throw new InputError(cause);
};

/** Throws an InputError that says why the Pod cannot be imported. */
export function adopt(pod: Pod, queueName: string, addedLabels: Record<string, string>, context: Context): Adoption {
  const { cluster, configuration, now } = context;
  const { namespace, labels: present = {}, annotations: noted = {} } = pod.metadata;
  const localQueue =
    cluster.get(kinds.LocalQueue, queueName, namespace) ?? refuse(`there is no LocalQueue ${namespace}/${queueName}`);
  const target = localQueue.spec.clusterQueue;
  const clusterQueue = cluster.get(kinds.ClusterQueue, target) ?? refuse(`there is no ClusterQueue "${target}"`);
  if (Keys.podGroupName in { ...present, ...noted }) refuse('a member of a Pod group cannot be imported alone');

  const labels = { ...addedLabels, [Keys.queueName]: queueName, [Keys.managed]: 'true' };
  for (const [key, value] of Object.entries(labels)) {
    if ((present[key] ?? value) !== value)
      refuse(`the label ${key} is already "${present[key]}", and would become "${value}"`);
  }
  const roleHash = podAdapter.hold(pod, context).metadata.annotations?.[Keys.roleHash];
  const annotations = {
    [Keys.roleHash]: defined(roleHash, 'The Pod adapter set no role hash'),
    [USER_ANNOTATION]: noUserIn(namespace),
  };
  const [unit] = podAdapter.units([withAnnotations(withLabels(pod, labels), annotations)], context);
  assert(unit?.podSets, 'The Pod adapter made no pod set of a single Pod');
  const priority = priorityOf(unit, cluster);
  if ('missing' in priority) return refuse(priority.missing.message);
  const workload = withLabels(workloadFor(unit, specOf(unit, unit.podSets, priority), configuration), addedLabels);

  const conditions = [
    { type: 'QuotaReserved', reason: 'Imported', message: `Imported into ClusterQueue ${target}` },
    { type: 'Admitted', reason: 'Imported', message: `Imported into ClusterQueue ${target}` },
    // Without this, waitForPodsReady would evict a healthy Pod that no integration reports on yet.
    ...(isTrue(pod, 'Ready')
      ? [{ type: 'PodsReady', reason: 'Started', message: 'The Pod was ready when it was imported' }]
      : []),
  ].flatMap((condition) => withCondition([], { ...condition, status: 'True' }, now));
  const admission = {
    clusterQueue: target,
    podSetAssignments: [{ name: 'main', count: 1, ...assignment(pod, clusterQueue, context) }],
  };
  const podMetadata = {
    labels: { ...labels, [Keys.podSet]: 'main' },
    annotations: { ...annotations, [Keys.workload]: workload.metadata.name },
  };
  return { pod, podMetadata, workload, status: { admission, conditions } };
}

/** The Pod is charged on the flavors of the node that it runs on. Before it has one, its node selector stands in. */
function assignment(
  { spec }: Pod,
  queue: ClusterQueue,
  { cluster, configuration }: Context,
): { flavors: Record<string, string>; resourceUsage: Record<string, string> } {
  const nodeName = typeof spec.nodeName === 'string' ? spec.nodeName : '';
  const node = cluster.get(kinds.Node, nodeName);
  const suits = (name: string): boolean => {
    const flavor = cluster.get(kinds.ResourceFlavor, name) ?? refuse(`there is no ResourceFlavor "${name}"`);
    const { nodeLabels: matchLabels = {} } = flavor.spec;
    const labels = node ? (node.metadata.labels ?? {}) : { ...matchLabels, ...spec.nodeSelector };
    return matchesSelector({ matchLabels }, labels);
  };
  const groupOf = (resource: string): { flavors: { name: string }[] } | undefined =>
    queue.spec.resourceGroups?.find(({ coveredResources }) => coveredResources.includes(resource));

  const charges = new Map(podCharges(podRequests(spec), configuration.resources));
  if (groupOf('pods')) charges.set('pods', 1n);
  const flavors: Record<string, string> = {};
  const resourceUsage: Record<string, string> = {};
  for (const [resource, amount] of charges) {
    const group = groupOf(resource);
    if (!group && (amount === 0n || configuration.resources.quotaCheckStrategy === 'IgnoreUndeclared')) continue;
    if (!group) return refuse(`ClusterQueue ${queue.metadata.name} does not cover ${resource}`);
    const flavor = group.flavors.find(({ name }) => suits(name));
    flavors[resource] =
      flavor?.name ??
      refuse(
        `no flavor of ${resource} in ClusterQueue ${queue.metadata.name} suits ${node ? `node ${nodeName}` : 'its node selector'}`,
      );
    resourceUsage[resource] = formatAmount(resource, amount);
  }
  return { flavors, resourceUsage };
}
