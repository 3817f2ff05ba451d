// Reads the table of waiting reasons, with the policies' rows added, and gives waiting Workloads their verdicts.
import { sameJson } from '../../base/json.ts';
import type { ChangeLog } from '../cache/change-log.ts';
import type { ClusterQueueState } from '../model/cluster-queue.ts';
import type { Blockers } from '../model/pending-queue.ts';
import {
  BUILT_IN_REASONS,
  type KnownWait,
  type Verdict,
  type WaitingReason,
  type WaitingReasons,
  type WakeEvent,
} from '../model/waiting-reasons.ts';
import { eqClassOf, queueOf, type WorkloadInfo } from '../model/workload-info.ts';
import { POLICIES } from '../policies/index.ts';

const WAITING_REASONS = Object.assign(
  {},
  BUILT_IN_REASONS,
  ...POLICIES.map(({ reasons }) => reasons),
) as WaitingReasons<Verdict>;

export const waitingReasonOf = ({ kind }: Verdict): WaitingReason<Verdict> =>
  WAITING_REASONS[kind] as WaitingReason<Verdict>;

/** The reason and message of the `QuotaReserved=False` condition. Given a namespace, it names no Workload of another. */
export function describeVerdict(verdict: Verdict, namespace?: string): { reason: string; message: string } {
  const row = waitingReasonOf(verdict);
  const reason = typeof row.reason === 'string' ? row.reason : row.reason(verdict);
  return { reason, message: row.message(verdict, namespace) };
}

/** Until when and for whom the Workload waits, if the verdict says so. */
export const waitOf = (verdict: Verdict): KnownWait | undefined => waitingReasonOf(verdict).wait?.(verdict);

function wakeEventsOf(verdict: Verdict): readonly WakeEvent[] {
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
  queueOf(workload).pending.unexplained.delete(workload);
}

/** Gives the verdict to the Workload's whole class, and sets that aside until a blocker lifts. */
export function markInadmissible(
  workload: WorkloadInfo,
  verdict: Verdict,
  blockers: Blockers,
  changeLog: ChangeLog,
): void {
  const eqClass = eqClassOf(workload);
  setVerdict(workload, verdict, changeLog);
  if (!isSameVerdict(eqClass.verdict, verdict))
    for (const member of eqClass.members.items) setVerdict(member, verdict, changeLog);
  eqClass.verdict = verdict;
  eqClass.wakesOn = wakeEventsOf(verdict);
  queueOf(workload).pending.markInadmissible(eqClass, blockers);
}

/** Gives a verdict to each Workload of the queue that was not tried itself. */
export function explainUntried({ pending, name }: ClusterQueueState, changeLog: ChangeLog): void {
  if (pending.unexplained.size === 0) return;
  const ofHead = pending.head?.verdict;
  const behind: Verdict = ofHead?.kind === 'waitingForPodsReady' ? ofHead : { kind: 'behindHead', clusterQueue: name };
  for (const workload of pending.unexplained) {
    const eqClass = eqClassOf(workload);
    if (!pending.inadmissible.has(eqClass)) eqClass.verdict = undefined;
    setVerdict(workload, eqClass.verdict ?? behind, changeLog);
  }
}
