import { endsAtHost, leafOf, type AssignedDomains, type DomainAssignment, type DomainPath } from '../assignment.ts';
import { comparePaths } from '../nodes/tree.ts';
import type { Demand, Layer } from './demand.ts';
import { handDown, type Shares } from './fill.ts';

/** The leaves that take Pods, by their full paths and sorted by path. */
export interface LeafAssignment {
  readonly workers: readonly DomainAssignment[];
  readonly leader: readonly DomainAssignment[];
  /** Set where each worker's node was chosen for its rank. The workers are then in rank order, and a leaf may recur. */
  readonly isRanked?: boolean;
}

/** Hands the chosen domains' shares down to the leaves. */
export function assign(chosen: Shares, demand: Demand): LeafAssignment {
  const leaves = handDown(chosen, demand.levels.length - 1, demand);
  const shares = leaves.toSorted((a, b) => a.capacity.order - b.capacity.order);
  return {
    workers: shares.flatMap(({ capacity, pods }) => (pods > 0 ? { values: capacity.domain.path, count: pods } : [])),
    leader: shares.flatMap(({ capacity, hasLeader }) => (hasLeader ? { values: capacity.domain.path, count: 1 } : [])),
  };
}

/** Turns full paths into the stored form: an incomplete slice last, so that no rank shifts, and hosts by name. */
export function toStoredForm(
  all: readonly DomainAssignment[],
  levels: readonly string[],
  slice?: Layer,
): AssignedDomains {
  const [short] = slice && slice.size > 1 ? incompleteDomains(all, slice) : [];
  const isShort = ({ values }: DomainAssignment): number => Number(short && comparePaths(short.values, values) === 0);
  const ordered = short ? all.toSorted((a, b) => isShort(a) - isShort(b)) : all;
  if (!endsAtHost(levels)) return { levels, domains: ordered };
  const domains = ordered.map(({ values, count }) => ({ values: values.slice(-1), count }));
  return { levels: levels.slice(-1), domains };
}

/** The domains of the layer's level whose Pods do not make whole slices, with how many Pods they have. */
export function incompleteDomains(leaves: readonly DomainAssignment[], { level, size }: Layer): DomainAssignment[] {
  const domains = sumByDomain(leaves.map(({ values, count }) => ({ values: values.slice(0, level + 1), count })));
  return domains.filter(({ count }) => count % size !== 0);
}

/** Each leaf once, sorted by full path. */
export const mergeDomains = (domains: readonly DomainAssignment[]): DomainAssignment[] =>
  sumByDomain(domains).sort((a, b) => comparePaths(a.values, b.values));

function sumByDomain(domains: readonly DomainAssignment[]): DomainAssignment[] {
  const groups = Map.groupBy(domains, leafOf).values();
  return Array.from(groups, (same) => same.reduce((sum, { count }) => ({ ...sum, count: sum.count + count })));
}

/** Given the leaf of each rank, joins the consecutive ranks that share one. */
export function fromSlots(slots: readonly DomainPath[]): DomainAssignment[] {
  const domains: DomainAssignment[] = [];
  for (const values of slots) {
    const last = domains.at(-1);
    if (last && isSameLeaf(last.values, values)) domains[domains.length - 1] = { values, count: last.count + 1 };
    else domains.push({ values, count: 1 });
  }
  return domains;
}

/** A host may be given by its full path or by its name alone. */
const isSameLeaf = (a: DomainPath, b: DomainPath): boolean =>
  a.length === b.length ? comparePaths(a, b) === 0 : a.at(-1) === b.at(-1);
