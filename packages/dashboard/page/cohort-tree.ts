// The trees of Cohorts, with who borrows and who lends.
import type { FlavorQuota, ClusterQueueRow, CohortRow } from '../src/protocol.ts';

export interface QuotaUsage {
  readonly flavor: string;
  readonly resource: string;
  /** For a Cohort, `nominal` and `used` cover its whole subtree. */
  nominal: number;
  used: number;
  /** Unused quota that may be lent, within the lendingLimit. */
  idle: number;
  /** How much of `idle` others have borrowed. */
  lent: number;
}

export interface TreeNode {
  readonly name: string;
  /** Absent for a Cohort. */
  readonly queue?: ClusterQueueRow;
  readonly children: readonly TreeNode[];
  readonly usages: ReadonlyMap<string, QuotaUsage>;
  readonly pending: number;
  readonly admitted: number;
}

export const flavorResourceOf = ({ flavor, resource }: Pick<FlavorQuota, 'flavor' | 'resource'>): string =>
  `${flavor} ${resource}`;

export const borrowedBy = ({ used, nominal }: Pick<QuotaUsage, 'used' | 'nominal'>): number =>
  Math.max(0, used - nominal);

export const sum = <Field extends string>(items: readonly Record<NoInfer<Field>, number>[], field: Field): number =>
  items.reduce((total, item) => total + item[field], 0);

/** Cohorts first. A Cohort under a cycle is shown as a root, with the rest of the cycle below it. */
export function cohortTreesOf(queues: Iterable<ClusterQueueRow>, cohorts: ReadonlyMap<string, CohortRow>): TreeNode[] {
  const members = Map.groupBy(queues, ({ cohort }) => cohort);
  const named = [...members.keys(), ...cohorts.keys(), ...cohorts.values().map(({ parent }) => parent)];
  const unplaced = new Set(named.filter((name) => name !== undefined).sort());
  const below = Map.groupBy(unplaced, (name) => cohorts.get(name)?.parent);

  function childrenOf(parent: string | undefined): TreeNode[] {
    const nodes = (below.get(parent) ?? []).filter((name) => unplaced.has(name)).map(cohortNode);
    const leaves = (members.get(parent) ?? []).toSorted((a, b) =>
      a.name.localeCompare(b.name, 'en', { numeric: true }),
    );
    return [
      ...nodes,
      ...leaves.map((queue) => ({ ...queue, queue, children: [], usages: usagesOf(queue.quotas, []) })),
    ];
  }

  function cohortNode(name: string): TreeNode {
    unplaced.delete(name);
    const children = childrenOf(name);
    const usages = usagesOf(cohorts.get(name)?.quotas ?? [], children);
    return { name, children, usages, pending: sum(children, 'pending'), admitted: sum(children, 'admitted') };
  }

  const roots = childrenOf(undefined);
  for (const name of unplaced) roots.push(cohortNode(name));
  for (const root of roots) attributeLending(root, cohorts);
  return roots;
}

function usagesOf(quotas: readonly FlavorQuota[], children: readonly TreeNode[]): Map<string, QuotaUsage> {
  const usages = new Map<string, QuotaUsage>();
  for (const part of [...quotas, ...children.flatMap((child) => [...child.usages.values()])]) {
    const { flavor, resource } = part;
    const total = usages.get(flavorResourceOf(part)) ?? { flavor, resource, nominal: 0, used: 0, idle: 0, lent: 0 };
    total.nominal += part.nominal;
    total.used += part.used;
    usages.set(flavorResourceOf(part), total);
  }
  for (const [flavorResource, usage] of usages) {
    const limit = quotas.find((quota) => flavorResourceOf(quota) === flavorResource)?.lendingLimit ?? Infinity;
    usage.idle = Math.max(0, Math.min(usage.nominal - usage.used, limit));
  }
  return usages;
}

/**
 * The scheduler does not say whose quota a borrower uses. So borrowing counts against the Cohort's own quota first, and
 * then against its members in proportion to what each leaves idle.
 */
function attributeLending({ name, children, usages }: TreeNode, cohorts: ReadonlyMap<string, CohortRow>): void {
  for (const [flavorResource, { lent }] of children.length > 0 ? usages : []) {
    const parts = children.flatMap((child) => child.usages.get(flavorResource) ?? []);
    const own = cohorts.get(name)?.quotas.find((quota) => flavorResourceOf(quota) === flavorResource)?.nominal ?? 0;
    const borrowed = parts.reduce((total, part) => total + borrowedBy(part), 0);
    const [wanted, idle] = [borrowed + lent - own, sum(parts, 'idle')];
    if (wanted > 0 && idle > 0) for (const part of parts) part.lent = part.idle * Math.min(1, wanted / idle);
  }
  for (const child of children) attributeLending(child, cohorts);
}

export const flatten = (nodes: readonly TreeNode[]): TreeNode[] =>
  nodes.flatMap((node) => [node, ...flatten(node.children)]);

/** Each flavor and resource, summed over all trees. */
export const totalsOf = (roots: readonly TreeNode[]): Map<string, QuotaUsage> => usagesOf([], roots);
