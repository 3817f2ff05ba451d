import { HOSTNAME_LABEL, defined, type Admission, type TopologyAssignment } from '@sluice/api';

/** A domain's label value at each level. An assignment that ends at the hostname level keeps only the hostname. */
export type DomainPath = readonly string[];

/** How many Pods go to one leaf domain. */
export interface DomainAssignment {
  readonly values: DomainPath;
  readonly count: number;
}

/** A pod set's TopologyAssignment, decompressed. The domains are in the order of the Pods' ranks, and may recur. */
export interface AssignedDomains {
  readonly levels: readonly string[];
  readonly domains: readonly DomainAssignment[];
}

type AssignmentSlice = TopologyAssignment['slices'][number];
type LevelValues = AssignmentSlice['valuesPerLevel'][number];

const MAX_SLICES = 1000;
const MAX_DOMAINS_PER_SLICE = 100_000;

export const endsAtHost = (levels: readonly string[]): boolean => levels.at(-1) === HOSTNAME_LABEL;

export const hostnameOf = (path: DomainPath): string => defined(path.at(-1), 'An assigned domain has no values');

export const leafOf = ({ values }: DomainAssignment): string => values.join('/');

export const podCountOf = (domains: readonly DomainAssignment[]): number =>
  domains.reduce((sum, { count }) => sum + count, 0);

export function readAssignment({ levels, slices }: TopologyAssignment): AssignedDomains {
  const domains = slices.flatMap(({ domainCount, valuesPerLevel, podCounts }) => {
    const domainAt = (i: number, times = 1): DomainAssignment => ({
      values: valuesPerLevel.map((values) => valueAt(values, i)),
      count: times * (podCounts.universal ?? podCounts.individual?.[i] ?? 0),
    });
    // A slice that lists nothing becomes one domain, so that a huge `domainCount` cannot exhaust the memory.
    const listed = valuesPerLevel.find(({ individual }) => individual)?.individual?.roots ?? podCounts.individual;
    return listed ? listed.map((_, i) => domainAt(i)) : [domainAt(0, domainCount)];
  });
  return { levels, domains };
}

/** The admission with new topology assignments for some of its pod sets. */
export function withAssignedDomains(admission: Admission, byPodSet: ReadonlyMap<string, AssignedDomains>): Admission {
  const podSetAssignments = admission.podSetAssignments.map((assignment) => {
    const assigned = byPodSet.get(assignment.name);
    return assigned ? { ...assignment, topologyAssignment: writeAssignment(assigned) } : assignment;
  });
  return { ...admission, podSetAssignments };
}

/** Compresses an assignment into as few slices as can hold it, or into one for each node pool if that is no longer. */
export function writeAssignment({ levels, domains }: AssignedDomains): TopologyAssignment {
  const whole = inChunks(domains).map(writeSlice);
  const pools = endsAtHost(levels) ? splitByPool(domains) : undefined;
  const split = pools?.flatMap(inChunks).map(writeSlice);
  const isBetter = split && split.length <= MAX_SLICES && JSON.stringify(split).length <= JSON.stringify(whole).length;
  return { levels: [...levels], slices: isBetter ? split : whole };
}

function valueAt({ universal, individual }: LevelValues, i: number): string {
  return universal ?? `${individual?.prefix ?? ''}${individual?.roots[i] ?? ''}${individual?.suffix ?? ''}`;
}

function inChunks(domains: readonly DomainAssignment[]): DomainAssignment[][] {
  return Array.from({ length: Math.ceil(domains.length / MAX_DOMAINS_PER_SLICE) }, (_, i) =>
    domains.slice(i * MAX_DOMAINS_PER_SLICE, (i + 1) * MAX_DOMAINS_PER_SLICE),
  );
}

/** Splits where the hostname up to its last `-` changes. Undefined if that gives one part, or too many. */
function splitByPool(domains: readonly DomainAssignment[]): DomainAssignment[][] | undefined {
  const pools: DomainAssignment[][] = [];
  let current: string | undefined;
  for (const domain of domains) {
    const hostname = hostnameOf(domain.values);
    const pool = hostname.slice(0, hostname.lastIndexOf('-') + 1);
    if (pool === current) pools[pools.length - 1]!.push(domain);
    else if (pools.push([domain]) > MAX_SLICES) return undefined;
    current = pool;
  }
  return pools.length > 1 ? pools : undefined;
}

function writeSlice(domains: readonly DomainAssignment[]): AssignmentSlice {
  const first = defined(domains[0], 'An assignment slice has no domains');
  const counts = domains.map(({ count }) => count);
  return {
    domainCount: domains.length,
    valuesPerLevel: first.values.map((_, level) => writeValues(domains.map(({ values }) => values[level]!))),
    podCounts: counts.every((count) => count === first.count) ? { universal: first.count } : { individual: counts },
  };
}

function writeValues(values: readonly string[]): LevelValues {
  const first = defined(values[0], 'An assignment slice has no domains');
  if (values.every((value) => value === first)) return { universal: first };
  let [prefix, suffix, shortest] = [first, first, first.length];
  for (const value of values) {
    while (!value.startsWith(prefix)) prefix = prefix.slice(0, -1);
    while (!value.endsWith(suffix)) suffix = suffix.slice(1);
    shortest = Math.min(shortest, value.length);
  }
  prefix = prefix.slice(0, shortest - suffix.length);
  const roots = values.map((value) => value.slice(prefix.length, value.length - suffix.length));
  return { individual: { ...(prefix && { prefix }), roots, ...(suffix && { suffix }) } };
}
