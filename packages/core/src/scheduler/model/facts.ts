// What the scheduler reads from a stored Workload.
import {
  Keys,
  askedExtensionOf,
  extensionOf,
  recordedLimitOf,
  findCondition,
  isTrue,
  keyOf,
  remainingPodsOf,
  toAmount,
  unmetDependenciesOf,
  variantOf,
  userOf,
  type Admission,
  type Workload,
} from '@sluice/api';
import { larger } from '../../base/amounts.ts';
import { firstWorkloadKeyOf, growsInPart } from '../../base/pods/lookup.ts';
import type { FlavorResources } from '../quota/flavor-resources.ts';
import type { SchedulerOptions } from './options.ts';
import type { PodSetInfo } from './shapes.ts';
import type { PodSetQuota } from './workload-info.ts';

export interface WorkloadFacts {
  readonly key: string;
  readonly uid: string;
  readonly namespace: string;
  readonly user: string;
  readonly queueName: string;
  readonly priority: number;
  readonly queueTime: number;
  readonly isActive: boolean;
  readonly isOnHold: boolean;
  /** The annotation `admission-gated-by`, or nothing. */
  readonly gates: string;
  /** The dependencies that are not met, as JSON, or nothing. */
  readonly unmetDependencies: string;
  /** A Pod group that lacks Pods cannot start, so it must not take quota. */
  readonly lacksPods: boolean;
  /** It counts as pending, but is not to be tried: it is in a backoff, or an admission check says Retry or Rejected. */
  readonly isInBackoff: boolean;
  readonly isPreemptionGated: boolean;
  /** Its Pods are being stopped, after an eviction or for any other cause. */
  readonly isEvicted: boolean;
  readonly isPreempted: boolean;
  /** Whether its stored reason says that it waits for victims, which tells a new scheduler that it had a claim. */
  readonly awaitedVictims: boolean;
  /** Its run is over, and it holds quota only until its Pods have gone. */
  readonly hasEnded: boolean;
  readonly isAdmitted: boolean;
  /** True of a finished job too, so that it blocks no admission. */
  readonly arePodsReady: boolean;
  readonly admittedAt: number | undefined;
  /** Its own time limit, and how long its earlier runs took, in milliseconds. */
  readonly timeLimit: number | undefined;
  readonly timeUsed: number;
  /** The default time limit that its run started with, if that is recorded. Infinity stands for none. */
  readonly recordedLimit: number | undefined;
  /** What its run has been granted beyond its limit, and what is asked for and not answered yet, in milliseconds. */
  readonly extension: number;
  readonly askedExtension: number | undefined;
  /** The longest that one of its Pods may take to stop, in milliseconds. */
  readonly gracePeriod: number;
  /** The key of the slice that it replaces. */
  readonly replaces: string | undefined;
  /** An elastic job may name no topology level, since it could not promise to grow within one domain. */
  readonly mustBeUnconstrained: boolean;
  /** The key by which its Pods name it: its own, or that of an elastic job's first slice. */
  readonly lineage: string;
  /** Whether a pod set that grows from no Pods may take another flavor. */
  readonly mayChangeFlavor: boolean;
  /** For a slice that may get a part of its growth, the counts that it needs to start anew, as `name=count&...`. */
  readonly leastCounts: string | undefined;
  /** For a variant, the key of its parent and the one flavor that it may take. */
  readonly parent: string | undefined;
  readonly onlyFlavor: string | undefined;
  /** The UID that a parent and all its variants go by. */
  readonly family: string;
  /** Whether it would have variants in a queue with concurrent admission. */
  readonly mayHaveVariants: boolean;
}

export function factsOf(workload: Workload, options: SchedulerOptions): WorkloadFacts {
  const { metadata, spec, status = {} } = workload;
  const { namespace = '', annotations = {} } = metadata;
  const key = keyOf(workload);
  const boost = options.priorityBoost ? Number(annotations[Keys.priorityBoost] ?? 0) : 0;
  const replaces = options.slices ? annotations[Keys.workloadSliceReplacementFor] : undefined;
  const admitted = findCondition(workload, 'Admitted');
  const reason = findCondition(workload, 'QuotaReserved')?.reason;
  const recordedLimit = recordedLimitOf(workload);
  const extension = admitted?.status === 'True' ? extensionOf(workload) : undefined;
  const asked = admitted?.status === 'True' ? askedExtensionOf(workload) : 0;
  const remaining = remainingPodsOf(workload);
  const unmet = unmetDependenciesOf(workload);
  const variant = variantOf(workload);
  const isOpen = (gate: { name: string }): boolean =>
    status.preemptionGates?.some(({ name, position }) => name === gate.name && position === 'Open') ?? false;
  return {
    key,
    uid: metadata.uid ?? key,
    namespace,
    user: userOf(workload),
    queueName: spec.queueName ?? '',
    priority: (spec.priority ?? 0) + (Number.isInteger(boost) ? boost : 0),
    queueTime: (variant && Date.parse(annotations[Keys.queuedAt] ?? '')) || queueTimeOf(workload, options),
    isActive: spec.active,
    isOnHold: reason === 'OnHold',
    gates: annotations[Keys.admissionGatedBy] ?? '',
    unmetDependencies: unmet.length > 0 ? JSON.stringify(unmet) : '',
    lacksPods: isTrue(workload, 'WaitingForReplacementPods'),
    isInBackoff:
      findCondition(workload, 'Requeued')?.status === 'False' ||
      status.requeueState?.requeueAt !== undefined ||
      isTrue(workload, 'DeactivationTarget') ||
      (status.admissionChecks?.some(({ state }) => state === 'Retry' || state === 'Rejected') ?? false),
    isPreemptionGated: !(spec.preemptionGates?.every(isOpen) ?? true),
    isEvicted: isTrue(workload, 'Evicted') || remaining === 'Stopping',
    isPreempted: isTrue(workload, 'Preempted'),
    awaitedVictims: reason === 'WaitingForPreemptedWorkloads',
    hasEnded: remaining !== undefined,
    isAdmitted: admitted?.status === 'True',
    arePodsReady: isTrue(workload, 'PodsReady') || isTrue(workload, 'Finished'),
    admittedAt: admitted?.status === 'True' ? Date.parse(admitted.lastTransitionTime) : undefined,
    timeLimit: spec.maximumExecutionTimeSeconds && spec.maximumExecutionTimeSeconds * 1000,
    timeUsed: (status.accumulatedPastExecutionTimeSeconds ?? 0) * 1000,
    recordedLimit: recordedLimit && recordedLimit * 1000,
    extension: (extension?.granted ?? 0) * 1000,
    askedExtension: asked === (extension?.asked ?? 0) ? undefined : asked * 1000,
    gracePeriod: gracePeriodOf(workload),
    replaces: replaces?.startsWith(`${namespace}/`) ? replaces : undefined,
    lineage: (annotations[Keys.workloadSliceName] && firstWorkloadKeyOf(workload)) || key,
    mayChangeFlavor: options.flavorChangeFromZero && annotations[Keys.flavorsOnPods] === 'true',
    leastCounts: options.partialGrowth && replaces && growsInPart(workload) ? annotations[Keys.leastCounts] : undefined,
    parent: variant?.parent,
    onlyFlavor: variant?.flavor,
    family: variant?.parentUid ?? metadata.uid ?? key,
    mayHaveVariants: !variant && !spec.preemptionGates?.length && annotations[Keys.elasticJob] !== 'true',
    mustBeUnconstrained: options.unconstrainedSlices && annotations[Keys.elasticJob] === 'true',
  };
}

export function sameFacts(a: WorkloadFacts, b: WorkloadFacts): boolean {
  for (const field in a) if (a[field as keyof WorkloadFacts] !== b[field as keyof WorkloadFacts]) return false;
  return true;
}

const DEFAULT_GRACE_SECONDS = 30;

function gracePeriodOf({ spec }: Workload): number {
  let seconds = 0;
  for (const { template } of spec.podSets)
    seconds = Math.max(seconds, template.spec?.terminationGracePeriodSeconds ?? DEFAULT_GRACE_SECONDS);
  return seconds * 1000;
}

export function queueTimeOf(workload: Workload, { requeueByEviction }: SchedulerOptions): number {
  const evicted = findCondition(workload, 'Evicted');
  const startsOver =
    evicted?.status === 'True' &&
    (evicted.reason === 'AdmissionCheck' || (evicted.reason === 'PodsReadyTimeout' && requeueByEviction));
  return Date.parse((startsOver ? evicted.lastTransitionTime : workload.metadata.creationTimestamp) ?? '') || 0;
}

/**
 * What an admission records, scaled to the Pods that each pod set needs now. Those are more than were admitted if the job
 * runs again what it had completed before.
 */
export function podSetQuotasOf(
  admission: Admission,
  { metadata, spec }: Workload,
  { podSetInfos }: { readonly podSetInfos: readonly (Pick<PodSetInfo, 'podSet'> & Partial<PodSetInfo>)[] },
  flavorResources: FlavorResources,
): PodSetQuota[] {
  return admission.podSetAssignments.map(({ name, count, flavors = {}, resourceUsage = {} }) => {
    const admitted = count ?? spec.podSets.find((podSet) => podSet.name === name)?.count ?? 0;
    const { podSet, perPod } = podSetInfos.find((info) => info.podSet.name === name) ?? {};
    const wanted = podSet?.count ?? admitted;
    const needed = podSet?.minCount !== undefined || growsInPart({ metadata }) ? Math.min(admitted, wanted) : wanted;
    const charges = Object.entries(flavors).map(([resource, flavor]) => {
      const recorded = larger(0n, toAmount(resource, resourceUsage[resource] ?? 0));
      const each = resource === 'pods' ? 1n : (perPod?.get(resource) ?? 0n);
      const amount = admitted > 0 ? (recorded * BigInt(needed)) / BigInt(admitted) : recorded + each * BigInt(needed);
      return { flavorResource: flavorResources.of(flavor, resource), amount };
    });
    return { name, count: needed, charges };
  });
}
