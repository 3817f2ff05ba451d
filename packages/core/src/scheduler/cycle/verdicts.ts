// Reads the table of waiting reasons, with the policies' rows added, and gives waiting Workloads their verdicts.
import { sameJson } from '../../base/json.ts';
import type { ChangeLog } from '../cache/change-log.ts';
import type { ClusterQueueState } from '../model/cluster-queue.ts';
import type { EquivalenceClass } from '../model/equivalence-class.ts';
import type { RetryCondition } from '../model/retry-condition.ts';
import {
  BUILT_IN_REASONS,
  type KnownWait,
  type Verdict,
  type WaitingReason,
  type WaitingReasons,
  type WakeEvent,
} from '../model/waiting-reasons.ts';
import { eqClassOf, queueOf, subclassOf, type WorkloadInfo } from '../model/workload-info.ts';
import { POLICIES } from '../policies/index.ts';

const WAITING_REASONS = Object.assign(
  {},
  BUILT_IN_REASONS,
  ...POLICIES.map(({ reasons }) => reasons),
) as WaitingReasons<Verdict>;

const waitingReasonOf = ({ kind }: Verdict): WaitingReason<Verdict> => WAITING_REASONS[kind] as WaitingReason<Verdict>;

/** The reason and message of the `QuotaReserved=False` condition. Given a namespace, it names no Workload of another. */
export function describeVerdict(verdict: Verdict, namespace?: string): { reason: string; message: string } {
  const row = waitingReasonOf(verdict);
  const reason = typeof row.reason === 'string' ? row.reason : row.reason(verdict);
  return { reason, message: row.message(verdict, namespace) };
}

/** Until when and for whom the Workload waits, if the verdict says so. */
export const waitOf = (verdict: Verdict): KnownWait | undefined => waitingReasonOf(verdict).wait?.(verdict);

export const isMisconfigured = (verdict: Verdict): boolean => waitingReasonOf(verdict).isMisconfigured === true;

export const isTooLarge = (verdict: Verdict): boolean => waitingReasonOf(verdict).isTooLarge === true;

export const blocksNobody = (verdict: Verdict): boolean => waitingReasonOf(verdict).blocksNobody === true;

export function wakeEventsOf(verdict: Verdict): readonly WakeEvent[] {
  const { wakesOn } = waitingReasonOf(verdict);
  return typeof wakesOn === 'function' ? wakesOn(verdict) : wakesOn;
}

/** Whether two verdicts would be shown alike. */
function isSameVerdict(old: Verdict | undefined, verdict: Verdict): boolean {
  if (old === verdict) return true;
  if (old?.kind !== verdict.kind) return false;
  const row = waitingReasonOf(verdict);
  return sameJson(row.shown?.(old) ?? old, row.shown?.(verdict) ?? verdict);
}

export function setVerdict(workload: WorkloadInfo, verdict: Verdict, changeLog: ChangeLog): void {
  if (!isSameVerdict(workload.verdict, verdict)) changeLog.noteWorkload(workload);
  workload.verdict = verdict;
  if (workload.subclass && workload.subclass.bar !== verdict) workload.subclass.shownBar = undefined;
  queueOf(workload).pending.unexplained.delete(workload);
}

/** Whether the class lets others pass, and all its members share its verdict. Under StrictFIFO they are behind its first. */
export const isPassedOver = ({ isInadmissible, verdict }: EquivalenceClass, { isStrict }: ClusterQueueState): boolean =>
  isInadmissible && verdict !== undefined && (!isStrict || blocksNobody(verdict));

/** Gives the verdict to the Workload's class, and sets that aside until one of the conditions passes. */
export function markInadmissible(
  workload: WorkloadInfo,
  verdict: Verdict,
  conditions: readonly RetryCondition[],
  changeLog: ChangeLog,
): void {
  const [eqClass, queue] = [eqClassOf(workload), queueOf(workload)];
  const isNew = !isSameVerdict(eqClass.verdict, verdict);
  setVerdict(workload, verdict, changeLog);
  eqClass.verdict = verdict;
  queue.pending.markInadmissible(eqClass, conditions);
  if (isNew && isPassedOver(eqClass, queue))
    for (const member of eqClass.members) setVerdict(member, verdict, changeLog);
}

/** Gives a verdict to each Workload of the queue that was not tried itself. */
export function explainUntried(queue: ClusterQueueState, changeLog: ChangeLog): void {
  const { pending, name } = queue;
  for (const subclass of pending.rebarred) {
    pending.rebarred.delete(subclass);
    const { bar, shownBar, members } = subclass;
    if (bar && isSameVerdict(shownBar, bar)) continue;
    for (const member of members.items) {
      if (bar) setVerdict(member, bar, changeLog);
      else if (member.verdict && wakeEventsOf(member.verdict).includes('group')) pending.unexplained.add(member);
    }
    subclass.shownBar = bar;
  }
  if (pending.unexplained.size === 0) return;
  const ofHead = pending.find((condition) => condition.failedAt < 0 && condition.charges.length === 0)?.first.verdict;
  const behind: Verdict = ofHead?.kind === 'waitingForPodsReady' ? ofHead : { kind: 'behindHead', clusterQueue: name };
  for (const workload of pending.unexplained) {
    const { eqClass, bar } = subclassOf(workload);
    if (eqClass && !eqClass.isInadmissible) eqClass.verdict = eqClass.conditions = undefined;
    const ofClass = eqClass && isPassedOver(eqClass, queue) ? eqClass.verdict : undefined;
    setVerdict(workload, bar ?? ofClass ?? behind, changeLog);
  }
}
