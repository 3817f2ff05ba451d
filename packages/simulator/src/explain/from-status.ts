// What a Workload's own status, and its Pods, say about it.
import {
  extendedLimitOf,
  deactivationOf,
  findCondition,
  holdsQuota,
  isTrue,
  Keys,
  keyOf,
  PODS_REMAINING,
} from '@sluice/api';
import { remainingPodsOf, timestamp, transitionTime, type Pod, type Workload } from '@sluice/api';
import { titleOf } from '../model/state.ts';
import { dependencyFindings } from './dependencies.ts';
import type { Explanation } from './explanation.ts';
import { listed } from './names.ts';
import { stuckPodsOf } from './stuck-pods.ts';

const STATES = [
  ['Finished', 'finished'],
  ['Admitted', 'running'],
  ['QuotaReserved', 'reserved'],
] as const;

/** What someone who may read only a Workload's namespace can learn beside its status. */
export interface VisibleContext extends Pick<Explanation, 'place' | 'clusterQueue'> {
  /** The namespace of the Workload that last preempted it. */
  readonly preemptorNamespace?: string;
  /** Those that `explainReads` names. */
  readonly pods?: readonly Pod[];
}

/** Explains a Workload from its status alone. A preemptor is named only if it is known to be of the same namespace. */
export function explainFromStatus(workload: Workload, now: number, known: VisibleContext = {}): Explanation {
  const { cause, notes, clusterQueue = known.clusterQueue, ...rest } = fromStatus(workload, now, known.pods);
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

export function fromStatus(workload: Workload, now: number, pods: readonly Pod[] = []): Explanation {
  const stated = fromConditions(workload, now);
  if (deactivationOf(workload)) return { ...stated, ...whileDeactivated(workload, stated, now) };
  if (stated.state === 'running')
    return { ...stated, timeLeft: timeLeftOf(workload, now), ...whilePodsWait(workload, pods) };
  if (stated.state === 'waiting') return { ...stated, findings: dependencyFindings(workload) };
  if (stated.state !== 'reserved') return stated;
  return { ...stated, unknownStart: { reason: 'AdmissionCheck', message: `it waits for ${awaitedBy([workload])}` } };
}

const secondsSince = (time: string | undefined, now: number): number =>
  Math.max(0, Math.floor((now - Date.parse(time ?? '')) / 1000)) || 0;

function fromConditions(workload: Workload, now: number): Explanation {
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
    seconds: secondsSince(since, now),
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

function whileDeactivated(workload: Workload, stated: Explanation, now: number): Partial<Explanation> {
  const { name, namespace } = workload.metadata;
  const hasTimedOut = deactivationOf(workload) === 'TimedOut';
  const evicted = findCondition(workload, 'Evicted');
  const isCurrent =
    evicted?.reason.startsWith('Deactivated') && (holdsQuota(workload) || !isTrue(workload, 'Requeued'));
  const cause = isTrue(workload, 'DeactivationTarget') ? findCondition(workload, 'DeactivationTarget') : undefined;
  const { message = 'The Workload is deactivated', lastTransitionTime } =
    cause ?? (isCurrent ? evicted : undefined) ?? {};
  const resume = `To run it again: sluice resume workload ${name} -n ${namespace}`;
  const longer = `Its time limit then starts over. For a longer one, first set the job's label ${Keys.maxExecTimeSeconds}`;
  return {
    state: hasTimedOut ? 'timedOut' : 'deactivated',
    // An edit of `spec.active` records no time of its own.
    seconds: lastTransitionTime ? secondsSince(lastTransitionTime, now) : stated.seconds,
    cause: { reason: hasTimedOut ? 'TimedOut' : 'Deactivated', message },
    findings: [],
    notes: hasTimedOut ? [resume, longer] : [resume],
  };
}

function whilePodsWait(workload: Workload, pods: readonly Pod[]): Partial<Explanation> {
  const stuck = stuckPodsOf(workload, pods);
  const podsText = ({ length }: readonly unknown[]): string => `${length} ${length === 1 ? 'Pod' : 'Pods'}`;
  if (stuck[0]) {
    const groups = Map.groupBy(stuck, ({ message }) => message);
    return {
      state: 'admitted',
      cause: { reason: stuck[0].reason, message: `It has ${podsText(stuck)} that cannot start` },
      findings: Array.from(groups, ([message, alike]) => ({ subject: podsText(alike), message })),
    };
  }
  const ready = findCondition(workload, 'PodsReady');
  return ready?.status === 'False' ? { cause: { reason: 'PodsNotReady', message: ready.message } } : {};
}

/** When its time limit ends the run of an admitted Workload, or Infinity. `fallback` is the scheduler's limit for it. */
export function endOfRun(workload: Workload, fallback?: number): number {
  if (!isTrue(workload, 'Admitted') || isTrue(workload, 'Evicted') || remainingPodsOf(workload)) return Infinity;
  return transitionTime(workload, 'Admitted') + longestRunOf(workload, fallback);
}

/** In milliseconds. Earlier runs count against the limit. */
export function longestRunOf(workload: Workload, fallback?: number): number {
  return (extendedLimitOf(workload, fallback) - (workload.status?.accumulatedPastExecutionTimeSeconds ?? 0)) * 1000;
}

export function timeLeftOf(workload: Workload, now: number, fallback?: number): Explanation['timeLeft'] {
  const end = endOfRun(workload, fallback);
  return end < Infinity ? { seconds: Math.max(0, Math.floor((end - now) / 1000)), until: timestamp(end) } : undefined;
}

export const openChecksOf = ({ status }: Workload): string[] =>
  status?.admissionChecks?.filter(({ state }) => state !== 'Ready').map(({ name }) => name) ?? [];

/** What keeps Workloads that have quota from being admitted. */
export function awaitedBy(workloads: readonly Workload[]): string {
  const checks = [...new Set(workloads.flatMap(openChecksOf))];
  return checks.length > 0 ? `the admission ${checks.length > 1 ? 'checks' : 'check'} ${listed(checks)}` : 'its nodes';
}
