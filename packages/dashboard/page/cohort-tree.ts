// The trees of Cohorts that `sluice status` shows too, in the page's units.
import { quotaTreesOf, type Member, type OwnQuota, type QuotaTree } from '@sluice/simulator/quota-trees';
import { unitOf, type FlavorQuota, type ClusterQueueRow, type CohortRow } from '../src/protocol.ts';

export interface QuotaUsage {
  readonly flavor: string;
  readonly resource: string;
  /** For a Cohort, `nominal` and `used` cover its whole subtree. */
  readonly nominal: number;
  readonly used: number;
  readonly borrowed: number;
  readonly lent: number;
  readonly over: number;
  /** Idle, but kept from others by a lending limit. */
  readonly kept: number;
  readonly borrowingLimit?: number;
  readonly lendingLimit?: number;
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

export const sum = <Field extends string>(items: readonly Record<NoInfer<Field>, number>[], field: Field): number =>
  items.reduce((total, item) => total + item[field], 0);

function exact({ flavor, resource, nominal, used, borrowingLimit, lendingLimit }: FlavorQuota): OwnQuota {
  const amount = (value: number): bigint => BigInt(Math.round(value * unitOf(resource)));
  return {
    flavor,
    resource,
    nominal: amount(nominal),
    used: amount(used),
    borrowingLimit: borrowingLimit === undefined ? undefined : amount(borrowingLimit),
    lendingLimit: lendingLimit === undefined ? undefined : amount(lendingLimit),
  };
}

/** Cohorts first. */
export function cohortTreesOf(queues: Iterable<ClusterQueueRow>, cohorts: ReadonlyMap<string, CohortRow>): TreeNode[] {
  const rows = new Map(Array.from(queues, (queue) => [queue.name, queue]));
  const memberOf = (kind: Member['kind'], { name, quotas }: CohortRow, parent: string | undefined): Member => ({
    kind,
    name,
    parent,
    quotas: quotas.map(exact),
  });
  const nodesOf = (trees: readonly QuotaTree[]): TreeNode[] =>
    trees.map(nodeOf).sort((a, b) => Number(!!a.queue) - Number(!!b.queue));

  function nodeOf({ kind, name, usage, ...tree }: QuotaTree): TreeNode {
    const queue = kind === 'ClusterQueue' ? rows.get(name) : undefined;
    const children = nodesOf(tree.children);
    const usages = usage.map(({ flavor, resource, quota, used, borrowed, lent, over, ...limits }): QuotaUsage => {
      const shown = (amount: bigint): number => Number(amount) / unitOf(resource);
      const loans = { borrowed: shown(borrowed), lent: shown(lent), over: shown(over) };
      const [borrowingLimit, lendingLimit] = [limits.borrowingLimit, limits.lendingLimit].map((limit) =>
        limit === undefined ? undefined : shown(limit),
      );
      const kept = shown(limits.kept);
      return {
        flavor,
        resource,
        nominal: shown(quota),
        used: shown(used),
        ...loans,
        kept,
        borrowingLimit,
        lendingLimit,
      };
    });
    const counted = queue ? [queue] : children;
    const counts = { pending: sum(counted, 'pending'), admitted: sum(counted, 'admitted') };
    return { name, queue, children, usages: new Map(usages.map((each) => [flavorResourceOf(each), each])), ...counts };
  }

  return nodesOf(
    quotaTreesOf([
      ...cohorts.values().map((cohort) => memberOf('Cohort', cohort, cohort.parent)),
      ...rows.values().map((queue) => memberOf('ClusterQueue', queue, queue.cohort)),
    ]),
  );
}

export const flatten = (nodes: readonly TreeNode[]): TreeNode[] =>
  nodes.flatMap((node) => [node, ...flatten(node.children)]);

/** Each flavor and resource, summed over all trees. */
export function totalsOf(roots: readonly TreeNode[]): Map<string, QuotaUsage> {
  const totals = new Map<string, QuotaUsage>();
  for (const [id, usage] of roots.flatMap(({ usages }) => [...usages])) {
    const parts = [usage, totals.get(id) ?? []].flat();
    const rest = { over: sum(parts, 'over'), kept: sum(parts, 'kept') };
    totals.set(id, { ...usage, nominal: sum(parts, 'nominal'), used: sum(parts, 'used'), ...rest });
  }
  return totals;
}
