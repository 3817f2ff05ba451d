import { HOSTNAME_LABEL, type Admission, type TopologyAssignment } from '@sluice/api';

/** Some Pods in one leaf of a topology. */
export interface DomainAssignment {
  /** The leaf's value for each level of the layout. */
  readonly values: readonly string[];
  readonly count: number;
}

/** Where the Pods of one pod set go, in the order of their ranks: a topology assignment, written out. */
export interface AssignedDomains {
  readonly levels: readonly string[];
  readonly domains: readonly DomainAssignment[];
}

type AssignmentSlice = TopologyAssignment['slices'][number];
type LevelValues = AssignmentSlice['valuesPerLevel'][number];

const MAX_SLICES = 1000;
const MAX_DOMAINS_PER_SLICE = 100_000;

export const endsAtHost = (levels: readonly string[]): boolean => levels.at(-1) === HOSTNAME_LABEL;

export const leafOf = ({ values }: DomainAssignment): string => values.join('/');

export function readAssignment({ levels, slices }: TopologyAssignment): AssignedDomains {
  const domains = slices.flatMap(({ domainCount, valuesPerLevel, podCounts }) => {
    const domainAt = (i: number, times = 1): DomainAssignment => ({
      values: valuesPerLevel.map((values) => valueAt(values, i)),
      count: times * (podCounts.universal ?? podCounts.individual?.[i] ?? 0),
    });
    // Only what is spelled out makes a stop, so that a stored count alone cannot exhaust the memory.
    const listed = valuesPerLevel.find(({ individual }) => individual)?.individual?.roots ?? podCounts.individual;
    return listed ? listed.map((_, i) => domainAt(i)) : [domainAt(0, domainCount)];
  });
  return { levels, domains };
}

/** The admission with new layouts for the pod sets that they name. */
export function withAssignedDomains(admission: Admission, byPodSet: ReadonlyMap<string, AssignedDomains>): Admission {
  const podSetAssignments = admission.podSetAssignments.map((assignment) => {
    const assigned = byPodSet.get(assignment.name);
    return assigned ? { ...assignment, topologyAssignment: writeAssignment(assigned) } : assignment;
  });
  return { ...admission, podSetAssignments };
}

/** The compact form of a layout. It is one run, unless runs of like-named hosts are no longer or one cannot hold it. */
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

/** Cuts wherever the hostname up to its last `-` changes. Nothing if that makes one run, or too many. */
function splitByPool(domains: readonly DomainAssignment[]): DomainAssignment[][] | undefined {
  const pools: DomainAssignment[][] = [];
  let current: string | undefined;
  for (const domain of domains) {
    const hostname = domain.values.at(-1)!;
    const pool = hostname.slice(0, hostname.lastIndexOf('-') + 1);
    if (pool !== current && pools.push([]) > MAX_SLICES) return undefined;
    pools.at(-1)!.push(domain);
    current = pool;
  }
  return pools.length > 1 ? pools : undefined;
}

function writeSlice(domains: readonly DomainAssignment[]): AssignmentSlice {
  const first = domains[0]!;
  const counts = domains.map(({ count }) => count);
  return {
    domainCount: domains.length,
    valuesPerLevel: first.values.map((_, level) => writeValues(domains.map(({ values }) => values[level]!))),
    podCounts: counts.every((count) => count === first.count) ? { universal: first.count } : { individual: counts },
  };
}

function writeValues(values: readonly string[]): LevelValues {
  const first = values[0]!;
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
