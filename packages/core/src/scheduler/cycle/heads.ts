// The first step of a cycle: the head of each ClusterQueue, which is its first Workload that can compete for quota.
import { defined } from '@sluice/api';
import { blockersOf, liftedIn } from '../admission/blockers.ts';
import { explainedVerdict, nominateExhaustively } from '../admission/nominate.ts';
import type { ChangeLog } from '../cache/change-log.ts';
import type { AttemptFor, Head, ScanStarts } from '../model/attempt.ts';
import type { ClusterQueueState } from '../model/cluster-queue.ts';
import type { LiftTest } from '../model/pending-queue.ts';
import type { CycleHooks, HeldBack } from '../model/policy.ts';
import { eqClassOf, type WorkloadInfo } from '../model/workload-info.ts';
import { markInadmissible, setVerdict, waitingReasonOf } from './verdicts.ts';

export class HeadFinder {
  readonly #attemptFor: AttemptFor;
  readonly #hooks: readonly CycleHooks[];
  readonly #resumeAt: ReadonlyMap<WorkloadInfo, ScanStarts>;
  readonly #changeLog: ChangeLog;

  /** `resumeAt` says where the heads that lost the last cycle resume their flavor scans. */
  constructor(
    attemptFor: AttemptFor,
    hooks: readonly CycleHooks[],
    resumeAt: ReadonlyMap<WorkloadInfo, ScanStarts>,
    changeLog: ChangeLog,
  ) {
    this.#attemptFor = attemptFor;
    this.#hooks = hooks;
    this.#resumeAt = resumeAt;
    this.#changeLog = changeLog;
  }

  headsOf(queues: readonly ClusterQueueState[]): Head[] {
    const heads = queues.map((queue) => this.#headOf(queue)).filter((head) => head !== undefined);
    return this.#hooks.length > 0 ? heads.flatMap((head) => this.#reviewed(head) ?? []) : heads;
  }

  #headOf(queue: ClusterQueueState): Head | undefined {
    queue.contention.wasSkipped = false;
    if (!queue.isActive) return undefined;
    const { pending } = queue;
    const isLifted = liftedIn(queue);
    pending.reattach();
    if (pending.inadmissible.size > 0) {
      const tests = this.#hooks.flatMap((hooks) => hooks.keepsInadmissible?.(queue, isLifted) ?? []);
      pending.wake(isLifted, (eqClass) => tests.some((keeps) => keeps(eqClass)));
    }
    const head = this.#firstActive(queue, isLifted);
    if (head && this.#hooks.some((hooks) => hooks.triesAll?.(queue))) {
      for (const eqClass of pending.eqClasses.values())
        if (!eqClass.isTried && !pending.inadmissible.has(eqClass)) this.#try(eqClass.first, queue);
    }
    return head;
  }

  /** The Workloads before the head are marked inadmissible now, so that they cost their queue no turn. */
  #firstActive(queue: ClusterQueueState, isLifted: LiftTest): Head | undefined {
    const { pending } = queue;
    for (let workload = pending.head; workload; workload = pending.head) {
      const eqClass = eqClassOf(workload);
      if (eqClass.verdict && !eqClass.wakesOn.includes('timer') && eqClass.isBlocked(isLifted)) {
        markInadmissible(workload, eqClass.verdict, eqClass.blockers, this.#changeLog);
        continue;
      }
      const head = this.#try(workload, queue);
      if (head || (queue.isStrict && !pending.inadmissible.has(eqClass))) return head;
    }
    return undefined;
  }

  /** Returns the Workload as a head if it can compete. If not, it is marked inadmissible, unless it blocks its queue. */
  #try(workload: WorkloadInfo, queue: ClusterQueueState): Head | undefined {
    const attempt = this.#attemptFor(workload, queue);
    this.#changeLog.attempts++;
    eqClassOf(workload).isTried = true;
    const nomination = nominateExhaustively(attempt, this.#resumeAt.get(workload));
    const { assignment } = nomination;
    let verdict = explainedVerdict(attempt, nomination);
    if (!verdict) return { attempt, nomination: { ...nomination, assignment: defined(assignment, NO_RESULT) } };

    for (const policy of attempt.policies) verdict = policy.onRejected?.(attempt, verdict) ?? verdict;
    if (waitingReasonOf(verdict).blocksNobody) markInadmissible(workload, verdict, undefined, this.#changeLog);
    else if (!queue.isStrict) markInadmissible(workload, verdict, blockersOf(attempt), this.#changeLog);
    // A StrictFIFO head that finds no victims still competes, to keep free quota from the heads after it.
    else if (assignment) return { attempt, nomination: { ...nomination, assignment, verdict } };
    else setVerdict(workload, verdict, this.#changeLog);
    return undefined;
  }

  /** The first Workload of the queue, from this head on, that no policy holds back. */
  #reviewed(first: Head): Head | undefined {
    const { queue } = first.attempt;
    const isLifted = liftedIn(queue);
    for (let head: Head | undefined = first; head; head = this.#firstActive(queue, isLifted)) {
      let result: Head | HeldBack = head;
      for (const hooks of this.#hooks) if ('attempt' in result) result = hooks.reviewHead?.(result) ?? result;
      if ('attempt' in result) return result;
      const { workload } = head.attempt;
      if (queue.isStrict) {
        setVerdict(workload, result.verdict, this.#changeLog);
        break;
      }
      markInadmissible(workload, result.verdict, undefined, this.#changeLog);
      eqClassOf(workload).request = result.request;
      if (result.tryInstead) queue.pending.detach(result.tryInstead);
    }
    return undefined;
  }
}

const NO_RESULT = 'A nomination has neither an assignment nor a verdict';
