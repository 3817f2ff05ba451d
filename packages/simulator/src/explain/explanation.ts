import { findCondition, isTrue, keyOf, PODS_REMAINING, remainingPodsOf } from '@sluice/api';
import type { RemainingPods, Taint, Workload } from '@sluice/api';
import { titleOf } from '../model/state.ts';

/** Why a Workload is in its state. It is plain JSON, and every `message` is ready to be shown. */
export interface Explanation {
  /** Its key, `namespace/name`. */
  readonly workload: string;
  /** Its job as kubectl names it, such as `job/train`. */
  readonly title: string;
  /** `starting`: no quota is stored yet, but the scheduler would reserve it. `reserved`: it waits for admission checks. */
  readonly state: 'waiting' | 'starting' | 'reserved' | 'running' | 'stopping' | 'finished';
  /** Set while the Workload has stopped or finished, but still holds quota for its Pods. */
  readonly remainingPods?: RemainingPods;
  /** How long it has been in that state. */
  readonly seconds: number;
  readonly localQueue?: string;
  readonly clusterQueue?: string;
  readonly place?: QueuePosition;
  readonly cause: { readonly reason: string; readonly message: string };
  /** The obstacle in each flavor, or the state of each admission check. */
  readonly findings: readonly Finding[];
  readonly notes: readonly string[];
  /** Each was checked by running the scheduler on that change alone. */
  readonly remedies: readonly Remedy[];
  /** Assumes that no other job arrives, and that none ends before its time limit. */
  readonly expectedStart?: { readonly time: string; readonly message: string };
  /** False if it comes from the Workload's own status, without remedies or an expected start. */
  readonly isComplete: boolean;
}

export interface QueuePosition {
  /** Counted from 1. */
  readonly position: number;
  readonly of?: number;
  readonly within: 'ClusterQueue' | 'LocalQueue';
}

export interface Finding {
  /** The flavor, check or resource that it is about. */
  readonly subject: string;
  readonly message: string;
  readonly shortfall?: { readonly resource: string; readonly needed: string; readonly free: string };
}

export interface QuotaAddition {
  readonly flavor: string;
  readonly resource: string;
  readonly amount: string;
}

export type Change =
  | { readonly kind: 'priority'; readonly priority: number }
  | { readonly kind: 'quota'; readonly clusterQueue: string; readonly additions: readonly QuotaAddition[] }
  | { readonly kind: 'timeLimit'; readonly seconds: number }
  | { readonly kind: 'toleration'; readonly taint: Taint }
  | { readonly kind: 'podCount'; readonly podSet: string; readonly count: number };

/** `message` completes the sentence "It would start now with". */
export type Remedy = Change & {
  /** The jobs that it would preempt, as far as the reader may read them. */
  readonly preempts: readonly string[];
  /** How many more it would preempt. */
  readonly hiddenPreempts: number;
  readonly message: string;
};

const STATES = [
  ['Finished', 'finished'],
  ['Admitted', 'running'],
  ['QuotaReserved', 'reserved'],
] as const;

/** What someone who may read only a Workload's namespace can learn beside its status. */
export interface VisibleContext extends Pick<Explanation, 'place' | 'clusterQueue'> {
  /** The namespace of the Workload that last preempted it. */
  readonly preemptorNamespace?: string;
}

/** Explains a Workload from its status alone. A preemptor is named only if it is known to be of the same namespace. */
export function explainFromStatus(workload: Workload, now: number, known: VisibleContext = {}): Explanation {
  const { cause, notes, clusterQueue = known.clusterQueue, ...rest } = fromConditions(workload, now);
  const stated = { ...rest, clusterQueue, place: known.place, cause, notes };
  const evicted = findCondition(workload, 'Evicted');
  if (evicted?.reason !== 'Preempted' || known.preemptorNamespace === workload.metadata.namespace) return stated;

  const preemptor = known.preemptorNamespace ? 'a Workload of another namespace' : 'another Workload';
  const message = `Preempted (${findCondition(workload, 'Preempted')?.reason ?? 'Preempted'}) for ${preemptor}`;
  return {
    ...stated,
    // Releasing the quota copies the eviction's message into QuotaReserved.
    cause: cause.message === evicted.message ? { ...cause, message } : cause,
    notes: rest.state === 'waiting' ? [`It was evicted: ${message}`] : notes,
  };
}

/** The explanation that a Workload's own conditions give. */
export function fromConditions(workload: Workload, now: number): Explanation {
  const { metadata, spec, status } = workload;
  const remainingPods = remainingPodsOf(workload);
  const stop = ['Evicted', PODS_REMAINING].find((each) => isTrue(workload, each));
  const isStopping = stop && isTrue(workload, 'QuotaReserved') && !isTrue(workload, 'Finished');
  const [type, state] = isStopping
    ? ([stop, 'stopping'] as const)
    : (STATES.find(([each]) => isTrue(workload, each)) ?? [undefined, 'waiting']);
  const since = findCondition(workload, type ?? 'Evicted')?.lastTransitionTime ?? metadata.creationTimestamp;
  const { reason = 'PendingEvaluation', message = 'The scheduler has not looked at it yet' } =
    findCondition(workload, state === 'reserved' ? 'Admitted' : (type ?? 'QuotaReserved')) ?? {};
  const requeueAt = state === 'waiting' && spec.active ? status?.requeueState?.requeueAt : undefined;
  const evicted = state === 'waiting' && isTrue(workload, 'Evicted') ? findCondition(workload, 'Evicted') : undefined;
  const held = state === 'finished' && remainingPods && findCondition(workload, PODS_REMAINING);
  const checks = state === 'reserved' ? (status?.admissionChecks ?? []) : [];
  return {
    workload: keyOf(workload),
    title: titleOf(workload),
    state,
    remainingPods,
    seconds: Math.max(0, Math.floor((now - Date.parse(since ?? '')) / 1000)) || 0,
    localQueue: spec.queueName ? `${metadata.namespace}/${spec.queueName}` : undefined,
    clusterQueue: status?.admission?.clusterQueue,
    cause: requeueAt ? { reason: 'Backoff', message: `It is in a backoff until ${requeueAt}` } : { reason, message },
    findings: checks.map((check) => ({
      subject: check.name,
      message: [check.state, check.message].filter(Boolean).join(': '),
    })),
    notes: evicted ? [`It was evicted: ${evicted.message}`] : held ? [held.message] : [],
    remedies: [],
    isComplete: false,
  };
}

/** As a time limit is written: `1h30m`. */
export function durationText(seconds: number): string {
  const parts = [
    [Math.floor(seconds / 3600), 'h'],
    [Math.floor(seconds / 60) % 60, 'm'],
    [seconds % 60, 's'],
  ] as const;
  return parts.flatMap(([amount, unit]) => (amount > 0 ? `${amount}${unit}` : [])).join('') || '0s';
}
