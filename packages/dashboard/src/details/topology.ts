import { HOSTNAME_LABEL, holdsQuota, isTrue, keyOf } from '@sluice/api';
import type { Node, Pod, Topology, Workload } from '@sluice/api';
import { boundPodOf, storedNodeUsageOf } from '@sluice/core/internal';
import type { Leaf } from '../protocol.ts';
import { numberOf } from '../rows/amounts.ts';

function add(amounts: Record<string, number>, resource: string, amount: number): void {
  amounts[resource] = Object.hasOwn(amounts, resource) ? Number(amounts[resource]) + amount : amount;
}

function addUsage({ held }: Leaf, size: ReadonlyMap<string, bigint>, pods: number): void {
  for (const [resource, amount] of size) {
    if (Object.hasOwn(held, resource)) add(held, resource, (pods * Number(amount)) / (resource === 'cpu' ? 1000 : 1));
  }
}

/** The leaves of a topology, with the usage of Workloads (by their assignments) and of other Pods (by their requests). */
export function mapOf(
  { spec }: Topology,
  { nodes, pods, workloads }: { nodes: Iterable<Node>; pods: Iterable<Pod>; workloads: Iterable<Workload> },
  isVisible: (key: string) => boolean,
): Leaf[] {
  const levels = spec.levels.map(({ nodeLabel }) => nodeLabel);
  // An assignment names a host by its name alone.
  const idOf = (path: readonly string[]): string => path.slice(levels.at(-1) === HOSTNAME_LABEL ? -1 : 0).join('/');
  const leaves = new Map<string, Leaf>();
  const leafOfNode = new Map<string, Leaf>();

  for (const node of nodes) {
    const path = levels.flatMap((level) => node.metadata.labels?.[level] ?? []);
    if (path.length < levels.length) continue;
    const leaf = leaves.get(idOf(path)) ?? { path, capacity: {}, held: {}, placedPods: [], isReady: false };
    leaves.set(idOf(path), leaf);
    leafOfNode.set(node.metadata.name, leaf);
    if (!isTrue(node, 'Ready') || node.spec.unschedulable) continue;
    leaf.isReady = true;
    for (const [resource, quantity] of Object.entries(node.status?.allocatable ?? {})) {
      add(leaf.capacity, resource, numberOf(quantity));
      leaf.held[resource] = 0;
    }
  }

  for (const pod of pods) {
    const bound = boundPodOf(pod);
    const leaf = bound && !bound.lineage ? leafOfNode.get(bound.node) : undefined;
    if (bound && leaf) addUsage(leaf, bound.size, 1);
  }

  for (const workload of workloads) {
    if (!holdsQuota(workload)) continue;
    const key = keyOf(workload);
    for (const { podSet, assigned, size } of storedNodeUsageOf(workload)) {
      let firstRank = 0;
      for (const { values, count } of assigned.domains) {
        const leaf = leaves.get(idOf(values));
        if (leaf) addUsage(leaf, size, count);
        const owner = isVisible(key) ? { workload: key, podSet, firstRank } : { podSet: '', firstRank: 0 };
        leaf?.placedPods.push({ ...owner, pods: count });
        firstRank += count;
      }
    }
  }
  const { compare } = new Intl.Collator('en', { numeric: true });
  return [...leaves.values()].sort((a, b) => compare(a.path.join(' '), b.path.join(' ')));
}
