import type { ScanStarts } from '../admission/flavors/assign.ts';
import { Backfill, fixedRequestOf, shortEnough } from '../policies/backfill/index.ts';
import type { OverBudget } from '../policies/budgets/commitments.ts';
import { namingProtected, nextExposure } from '../policies/min-runtime/index.ts';
import { isTemporary } from '../policies/backfill/reserved-start.ts';
import type { Victim } from '../admission/preemption/trial.ts';
import type { EquivalenceClass } from '../model/pending-queue.ts';
import { blockersOf, isBlockedAgain, liftedIn, type Blockers, type LiftTest } from '../admission/blockers.ts';
import { attemptFor, type Workbench } from '../cache/cache.ts';
import { bookHeads, type Head } from './book.ts';
import type { WorkloadInfo } from '../model/workload-info.ts';
import { nominateExhaustively, type AdmissionAttempt } from '../admission/nominate.ts';
import { tellOfPods } from './held-for-pods.ts';
import type { ClusterQueueState } from '../model/cluster-queue.ts';
import type { Decision } from '../model/standing.ts';
import { isSameVerdict, type Verdict } from '../model/waiting-reasons.ts';

const KEPT: Verdict = { kind: 'keptForReservedStart' };

const countsOf = ({ assignment }: Head['nomination']): number[] => assignment.podSets.map(({ count }) => count);

/** Runs cycles on queues that compete with each other, and commits their outcomes, until one changes nothing. */
export class TreeScheduler {
  readonly #queues: readonly ClusterQueueState[];
  readonly #bench: Workbench;
  /** Where the heads that lost the last cycle resume their flavor scans. */
  #starts = new Map<WorkloadInfo, ScanStarts>();
  /** The resumptions since the last decision. When they repeat, there is nothing left to try. */
  readonly #resumed = new Set<string>();

  constructor(queues: readonly ClusterQueueState[], bench: Workbench) {
    this.#queues = queues;
    this.#bench = bench;
  }

  /** Returns nothing once the queues have come to rest. */
  cycle(now: number): Decision[] | undefined {
    const { options, index, workloadCache } = this.#bench;
    const backfill = this.#backfill(now);
    const fitting = this.#queues
      .map((queue) => this.#headOf(queue, backfill, now))
      .filter((head) => head !== undefined);
    const heads = backfill ? fitting.flatMap((head) => this.#vetted(head, backfill) ?? []) : fitting;
    if (heads.length === 0) return this.#rest();
    const decisions: Decision[] = [];
    const resumedBefore = this.#resumed.size;
    this.#starts = new Map();

    for (const [{ attempt, nomination }, outcome] of bookHeads(heads, options, index.unready, backfill)) {
      const { workload, queue } = attempt;
      queue.contention.wasSkipped = outcome.kind === 'wait' && nomination.victims.length > 0;
      if (outcome.retry) queue.contention.retries[outcome.retry]++;
      // Heads are judged alone, so one that came earlier in this cycle may have taken the budget. It is then judged again.
      if (outcome.kind !== 'wait' && attempt.overBudget?.(countsOf(nomination), nomination.victims)) {
        this.#bench.changeLog.dirty.add(queue);
      } else if (outcome.kind === 'reserve') {
        workloadCache.reserve(workload, queue, outcome.assignment, now);
        decisions.push({ kind: 'reserve', workload: workload.facts.key, admission: workload.unstoredAdmission! });
      } else if (outcome.kind === 'preempt') {
        decisions.push(...this.#preempt(attempt, outcome.victims));
        this.#bench.policies.commitments.claim(attempt, countsOf(nomination));
      } else {
        this.#tell(workload, outcome.verdict);
        if (outcome.verdict.kind !== 'quotaBooked' || nomination.next.length === 0) continue;
        this.#starts.set(workload, nomination.next);
        this.#resumed.add(`${workload.facts.key} ${nomination.next.join()}`);
      }
    }
    if (decisions.length > 0) this.#resumed.clear();
    else if (this.#resumed.size === resumedBefore) return this.#rest();
    return decisions;
  }

  #headOf(queue: ClusterQueueState, backfill: Backfill | undefined, now: number): Head | undefined {
    queue.contention.wasSkipped = false;
    if (!queue.isActive) return undefined;
    const isLifted = liftedIn(queue);
    const { pending, rules } = queue;
    pending.reattach();
    if (pending.inadmissible.size > 0) {
      const isKept = rules.backfillBy ? backfill?.stillKept(queue, isLifted, now) : undefined;
      pending.wake(isLifted, rules.budgets.length > 0 ? this.#orOverBudget(queue, now, isKept) : isKept);
    }
    const head = this.#firstAwake(queue, isLifted, now);
    if (head && rules.backfillBy && queue.peers.length > 1) this.#lookBehind(queue, now);
    return head;
  }

  #orOverBudget(
    queue: ClusterQueueState,
    now: number,
    isKept: ((eqClass: EquivalenceClass) => boolean) | undefined,
  ): (eqClass: EquivalenceClass) => boolean {
    const { policies } = this.#bench;
    const fitsAt = policies.commitments.stillOver(queue, now);
    return (eqClass) => {
      if (eqClass.verdict?.kind !== 'overBudget') return isKept?.(eqClass) ?? false;
      const time = fitsAt(eqClass.first, eqClass.verdict);
      if (time !== undefined) policies.remind(queue, time);
      return time !== undefined;
    };
  }

  /** A reserved start binds other queues, so it must be known while those ahead of it in its own are still being admitted. */
  #lookBehind(queue: ClusterQueueState, now: number): void {
    const { eqClasses, inadmissible } = queue.pending;
    for (const eqClass of eqClasses.values())
      if (!eqClass.isNominated && !inadmissible.has(eqClass)) this.#nominate(eqClass.first, queue, now);
  }

  /** The first Workload that can compete. Those before it are parked now, so that they cost their queue no turn. */
  #firstAwake(queue: ClusterQueueState, isLifted: LiftTest, now: number): Head | undefined {
    for (let workload = queue.pending.head; workload; workload = queue.pending.head) {
      const eqClass = workload.eqClass!;
      if (eqClass.verdict?.kind !== 'awaitingMinRuntime' && isBlockedAgain(eqClass, isLifted)) {
        this.#markInadmissible(workload, eqClass.verdict!, eqClass.blockers);
        continue;
      }
      const head = this.#nominate(workload, queue, now);
      if (head || (queue.isStrict && !queue.pending.inadmissible.has(eqClass))) return head;
    }
    return undefined;
  }

  /** Returns the Workload as a head if it can compete. If not, it is parked, unless it holds up its queue. */
  #nominate(workload: WorkloadInfo, queue: ClusterQueueState, now: number): Head | undefined {
    const { options, changeLog, policies } = this.#bench;
    const eqClass = workload.eqClass!;
    const attempt = attemptFor(workload, queue, this.#bench, now);
    changeLog.attempts++;
    eqClass.isNominated = true;
    const nomination = namingProtected(
      attempt,
      nominateExhaustively(attempt, this.#starts.get(workload)),
      nominateExhaustively,
    );
    const { assignment, verdict } = nomination;
    if (verdict?.kind === 'awaitingMinRuntime') policies.remind(queue, nextExposure(queue, now));
    if (verdict && policies.commitments.dropClaim(workload)) changeLog.dirty.add(queue);
    if (verdict?.kind === 'overBudget') return this.#awaitBudget(workload, verdict);
    if (assignment && (queue.isStrict || !verdict)) return { attempt, nomination: { ...nomination, assignment } };
    if (queue.isStrict) return this.#halt(workload, verdict!);
    // Quota comes and goes all the time, and each new verdict is a write to every member of the batch.
    const staysKept =
      eqClass.verdict === KEPT && queue.rules.backfillBy && verdict!.kind === 'doesNotFit' && isTemporary(verdict);
    this.#markInadmissible(workload, staysKept ? KEPT : verdict!, blockersOf(workload, queue, options));
    return undefined;
  }

  #backfill(now: number): Backfill | undefined {
    const queues = this.#queues.filter(({ rules, isActive }) => rules.backfillBy && isActive);
    if (queues.length === 0) return undefined;
    return new Backfill(queues, (workload, queue) => attemptFor(workload, queue, this.#bench, now));
  }

  /** The first Workload, from this one on, that can compete and would delay no reserved start. */
  #vetted(first: Head, backfill: Backfill): Head | undefined {
    const { queue, now } = first.attempt;
    const isLifted = liftedIn(queue);
    for (let head: Head | undefined = first; head; head = this.#firstAwake(queue, isLifted, now)) {
      const result = backfill.vet(head);
      if ('attempt' in result) return result;
      const { workload } = head.attempt;
      if (queue.isStrict) return this.#halt(workload, KEPT);
      this.#markInadmissible(workload, KEPT, undefined);
      workload.eqClass!.request = fixedRequestOf(head);
      const shorter = shortEnough(workload, result, now);
      if (shorter) queue.pending.detach(shorter);
    }
    return undefined;
  }

  /** Under StrictFIFO, a head that cannot compete leaves its queue without one. */
  #halt(workload: WorkloadInfo, verdict: Verdict): undefined {
    this.#tell(workload, verdict);
  }

  /** It holds nobody up, even under StrictFIFO. Near the end of the period it may spend less in it, and then fits. */
  #awaitBudget(workload: WorkloadInfo, verdict: OverBudget): undefined {
    this.#bench.policies.remind(workload.queue!, verdict.until - verdict.affordable);
    this.#markInadmissible(workload, verdict, undefined);
  }

  #markInadmissible(workload: WorkloadInfo, verdict: Verdict, blockers: Blockers): void {
    const eqClass = workload.eqClass!;
    this.#tell(workload, verdict);
    if (!isSameVerdict(eqClass.verdict, verdict))
      for (const member of eqClass.members.items) this.#tell(member, verdict);
    eqClass.verdict = verdict;
    workload.queue!.pending.markInadmissible(eqClass, blockers);
  }

  #preempt({ workload, queue }: AdmissionAttempt, victims: readonly Victim[]): Decision[] {
    if (!queue.isStrict) queue.pending.favor(workload);
    this.#tell(workload, { kind: 'awaitingVictims' });
    for (const { workload: holder } of victims) (workload.displaced ??= new Set<string>()).add(holder.facts.key);
    const preemptor = { key: workload.facts.key, uid: workload.facts.uid, clusterQueue: queue.name };
    return victims
      .filter(({ workload: holder }) => !holder.isEvicted)
      .map(({ workload: holder, reason }) => {
        holder.preemption = { reason, preemptor };
        queue.preemptions.note(workload, holder);
        this.#bench.changeLog.noteWorkload(holder);
        return { kind: 'preempt', workload: holder.facts.key, reason, preemptor };
      });
  }

  /** Gives a reason to every Workload that was not judged itself. */
  #rest(): undefined {
    for (const { pending, name, isActive } of this.#queues) {
      if (!isActive || pending.unexplained.size === 0) continue;
      const ofHead = pending.head?.verdict;
      const behind: Verdict =
        ofHead?.kind === 'waitingForPodsReady' ? ofHead : { kind: 'behindHead', clusterQueue: name };
      for (const workload of pending.unexplained) {
        const eqClass = workload.eqClass!;
        if (!pending.inadmissible.has(eqClass)) eqClass.verdict = undefined;
        this.#tell(workload, eqClass.verdict ?? behind);
      }
    }
    for (const queue of this.#queues) if (queue === queue.peers[0]) tellOfPods(queue.peers, this.#bench.changeLog);
    return undefined;
  }

  #tell(workload: WorkloadInfo, verdict: Verdict): void {
    if (!isSameVerdict(workload.verdict, verdict)) this.#bench.changeLog.noteWorkload(workload);
    workload.verdict = verdict;
    workload.localQueue.queue!.pending.unexplained.delete(workload);
  }
}
