// A run as it is recorded. Times are whole seconds since the epoch, as Kubernetes keeps them.

export const RUN_STATES = [
  'Running',
  'Succeeded',
  'Failed',
  'Finished',
  'Preempted',
  'Evicted',
  'TimedOut',
  'Deactivated',
  'Cancelled',
  'Resized',
  'HandedOver',
  'Unknown',
] as const;
export type RunState = (typeof RUN_STATES)[number];

/** The amount is in thousandths for `cpu`, and in whole units for the rest. A flavor that is not known is empty. */
export type Charge = readonly [flavor: string, resource: string, amount: number];

/** What a run held from some time on. */
export interface Change {
  readonly at: number;
  readonly charges: readonly Charge[];
}

export interface Preemptor {
  readonly namespace: string;
  readonly workload: string;
  readonly clusterQueue?: string;
  readonly job?: string;
  readonly user?: string;
}

export interface RunRecord {
  readonly workloadUid: string;
  /** One more than its Workload's evictions before it. */
  readonly attempt: number;
  readonly workload: string;
  /** Such as `job/train`. */
  readonly job: string;
  readonly kind: string;
  readonly namespace: string;
  readonly user: string;
  readonly localQueue: string;
  readonly clusterQueue: string;
  readonly priority: number;
  readonly labels: Readonly<Record<string, string>>;
  readonly pods: number;
  readonly timeLimitSeconds?: number;
  /** What it was given at its admission. */
  readonly charges: readonly Charge[];
  readonly changes: readonly Change[];
  /** Unknown if no recorder saw the admission. */
  readonly borrowed?: boolean;
  readonly submitted: number;
  readonly admitted: number;
  readonly released?: number;
  readonly state: RunState;
  readonly reason?: string;
  readonly message?: string;
  readonly preemptedBy?: Preemptor;
  /** Whether its end, or the time of a change, could not be known. */
  readonly estimated: boolean;
  /** Set by a recorder that found the run under way or over. Its first change is then only what it found. */
  readonly isResumed?: boolean;
}

/** With the time of its admission, this tells a run from all others. */
export const idOf = (run: Pick<RunRecord, 'workloadUid' | 'attempt'>): string => `${run.workloadUid}/${run.attempt}`;

export const keyOfRun = (run: Pick<RunRecord, 'workloadUid' | 'attempt' | 'admitted'>): string =>
  `${run.admitted} ${idOf(run)}`;

/** What it holds now, or held at its end. */
export const lastChangeOf = (run: Pick<RunRecord, 'admitted' | 'charges' | 'changes'>): Change =>
  run.changes.at(-1) ?? { at: run.admitted, charges: run.charges };

export const sameCharges = (a: readonly Charge[], b: readonly Charge[]): boolean =>
  a.length === b.length && a.every((charge, index) => charge.every((part, place) => part === b[index]?.[place]));

/** What is known of a run, given what was stored and what a recorder says now. Saying it twice changes nothing. */
export function merge(stored: RunRecord | undefined, { isResumed, ...seen }: RunRecord): RunRecord {
  const knownEnd = stored?.estimated ? undefined : stored?.released;
  const until = seen.released ?? lastChangeOf(seen).at;
  // A former leader's write may come late.
  if (stored && knownEnd !== undefined && (until < knownEnd || (isResumed && until === knownEnd))) return stored;
  const [found, ...later] = seen.changes;
  if (!isResumed || !found) return seen;

  const known = stored ?? { ...seen, changes: [] };
  const changes = known.changes.filter(({ at }) => at < found.at);
  // A finished Workload is charged again if Pods of it turn up.
  const isAfterEnd = knownEnd !== undefined && knownEnd < found.at;
  if (isAfterEnd) changes.push({ at: knownEnd, charges: [] });
  const hasChanged = !sameCharges(lastChangeOf({ ...known, changes }).charges, found.charges);
  const isUnseen = hasChanged && !isAfterEnd && !known.changes.some(({ at }) => at === found.at);
  return {
    ...seen,
    charges: known.charges,
    pods: known.pods,
    borrowed: known.borrowed,
    preemptedBy: known.preemptedBy ?? seen.preemptedBy,
    changes: [...changes, ...(hasChanged ? [found] : []), ...later],
    estimated: known.estimated || seen.estimated || isUnseen,
  };
}

export const DAY = 86_400;

/** For each UTC day of a period, the amounts that a run held times the seconds for which it did. */
export function* useOf(run: RunRecord, since: number, until: number): Iterable<[day: number, use: Charge]> {
  const steps = [{ at: run.admitted, charges: run.charges }, ...run.changes];
  for (const [index, { at, charges }] of steps.entries()) {
    const end = Math.min(steps[index + 1]?.at ?? Infinity, run.released ?? Infinity, until);
    for (let from = Math.max(at, since); from < end;) {
      const day = Math.floor(from / DAY);
      const to = Math.min(end, (day + 1) * DAY);
      for (const [flavor, resource, amount] of charges) yield [day, [flavor, resource, amount * (to - from)]];
      from = to;
    }
  }
}
