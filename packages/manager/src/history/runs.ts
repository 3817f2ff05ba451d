// What a stored Workload says of its run. Times are in seconds since the epoch.
import { extendedLimitOf, Keys, defined, findCondition, holdsQuota, isTrue, keyOf, shorten, userOf } from '@sluice/api';
import { isHandedOver, variantOf, type Condition, type Workload } from '@sluice/api';
import {
  ascending,
  controllerOf,
  preemptorIn,
  releasedAt,
  storedChargesOf,
  withoutPreemptor,
} from '@sluice/core/internal';
import { keyOfRun, lastChangeOf, type Charge, type Preemptor, type RunRecord, type RunState } from '@sluice/history';

/** A Workload by its key. */
export type FindWorkload = (key: string) => Workload | undefined;

const LONGEST_MESSAGE = 500;
const AFTER_FINISH = new Map<string, RunState>([
  ['Succeeded', 'Succeeded'],
  ['Failed', 'Failed'],
  ['FailedToStart', 'Failed'],
  ['OwnerNotFound', 'Cancelled'],
  ['OutOfSync', 'Cancelled'],
  ['WorkloadSliceReplaced', 'Resized'],
]);

const secondsOf = (time: string | undefined): number => Math.floor(Date.parse(time ?? '') / 1000);

const trueCondition = (workload: Workload, type: string): Condition | undefined =>
  isTrue(workload, type) ? findCondition(workload, type) : undefined;

const evictionsOf = ({ status }: Workload): number =>
  status?.schedulingStats?.evictions?.reduce((sum, { count }) => sum + count, 0) ?? 0;

/** Of the run that the Workload has an admission for. */
function identityOf(workload: Workload): Pick<RunRecord, 'workloadUid' | 'attempt' | 'admitted'> {
  return {
    workloadUid: workload.metadata.uid ?? keyOf(workload),
    attempt: Math.max(1, evictionsOf(workload) + (isTrue(workload, 'Evicted') ? 0 : 1)),
    admitted: secondsOf(findCondition(workload, 'QuotaReserved')?.lastTransitionTime) || 0,
  };
}

const hasAdmission = (workload: Workload): boolean => !!workload.status?.admission && isTrue(workload, 'QuotaReserved');

export const isRunOf = (run: RunRecord, workload: Workload): boolean =>
  hasAdmission(workload) && keyOfRun(identityOf(workload)) === keyOfRun(run);

/** Under concurrent admission a variant stands for its parent's job. */
const parentOf = (workload: Workload, find: FindWorkload): Workload =>
  find(variantOf(workload)?.parent ?? '') ?? workload;

/** With any extension. */
export function limitOf(workload: Workload): number | undefined {
  const limit = extendedLimitOf(workload);
  return limit === Infinity ? undefined : limit;
}

function jobOf(workload: Workload): Pick<RunRecord, 'job' | 'kind'> {
  const { name, ownerReferences } = workload.metadata;
  const owner = controllerOf(workload) ??
    ownerReferences?.find(({ kind }) => kind !== 'Pod') ?? { kind: 'Workload', name };
  return { job: `${owner.kind.toLowerCase()}/${owner.name}`, kind: owner.kind };
}

/** Of a Workload that has an admission. */
export function chargesOf(workload: Workload): Record<'admitted' | 'now', Charge[]> {
  const { admitted, now } = storedChargesOf(workload, defined(workload.status?.admission, 'A run has no admission'));
  const plain = (charges: typeof now): Charge[] =>
    charges
      .filter(({ amount }) => amount > 0n)
      .map(({ flavorResource: { flavor, resource }, amount }): Charge => [flavor, resource, Number(amount)])
      .sort((a, b) => ascending(a[1], b[1]) || ascending(a[0], b[0]));
  return { admitted: plain(admitted), now: plain(now) };
}

/** The run of a Workload that has an admission, as it began. */
export function runOf(workload: Workload, charges: readonly Charge[], find: FindWorkload): RunRecord {
  const { metadata, spec, status } = workload;
  const { clusterQueue, podSetAssignments } = defined(status?.admission, 'A run has no admission');
  const ofJob = parentOf(workload, find);
  const { [Keys.jobUid]: _, ...labels } = ofJob.metadata.labels ?? {};
  const { workloadUid, attempt, admitted } = identityOf(workload);
  const { job, kind } = jobOf(ofJob);
  const countOf = (name: string): number => spec.podSets.find((podSet) => podSet.name === name)?.count ?? 0;
  return {
    workloadUid,
    attempt,
    admitted,
    job,
    kind,
    workload: metadata.name,
    namespace: metadata.namespace ?? '',
    user: userOf(ofJob),
    localQueue: spec.queueName ?? '',
    clusterQueue,
    priority: spec.priority ?? 0,
    labels,
    pods: podSetAssignments.reduce((sum, { name, count = countOf(name) }) => sum + count, 0),
    timeLimitSeconds: limitOf(workload),
    charges,
    changes: [],
    submitted: secondsOf(metadata.creationTimestamp) || admitted,
    state: 'Running',
    estimated: false,
  };
}

/** Its job and user are known for as long as its Workload exists. */
export function preemptorFor(key: string, clusterQueue: string, find: FindWorkload): Preemptor {
  const [namespace = '', workload = ''] = key.split('/');
  const named = find(key);
  const ofJob = named && parentOf(named, find);
  return { namespace, workload, clusterQueue, ...(ofJob && { job: jobOf(ofJob).job, user: userOf(ofJob) }) };
}

type Ending = Pick<RunRecord, 'state' | 'reason' | 'message' | 'preemptedBy'>;

/**
 * Why the Workload's last run ends, if it says so. An eviction is the cause, unless the job got to its end all the same.
 * `decided` is the job for which this leader has decided to preempt it.
 */
export function endingOf(workload: Workload, find: FindWorkload, decided?: Preemptor): Ending | undefined {
  const finished = trueCondition(workload, 'Finished');
  const evicted = trueCondition(workload, 'Evicted');
  const isOwnEnd = finished?.reason === 'Succeeded' || finished?.reason === 'Failed';
  if (evicted && !isOwnEnd) return evictionOf(evicted, find, decided);
  if (finished) return described(AFTER_FINISH.get(finished.reason) ?? 'Finished', finished);
  return isHandedOver(workload) ? { state: 'HandedOver' } : undefined;
}

/** A message may quote that of a preemption, and not every reader may learn whom that names. */
const described = (state: RunState, { reason, message }: Condition): Ending => ({
  state,
  reason,
  message: shorten(withoutPreemptor(message), LONGEST_MESSAGE),
});

function evictionOf(condition: Condition, find: FindWorkload, decided?: Preemptor): Ending {
  const { reason, message } = condition;
  if (reason.endsWith('MaximumExecutionTimeExceeded')) return described('TimedOut', condition);
  if (reason !== 'Preempted') return described(reason.startsWith('Deactivated') ? 'Deactivated' : 'Evicted', condition);
  if (decided) return { state: 'Preempted', reason, preemptedBy: decided };
  // Of an earlier leader's decision, only the message is left.
  const stated = preemptorIn(message);
  if (!stated) return { state: 'Evicted', reason };
  return { state: 'Preempted', reason, preemptedBy: preemptorFor(stated.key, stated.clusterQueue, find) };
}

/** The last run that was evicted and has been released, if the Workload still shows when. */
export function lastEvictedOf(
  workload: Workload,
  find: FindWorkload,
  decided?: Preemptor,
): { attempt: number; at: number; ending: Ending } | undefined {
  const isAdmitted = hasAdmission(workload);
  // A Workload that was requeued at once keeps the time of its release through its next run.
  const cause = trueCondition(workload, isAdmitted ? 'Requeued' : 'Evicted');
  const release = isAdmitted ? cause?.reason === 'Preempted' && cause : findCondition(workload, 'QuotaReserved');
  if (!cause || !release) return undefined;
  const attempt = isAdmitted ? identityOf(workload).attempt - 1 : evictionsOf(workload);
  return { attempt, at: secondsOf(release.lastTransitionTime), ending: evictionOf(cause, find, decided) };
}

/** When and why a run ended, as far as a later version of its Workload still shows that. */
function evidenceOf(
  run: RunRecord,
  workload: Workload | undefined,
  find: FindWorkload,
  decided?: Preemptor,
): { at?: number; ending?: Ending } {
  if (workload?.metadata.uid !== run.workloadUid) return {};
  if (hasAdmission(workload) && !isRunOf(run, workload)) {
    const last = lastEvictedOf(workload, find, decided);
    return last?.attempt === run.attempt ? last : {};
  }
  if (holdsQuota(workload) || evictionsOf(workload) > run.attempt) return {};
  const [at, reserved] = [releasedAt(workload), findCondition(workload, 'QuotaReserved')];
  const revoked = reserved?.status === 'False' ? ({ state: 'Evicted', reason: reserved.reason } as const) : undefined;
  return { at: at === undefined ? at : Math.floor(at / 1000), ending: endingOf(workload, find, decided) ?? revoked };
}

/** When the quota of a run was last known to be held. `isExact` if its release was seen as it happened. */
export interface LastSeen {
  readonly at: number;
  readonly isExact: boolean;
}

/** A run whose quota is released. `workload` is what now has its Workload's name. */
export function ended(
  run: RunRecord,
  workload: Workload | undefined,
  seen: LastSeen,
  find: FindWorkload,
  decided?: Preemptor,
): RunRecord {
  const { at, ending } = evidenceOf(run, workload, find, decided);
  const isDeleted = seen.isExact && workload?.metadata.uid !== run.workloadUid;
  const isKnown = at !== undefined && at >= run.admitted;
  return {
    ...run,
    state: isDeleted ? 'Cancelled' : 'Unknown',
    ...ending,
    released: isKnown ? at : Math.max(seen.at, lastChangeOf(run).at),
    estimated: run.estimated || !(isKnown || seen.isExact),
  };
}

/** The last run of a finished Workload, if that was released at or after a time. */
export function finishedRunOf(workload: Workload, since: number, find: FindWorkload): RunRecord | undefined {
  const at = Math.floor((releasedAt(workload) ?? NaN) / 1000);
  if (!(at >= since) || !hasAdmission(workload) || isHandedOver(workload)) return undefined;
  const { admitted, now } = chargesOf(workload);
  const run = { ...runOf(workload, admitted, find), changes: [{ at, charges: now }], isResumed: true };
  return ended(run, workload, { at, isExact: false }, find);
}
