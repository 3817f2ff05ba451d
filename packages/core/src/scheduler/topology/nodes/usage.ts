import type { Amounts } from '../../../base/amounts.ts';
import { endsAtHost, hostnameOf, type AssignedDomains } from '../assignment.ts';
import type { ConflictSpec } from '../conflicts.ts';

/** Where the Pods of one pod set go, and what each takes of its node. */
export interface PodSetPlacement {
  readonly podSet: string;
  readonly flavor: string;
  readonly assigned: AssignedDomains;
  readonly size: Amounts;
  readonly conflictSpec?: ConflictSpec | undefined;
}

/** What one Workload takes of nodes. */
export type NodeUsage = readonly PodSetPlacement[];

/** The key that a leaf's usage is charged under. Flavors share a host, but a wider leaf belongs to one flavor. */
export function domainIdOf(flavor: string, levels: readonly string[], values: readonly string[]): string {
  return endsAtHost(levels) ? hostnameOf(values) : `${flavor}/${values.join('/')}`;
}

export function forEachDomain(usage: NodeUsage, visit: (domainId: string, size: Amounts, pods: number) => void): void {
  for (const { flavor, assigned, size } of usage) {
    for (const { values, count } of assigned.domains)
      if (count > 0) visit(domainIdOf(flavor, assigned.levels, values), size, count);
  }
}

/** The part of `usage` that the same pod sets do not also have in `other`. */
export function subtractUsage(usage: NodeUsage, other: NodeUsage): NodeUsage {
  return usage.map((placement) => {
    const { podSet, flavor, assigned } = placement;
    const taken = new Map<string, number>();
    const alike = other.filter((one) => one.podSet === podSet);
    forEachDomain(alike, (domainId, _, pods) => taken.set(domainId, pods));
    const domains = assigned.domains.map(({ values, count }) => ({
      values,
      count: Math.max(0, count - (taken.get(domainIdOf(flavor, assigned.levels, values)) ?? 0)),
    }));
    return { ...placement, assigned: { ...assigned, domains } };
  });
}
