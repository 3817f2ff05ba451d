import type { Amounts } from '../../../base/amounts.ts';
import { endsAtHost, type AssignedDomains } from '../assignment.ts';
import type { ConflictSpec } from '../conflicts.ts';

/** The room that one pod set takes. */
export interface PodSetPlacement {
  readonly podSet: string;
  readonly flavor: string;
  readonly assigned: AssignedDomains;
  /** The size of each Pod. */
  readonly size: Amounts;
  readonly conflictSpec?: ConflictSpec | undefined;
}

/** The room that one Workload takes. */
export type NodeUsage = readonly PodSetPlacement[];

/** What a leaf's room is booked under. A host is the same to every flavor; a wider leaf belongs to one. */
export function domainIdOf(flavor: string, levels: readonly string[], values: readonly string[]): string {
  return endsAtHost(levels) ? values.at(-1)! : `${flavor}/${values.join('/')}`;
}

export function forEachDomain(usage: NodeUsage, visit: (domainId: string, size: Amounts, pods: number) => void): void {
  for (const { flavor, assigned, size } of usage) {
    for (const { values, count } of assigned.domains)
      if (count > 0) visit(domainIdOf(flavor, assigned.levels, values), size, count);
  }
}

/** The places of one footprint that the same pod sets of another do not take. */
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
