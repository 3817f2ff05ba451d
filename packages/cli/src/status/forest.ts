import { ascending } from '@sluice/core/internal';
import {
  emptyCohort,
  type Facts,
  type HeldForPods,
  type NodeFacts,
  type Usage,
  type PendingWorkload,
} from './facts.ts';

/** A Cohort's figures are those of its whole subtree. */
export interface Branch extends NodeFacts {
  readonly children: readonly Branch[];
  /** By priority, and then by age. */
  readonly waiters: readonly PendingWorkload[];
  /** The oldest first. */
  readonly heldForPods: readonly HeldForPods[];
}

export interface Forest {
  readonly roots: readonly Branch[];
  /** Pending Workloads whose LocalQueue or ClusterQueue does not exist. */
  readonly withoutQueue: readonly PendingWorkload[];
}

/** Far beyond what the scheduler takes. Deeper Cohorts are drawn as further roots. */
const DEEPEST = 200;

const byName = (a: NodeFacts, b: NodeFacts): number => ascending(a.name, b.name);
const byAge = (a: PendingWorkload | HeldForPods, b: PendingWorkload | HeldForPods): number =>
  ascending(a.since, b.since) || ascending(a.name, b.name);
const inQueueOrder = (a: PendingWorkload, b: PendingWorkload): number => b.priority - a.priority || byAge(a, b);

export function forestOf({ nodes, clusterQueueNames, waiters, held = [] }: Facts): Forest {
  const namesOf = (kind: NodeFacts['kind']): Set<string> =>
    new Set(nodes.filter((node) => node.kind === kind).map(({ name }) => name));
  const queues = namesOf('ClusterQueue');
  // A Cohort need not exist to be named.
  const implied = new Set(nodes.flatMap(({ parent }) => parent || [])).difference(namesOf('Cohort'));
  const all = [...nodes, ...Array.from(implied, emptyCohort)].sort(byName);
  const childrenOf = Map.groupBy(all, ({ parent }) => parent || undefined);
  const pendingOf = Map.groupBy(waiters, ({ localQueue }) => {
    const queue = clusterQueueNames.get(localQueue);
    return queue !== undefined && queues.has(queue) ? queue : undefined;
  });
  const heldOf = Map.groupBy(held, ({ clusterQueue }) => clusterQueue);

  const placed = new Set<NodeFacts>();
  const build = (node: NodeFacts, depth: number): Branch[] => {
    if (placed.has(node) || depth > DEEPEST) return [];
    placed.add(node);
    const isCohort = node.kind === 'Cohort';
    const children = isCohort ? (childrenOf.get(node.name) ?? []).flatMap((child) => build(child, depth + 1)) : [];
    const parts = [node, ...children];
    const total = (field: 'admitted' | 'waiting'): number => parts.reduce((sum, part) => sum + part[field], 0);
    const own = isCohort ? [] : (pendingOf.get(node.name) ?? []).sort(inQueueOrder);
    const heldForPods = isCohort ? [] : (heldOf.get(node.name) ?? []).sort(byAge);
    const usages = summed(parts.flatMap((part) => part.usages));
    return [
      { ...node, usages, admitted: total('admitted'), waiting: total('waiting'), children, waiters: own, heldForPods },
    ];
  };
  // Cohorts whose parents form a cycle have no root, and are drawn from the first of them.
  const starts = [...(childrenOf.get(undefined) ?? []), ...all.filter(({ kind }) => kind === 'Cohort'), ...all];
  return {
    roots: starts.flatMap((node) => build(node, 0)),
    withoutQueue: (pendingOf.get(undefined) ?? []).sort(inQueueOrder),
  };
}

function summed(usages: Usage[]): Usage[] {
  const pairs = Map.groupBy(usages, ({ flavor, resource }) => `${flavor} ${resource}`);
  return [...pairs.values()].map((parts) =>
    parts.reduce((a, b) => ({ ...a, quota: a.quota + b.quota, used: a.used + b.used })),
  );
}

/** The Cohorts and ClusterQueues of a name, at any depth. */
export function branchesNamed(branches: readonly Branch[], name: string): Branch[] {
  return branches.flatMap((branch) => (branch.name === name ? [branch] : branchesNamed(branch.children, name)));
}
