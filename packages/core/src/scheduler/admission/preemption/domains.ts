// Groups candidates by the topology domains in which they run.
import { ascending } from '../../../base/compare.ts';
import { getOrCreate } from '../../../base/maps.ts';
import { Stage, plannedNodesOf, type Allocation } from '../../model/allocation.ts';
import type { Steps } from '../../model/steps.ts';
import type { Domain, DomainTree } from '../../topology/nodes/tree.ts';
import { domainIdOf } from '../../topology/nodes/usage.ts';
import type { PlacementContext } from '../../topology/placement/place.ts';
import type { PodSetToPlace } from '../../topology/placement/pod-set.ts';

interface DomainCandidates {
  readonly allocations: Set<Allocation>;
  /** What they take of the domain's nodes. */
  readonly used: Map<string, number>;
  /** The highest priority among those that run. */
  highest: number;
}

/**
 * The candidates of each domain that could hold one of the pod sets if they all went. Domains whose candidates have the
 * lowest priorities come first, and then the smallest.
 */
export function candidatesByDomain(
  candidates: readonly Allocation[],
  toPlace: readonly PodSetToPlace[],
  { capacity, view }: PlacementContext,
  steps: Steps,
): Allocation[][] {
  const useful: DomainCandidates[] = [];
  for (const [flavor, podSets] of Map.groupBy(toPlace, (each) => each.flavor)) {
    const tree = capacity.tree(flavor);
    if (!tree) continue;
    const domains = new Map<Domain, DomainCandidates>();
    const aboveLeaf = new Map<string, DomainCandidates[]>();
    const groupsAbove = (levels: readonly string[], values: readonly string[]): DomainCandidates[] => {
      steps.spend(1);
      const path = capacity.pathOf(tree, levels, values) ?? [];
      const above = path.flatMap((_, depth) => tree.find(path.slice(0, depth + 1)) ?? []);
      return above.map((domain) =>
        getOrCreate(domains, domain, () => ({ allocations: new Set(), used: new Map(), highest: -Infinity })),
      );
    };
    for (const allocation of candidates) {
      for (const { flavor: theirs, assigned, size } of plannedNodesOf(allocation.workload, capacity)) {
        for (const { values, count } of assigned.domains) {
          const id = domainIdOf(theirs, assigned.levels, values);
          steps.spend(0.2);
          for (const group of getOrCreate(aboveLeaf, id, () => groupsAbove(assigned.levels, values))) {
            group.allocations.add(allocation);
            if (allocation.stage === Stage.Running) group.highest = Math.max(group.highest, allocation.priority);
            for (const [name, amount] of size)
              group.used.set(name, (group.used.get(name) ?? 0) + Number(amount) * count);
          }
        }
      }
    }
    for (const [domain, group] of domains) {
      const rows = rowsIn(domain);
      steps.spend(0.2 + rows.length / 50);
      const most = (name: string): number =>
        rows.reduce((sum, row) => sum + (view.column(name)[row] ?? 0), group.used.get(name) ?? 0);
      const couldHold = ({ size, count }: PodSetToPlace): boolean =>
        size.entries().every(([name, amount]) => Number(amount) * count <= most(name));
      if (podSets.some((podSet) => isWithinRequired(podSet, domain, tree) && couldHold(podSet))) useful.push(group);
    }
  }
  useful.sort((a, b) => ascending(a.highest, b.highest) || a.allocations.size - b.allocations.size);
  return useful.map(({ allocations }) => [...allocations]);
}

/** Its rows in the capacity table. */
function rowsIn({ children, hosts, entry }: Domain): number[] {
  return [...children.flatMap(rowsIn), ...hosts.map(({ row }) => row), ...(entry ? [entry.row] : [])];
}

/** A domain that is wider than the required level could only repeat the search in its parts. */
function isWithinRequired({ podSet }: PodSetToPlace, { path }: Domain, { spec }: DomainTree): boolean {
  return path.length > spec.levels.indexOf(podSet.topologyRequest?.required ?? '');
}
