import { endsAtHost, type AssignedDomains, type DomainAssignment } from '../assignment.ts';
import { comparePaths } from '../nodes/tree.ts';
import type { Choice } from './choose.ts';
import type { TopologyDemand, Layer } from './demand.ts';
import { handDown } from './fill.ts';

/** The leaves that take Pods, by their full paths and in order of those. */
export interface LeafAssignment {
  readonly workers: readonly DomainAssignment[];
  readonly leader: readonly DomainAssignment[];
  /** Set where each worker's place was found for its rank. They are then in that order, and a leaf may recur. */
  readonly isRanked?: boolean;
}

/** Hands the chosen domains' shares down to the leaves. */
export function assign(choice: Choice, demand: TopologyDemand, levels: readonly string[]): LeafAssignment {
  const shares = handDown(choice, levels.length - 1, demand).toSorted((a, b) => a.capacity.order - b.capacity.order);
  return {
    workers: shares
      .filter(({ pods }) => pods > 0)
      .map(({ capacity, pods }) => ({ values: capacity.domain.path, count: pods })),
    leader: shares
      .filter(({ hasLeader }) => hasLeader)
      .map(({ capacity }) => ({ values: capacity.domain.path, count: 1 })),
  };
}

/** Stops with full paths as they are stored: a short slice last, so that it shifts no rank, and hosts by name alone. */
export function toAssignedDomains(
  domains: readonly DomainAssignment[],
  levels: readonly string[],
  slice?: Layer,
): AssignedDomains {
  const [short] = slice && slice.size > 1 ? incompleteDomains(domains, slice) : [];
  const isShort = ({ values }: DomainAssignment): number => Number(comparePaths(short!.values, values) === 0);
  const ordered = short ? domains.toSorted((a, b) => isShort(a) - isShort(b)) : domains;
  if (!endsAtHost(levels)) return { levels, domains: ordered };
  return {
    levels: levels.slice(-1),
    domains: ordered.map(({ values, count }) => ({ values: values.slice(-1), count })),
  };
}

/** The domains of the layer's level whose Pods do not make whole slices, with how many they hold. */
export function incompleteDomains(domains: readonly DomainAssignment[], { level, size }: Layer): DomainAssignment[] {
  const byDomain = Map.groupBy(domains, ({ values }) => values.slice(0, level + 1).join('/'));
  return [...byDomain.values()]
    .map((inside) => ({
      values: inside[0]!.values.slice(0, level + 1),
      count: inside.reduce((sum, { count }) => sum + count, 0),
    }))
    .filter(({ count }) => count % size !== 0);
}

/** In order of their full paths, each leaf once. */
export function mergeDomains(domains: readonly DomainAssignment[]): DomainAssignment[] {
  return [...Map.groupBy(domains, ({ values }) => values.join('/')).values()]
    .map((same) => ({ values: same[0]!.values, count: same.reduce((sum, { count }) => sum + count, 0) }))
    .sort((a, b) => comparePaths(a.values, b.values));
}

/** From the leaf of each rank. */
export function domainsFromSlots(slots: readonly (readonly string[])[]): DomainAssignment[] {
  const domains: DomainAssignment[] = [];
  for (const values of slots) {
    const isRepeat = domains.length > 0 && isSameLeaf(domains.at(-1)!.values, values);
    domains.push({ values, count: 1 + (isRepeat ? domains.pop()!.count : 0) });
  }
  return domains;
}

/** A host may be given by its full path or by its name alone. */
const isSameLeaf = (a: readonly string[], b: readonly string[]): boolean =>
  a.length === b.length ? comparePaths(a, b) === 0 : a.at(-1) === b.at(-1);
