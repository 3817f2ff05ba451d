import { HOSTNAME_LABEL, type Admission, type TopologyAssignment } from '@sluice/api';

/** Some Pods in one leaf of a topology. */
export interface Stop {
  /** The leaf's value for each level of the layout. */
  readonly values: readonly string[];
  readonly count: number;
}

/** Where the Pods of one pod set go, in the order of their ranks: a topology assignment, written out. */
export interface Layout {
  readonly levels: readonly string[];
  readonly stops: readonly Stop[];
}

type Run = TopologyAssignment['slices'][number];
type LevelValues = Run['valuesPerLevel'][number];

const MAX_RUNS = 1000;
const MAX_DOMAINS_PER_RUN = 100_000;

export const endsAtHost = (levels: readonly string[]): boolean => levels.at(-1) === HOSTNAME_LABEL;

export function readAssignment({ levels, slices }: TopologyAssignment): Layout {
  const stops = slices.flatMap(({ domainCount, valuesPerLevel, podCounts }) => {
    const stopAt = (i: number, times = 1): Stop => ({
      values: valuesPerLevel.map((values) => valueAt(values, i)),
      count: times * (podCounts.universal ?? podCounts.individual?.[i] ?? 0),
    });
    // Only what is spelled out makes a stop, so that a stored count alone cannot exhaust the memory.
    const listed = valuesPerLevel.find(({ individual }) => individual)?.individual?.roots ?? podCounts.individual;
    return listed ? listed.map((_, i) => stopAt(i)) : [stopAt(0, domainCount)];
  });
  return { levels, stops };
}

/** The admission with new layouts for the pod sets that they name. */
export function withLayouts(admission: Admission, layouts: ReadonlyMap<string, Layout>): Admission {
  const podSetAssignments = admission.podSetAssignments.map((assignment) => {
    const layout = layouts.get(assignment.name);
    return layout ? { ...assignment, topologyAssignment: writeAssignment(layout) } : assignment;
  });
  return { ...admission, podSetAssignments };
}

/** The compact form of a layout. It is one run, unless runs of like-named hosts are no longer or one cannot hold it. */
export function writeAssignment({ levels, stops }: Layout): TopologyAssignment {
  const whole = inChunks(stops).map(writeRun);
  const families = endsAtHost(levels) ? inFamilies(stops) : undefined;
  const split = families?.flatMap(inChunks).map(writeRun);
  const isBetter = split && split.length <= MAX_RUNS && JSON.stringify(split).length <= JSON.stringify(whole).length;
  return { levels: [...levels], slices: isBetter ? split : whole };
}

function valueAt({ universal, individual }: LevelValues, i: number): string {
  return universal ?? `${individual?.prefix ?? ''}${individual?.roots[i] ?? ''}${individual?.suffix ?? ''}`;
}

function inChunks(stops: readonly Stop[]): Stop[][] {
  return Array.from({ length: Math.ceil(stops.length / MAX_DOMAINS_PER_RUN) }, (_, i) =>
    stops.slice(i * MAX_DOMAINS_PER_RUN, (i + 1) * MAX_DOMAINS_PER_RUN),
  );
}

/** Cuts wherever the hostname up to its last `-` changes. Nothing if that makes one run, or too many. */
function inFamilies(stops: readonly Stop[]): Stop[][] | undefined {
  const families: Stop[][] = [];
  let current: string | undefined;
  for (const stop of stops) {
    const hostname = stop.values.at(-1)!;
    const family = hostname.slice(0, hostname.lastIndexOf('-') + 1);
    if (family !== current && families.push([]) > MAX_RUNS) return undefined;
    families.at(-1)!.push(stop);
    current = family;
  }
  return families.length > 1 ? families : undefined;
}

function writeRun(stops: readonly Stop[]): Run {
  const first = stops[0]!;
  const counts = stops.map(({ count }) => count);
  return {
    domainCount: stops.length,
    valuesPerLevel: first.values.map((_, level) => writeValues(stops.map(({ values }) => values[level]!))),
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
