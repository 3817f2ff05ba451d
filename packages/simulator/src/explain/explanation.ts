import type { RemainingPods, Taint } from '@sluice/api';

/** Why a Workload is in its state. It is plain JSON, and every `message` is ready to be shown. */
export interface Explanation {
  /** Its key, `namespace/name`. */
  readonly workload: string;
  /** Its job as kubectl names it, such as `job/train`. */
  readonly title: string;
  /**
   * `starting`: no quota is stored yet, but the scheduler would reserve it. `reserved`: it waits for admission checks.
   * `admitted`: it may run, but some of its Pods cannot start. `timedOut`, `deactivated`: it is out of its queue until resumed.
   */
  readonly state:
    | 'waiting'
    | 'starting'
    | 'reserved'
    | 'admitted'
    | 'running'
    | 'stopping'
    | 'timedOut'
    | 'deactivated'
    | 'finished';
  /** Set while the Workload has stopped or finished, but still holds quota for its Pods. */
  readonly remainingPods?: RemainingPods;
  /** How long it has been in that state. */
  readonly seconds: number;
  readonly localQueue?: string;
  readonly clusterQueue?: string;
  readonly place?: QueuePosition;
  readonly cause: Cause;
  /** Set if neither the end of other jobs and Pods nor the return of nodes would make it fit. */
  readonly neverFits?: true;
  /** The obstacle in each flavor, the state of each dependency or admission check, or why Pods cannot start. */
  readonly findings: readonly Finding[];
  readonly notes: readonly string[];
  /** Each was checked by running the scheduler on that change alone. */
  readonly remedies: readonly Remedy[];
  readonly expectedStart?: ExpectedStart;
  /** Why there is no expected start, unless the cause is one that only an edit ends. */
  readonly unknownStart?: UnknownStart;
  /** Of an admitted Workload that has a time limit. */
  readonly timeLeft?: { readonly seconds: number; readonly until: string };
  /** False if it comes from the Workload's own status, without remedies or an expected start. */
  readonly isComplete: boolean;
}

export interface Cause {
  readonly reason: string;
  readonly message: string;
}

/** Assumes that no other job arrives, and that none ends before its time limit. */
export interface ExpectedStart {
  readonly time: string;
  /** What happens then. */
  readonly message: string;
  /** The jobs whose end at that time makes room for it, as far as the reader may read them. */
  readonly after: readonly string[];
}

/** `message` completes the sentence "No start time is known:". */
export interface UnknownStart {
  readonly reason:
    | 'AdmissionCheck'
    | 'Dependency'
    | 'NoTimeLimit'
    | 'LeftOverPods'
    | 'PodsNotReady'
    | 'Nodes'
    | 'RaceForNodes'
    | 'BehindAnother'
    | 'SearchLimit'
    | 'TooFarAhead';
  readonly message: string;
  /** When it gets quota, if only its own admission checks are in doubt. */
  readonly quotaBy?: string;
}

export interface QueuePosition {
  /** Counted from 1. */
  readonly position: number;
  readonly of?: number;
  readonly within: 'ClusterQueue' | 'LocalQueue';
}

export interface Finding {
  /** The flavor, check, resource or Pods that it is about. */
  readonly subject: string;
  readonly message: string;
  readonly shortfall?: { readonly resource: string; readonly needed: string; readonly free: string };
}

export interface QuotaAddition {
  readonly flavor: string;
  readonly resource: string;
  readonly amount: string;
}

/** How a job gets a priority. Without one of these, an administrator must first create a class. */
export type PrioritySource =
  | { readonly kind: 'WorkloadPriorityClass' | 'PriorityClass'; readonly name: string }
  | { readonly kind: 'boost'; readonly boost: number };

export type Change =
  /** `priority` is that of the Workload's spec, without a boost. */
  | { readonly kind: 'priority'; readonly priority: number; readonly from?: PrioritySource }
  | { readonly kind: 'quota'; readonly clusterQueue: string; readonly additions: readonly QuotaAddition[] }
  /** The settings are named by their paths under the ClusterQueue's `spec.preemption`. */
  | {
      readonly kind: 'preemption';
      readonly clusterQueue: string;
      readonly settings: Readonly<Record<string, string | number>>;
    }
  /** A higher `perUser` limit. Without a resource it is `maxRunning`. */
  | { readonly kind: 'userLimit'; readonly policy: string; readonly resource?: string; readonly limit: string }
  | { readonly kind: 'timeLimit'; readonly seconds: number }
  | { readonly kind: 'toleration'; readonly taint: Taint }
  | {
      readonly kind: 'topology';
      readonly podSet: string;
      readonly mode: 'required' | 'preferred';
      readonly level: string;
    }
  | { readonly kind: 'podCount'; readonly podSet: string; readonly count: number };

/** `message` completes the sentence "It would start now with". */
export type Remedy = Change & {
  /** The jobs that it would preempt, as far as the reader may read them. */
  readonly preempts: readonly string[];
  /** How many more it would preempt. */
  readonly hiddenPreempts: number;
  /** The admission checks that it would still have to pass. */
  readonly checks: readonly string[];
  readonly message: string;
};

/** As a time limit is written: `1h30m`. */
export function durationText(seconds: number): string {
  const parts = [
    [Math.floor(seconds / 3600), 'h'],
    [Math.floor(seconds / 60) % 60, 'm'],
    [seconds % 60, 's'],
  ] as const;
  return parts.flatMap(([amount, unit]) => (amount > 0 ? `${amount}${unit}` : [])).join('') || '0s';
}
