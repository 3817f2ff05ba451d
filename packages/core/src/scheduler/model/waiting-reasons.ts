// Every reason for which a Workload can be without quota: its data, what Kubernetes is told, and what can end the wait.
// Policies add their own in the same form. Programs compare the data, and never the message.
import { describeFieldError, type FieldError } from '@sluice/api';
import { describeFitFailure, isEasedByRelease, reasonOfFitFailure, shownOf, type FitFailure } from './fit-failure.ts';
import { STEPS_PER_WORKLOAD } from './steps.ts';

/** The data of each kind of verdict. */
export interface VerdictData {
  deactivated: unknown;
  onHold: unknown;
  localQueueMissing: { localQueue: string };
  localQueueStopped: { localQueue: string };
  clusterQueueMissing: { clusterQueue: string };
  clusterQueueInactive: { clusterQueue: string; cause: string };
  namespaceNotSelected: { clusterQueue: string; namespace: string };
  invalidRequests: { errors: readonly FieldError[] };
  uncharged: { reason: string; errors: readonly FieldError[] };
  admissionGated: { gates: string };
  doesNotFit: { fitFailure: FitFailure; heldForPods?: HeldForPods };
  unrecordable: { podSet: string; resource: string };
  searchLimit: unknown;
  preemptionGated: unknown;
  awaitingVictims: unknown;
  quotaBooked: unknown;
  behindHead: { clusterQueue: string };
  waitingForPodsReady: unknown;
}

export type VerdictOf<Kind extends keyof VerdictData> = Kind extends unknown
  ? Readonly<{ kind: Kind } & VerdictData[Kind]>
  : never;

/** Why a Workload has no quota. */
export type Verdict = VerdictOf<keyof VerdictData>;

/**
 * What can end a wait besides an edit of the Workload or of its queues: others releasing quota, a policy's timer, or
 * a policy that has its `PendingGroup` reviewed.
 */
export type WakeEvent = 'release' | 'timer' | 'group';

export interface WaitingReason<Own> {
  /** The reason of the `QuotaReserved=False` condition. */
  readonly reason: string | ((verdict: Own) => string);
  /** Given a namespace, it names no Workload of another. */
  message(verdict: Own, namespace?: string): string;
  readonly wakesOn: readonly WakeEvent[] | ((verdict: Own) => readonly WakeEvent[]);
  /** Lets the Workloads behind this one pass, even under StrictFIFO. */
  readonly blocksNobody?: true;
  /** The Workload and its queues do not go together, so `sluice plan` says that it never runs. */
  readonly isMisconfigured?: true;
  /** A `filter` gave it for the Workload's size, so it would not fit even on an empty cluster. */
  readonly isTooLarge?: true;
  /** The data that the message shows, where the verdict also has figures that move with usage. */
  shown?(verdict: Own): unknown;
  /** Set if the wait has a known end. */
  wait?(verdict: Own): KnownWait;
}

export interface KnownWait {
  readonly until: number;
  /** What happens then, such as "the minimum run time is over". */
  readonly cause: string;
  /** The keys of the Workloads that it waits for. */
  readonly workloads: readonly string[];
}

export type WaitingReasons<Own extends Verdict> = { readonly [Each in Own as Each['kind']]: WaitingReason<Each> };

/** The keys of Workloads whose run is over, and whose Pods hold quota that another lacks. */
export interface HeldForPods {
  readonly stopping: readonly string[];
  readonly leftOver: readonly string[];
}

/** A row for a wait that someone has asked for, such as a hold, and that an edit ends. */
const untilEdited = <Own>(reason: string, message: (verdict: Own) => string): WaitingReason<Own> => ({
  reason,
  message,
  wakesOn: [],
});

/** A row for a mistake in the Workload or its queues. */
export const untilCorrected = <Own>(reason: string, message: (verdict: Own) => string): WaitingReason<Own> => ({
  ...untilEdited(reason, message),
  isMisconfigured: true,
});

export const untilReleased = <Own>(reason: string, message: (verdict: Own) => string): WaitingReason<Own> => ({
  reason,
  message,
  wakesOn: ['release'],
});

const listErrors = ({ errors }: { errors: readonly FieldError[] }): string => errors.map(describeFieldError).join('; ');

export const BUILT_IN_REASONS = {
  deactivated: untilEdited('Deactivated', () => 'The Workload is deactivated'),
  onHold: untilEdited('OnHold', () => 'The Workload is on hold'),
  localQueueMissing: untilCorrected('Misconfigured', ({ localQueue }) =>
    localQueue ? `LocalQueue ${localQueue} does not exist` : 'The Workload names no LocalQueue',
  ),
  localQueueStopped: untilEdited('Suspended', ({ localQueue }) => `LocalQueue ${localQueue} is stopped`),
  clusterQueueMissing: untilCorrected('Misconfigured', (v) => `ClusterQueue ${v.clusterQueue} does not exist`),
  clusterQueueInactive: untilEdited('Suspended', (v) => `ClusterQueue ${v.clusterQueue} is inactive (${v.cause})`),
  namespaceNotSelected: untilCorrected(
    'Misconfigured',
    (v) => `The namespaceSelector of ClusterQueue ${v.clusterQueue} does not select namespace ${v.namespace}`,
  ),
  invalidRequests: untilCorrected('Misconfigured', listErrors),
  uncharged: { reason: ({ reason }) => reason, message: listErrors, wakesOn: [] },
  admissionGated: untilEdited('AdmissionGated', ({ gates }) => `Admission is gated by ${gates}`),
  doesNotFit: {
    reason: ({ fitFailure }) => reasonOfFitFailure(fitFailure),
    message({ fitFailure, heldForPods }, namespace) {
      const held = heldForPods && describeHeldForPods(heldForPods, (keys) => nameWorkloads(keys, namespace));
      return describeFitFailure(fitFailure) + (held ? `. ${held}` : '');
    },
    wakesOn: ({ fitFailure }) => (isEasedByRelease(fitFailure) ? ['release'] : []),
    shown: ({ fitFailure: { podSets, obstacles }, heldForPods }) => [podSets, obstacles.map(shownOf), heldForPods],
  },
  unrecordable: untilCorrected(
    'UnrecordableResourceUsage',
    ({ podSet, resource }) => `Pod set ${podSet} needs more ${resource} than a quantity can record`,
  ),
  searchLimit: {
    reason: 'ExceedsSearchLimit',
    message: () => `The search for its flavors, nodes and victims found none within ${STEPS_PER_WORKLOAD} steps`,
    wakesOn: ['release'],
    blocksNobody: true,
  },
  preemptionGated: untilEdited(
    'PreemptionGated',
    () => 'The Workload needs to preempt, but a preemption gate is closed',
  ),
  awaitingVictims: untilReleased(
    'WaitingForPreemptedWorkloads',
    () => 'Quota is held for the Pods of preempted Workloads, which are stopping',
  ),
  quotaBooked: untilReleased('WaitingForQuota', () => 'The free quota is kept for another Workload'),
  behindHead: untilReleased(
    'WaitingForQuota',
    ({ clusterQueue }) => `The Workload is behind another that waits in ClusterQueue ${clusterQueue}`,
  ),
  waitingForPodsReady: untilReleased(
    'WaitingForPodsReady',
    () => 'Admission is blocked until all admitted Pods are ready',
  ),
} satisfies Partial<WaitingReasons<Verdict>>;

const MOST_NAMED = 5;

/** Names a few of the Workloads, and counts the rest. Given a namespace, it names none of another. */
export function nameWorkloads(keys: readonly string[], namespace: string | undefined): string {
  const named = keys.filter((key) => !namespace || key.startsWith(`${namespace}/`)).slice(0, MOST_NAMED);
  const rest = keys.length - named.length;
  return [...named, ...(rest > 0 ? [`${rest} other Workload${rest > 1 ? 's' : ''}`] : [])].join(', ');
}

/** `name` lists Workloads by their keys. */
export function describeHeldForPods(
  { stopping, leftOver }: HeldForPods,
  name: (keys: readonly string[]) => string,
): string {
  const pods = [
    ...(stopping.length > 0 ? [`the Pods of ${name(stopping)}, which are stopping`] : []),
    ...(leftOver.length > 0 ? [`Pods that are left over from ${name(leftOver)}`] : []),
  ];
  return `Quota is held for ${pods.join(', and for ')}`;
}
