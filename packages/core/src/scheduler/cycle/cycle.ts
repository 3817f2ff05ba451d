// One scheduling cycle: find and nominate the heads (`heads.ts`), let them book in order (`book.ts`), and commit.
import type { Admission } from '@sluice/api';
import { admissionOf } from '../admission/flavors/assign.ts';
import { vetoOf } from '../admission/nominate.ts';
import type { ChangeLog } from '../cache/change-log.ts';
import {
  podCountsOf,
  type AdmissionAttempt,
  type AttemptFor,
  type Head,
  type ScanStarts,
  type Victim,
} from '../model/attempt.ts';
import type { ClusterQueueState } from '../model/cluster-queue.ts';
import type { SchedulerOptions } from '../model/options.ts';
import type { PolicyHooks } from '../model/policy.ts';
import type { Decision } from '../model/standing.ts';
import type { HeldQuota, WorkloadInfo } from '../model/workload-info.ts';
import { bookHeads, type BookingResult } from './book.ts';
import { HeadFinder } from './heads.ts';
import { updateHeldForPods } from './held-for-pods.ts';
import { goesFirst } from './order.ts';
import { explainUntried, setVerdict } from './verdicts.ts';

/** What a cycle reads and writes beyond its own queues. */
export interface CycleState {
  readonly options: SchedulerOptions;
  readonly policies: readonly PolicyHooks[];
  readonly changeLog: ChangeLog;
  attemptFor(workload: WorkloadInfo, queue: ClusterQueueState, now: number): AdmissionAttempt;
  /** How many Workloads hold quota while their Pods are not ready. */
  unready(): number;
  reserve(workload: WorkloadInfo, quota: Omit<HeldQuota, 'charges' | 'since'>, admission: Admission, now: number): void;
}

/** Runs cycles on queues that compete with each other, until one changes nothing. */
export class TreeScheduler {
  readonly #queues: readonly ClusterQueueState[];
  readonly #state: CycleState;
  /** Where the heads that lost the last cycle resume their flavor scans. */
  #resumeAt = new Map<WorkloadInfo, ScanStarts>();
  /** The resumed scans since the last decision. When they repeat, there is nothing left to try. */
  readonly #resumed = new Set<string>();

  constructor(queues: readonly ClusterQueueState[], state: CycleState) {
    this.#queues = queues;
    this.#state = state;
  }

  /** Returns nothing once another cycle would change nothing. */
  cycle(now: number): Decision[] | undefined {
    const state = this.#state;
    const hooks = state.policies.flatMap((policy) => policy.startCycle?.(this.#queues, now, goesFirst) ?? []);
    const attemptFor: AttemptFor = (workload, queue) => state.attemptFor(workload, queue, now);
    const heads = new HeadFinder(attemptFor, hooks, this.#resumeAt, state.changeLog).headsOf(this.#queues);
    if (heads.length === 0) return this.#finish();

    const resumedBefore = this.#resumed.size;
    this.#resumeAt = new Map();
    const results = bookHeads(heads, state.options, state.unready(), hooks);
    const decisions = [...results].flatMap(([head, result]) => this.#commit(head, result));
    if (decisions.length > 0) this.#resumed.clear();
    else if (this.#resumed.size === resumedBefore) return this.#finish();
    return decisions;
  }

  #commit(head: Head, result: BookingResult): Decision[] {
    const { attempt, nomination } = head;
    const { workload, queue } = attempt;
    const { changeLog } = this.#state;
    queue.contention.wasSkipped = result.kind === 'wait' && nomination.victims.length > 0;
    if (result.retry) queue.contention.retries[result.retry]++;
    if (result.kind === 'wait') {
      setVerdict(workload, result.verdict, changeLog);
      if (result.verdict.kind === 'quotaBooked' && nomination.next.length > 0) {
        this.#resumeAt.set(workload, nomination.next);
        this.#resumed.add(`${workload.facts.key} ${nomination.next.join()}`);
      }
      return [];
    }
    // Heads are nominated alone, so what an earlier one has just got may change a policy's answer.
    if (vetoOf(attempt, podCountsOf(nomination.assignment), nomination.victims)) {
      changeLog.dirty.add(queue);
      return [];
    }
    if (result.kind === 'preempt') return this.#preempt(head, result.victims);
    const admission = admissionOf(queue.name, result.assignment);
    this.#state.reserve(workload, { queue, podSets: result.assignment.podSets }, admission, attempt.now);
    return [{ kind: 'reserve', workload: workload.facts.key, admission }];
  }

  #preempt(head: Head, victims: readonly Victim[]): Decision[] {
    const { workload, queue, policies } = head.attempt;
    const { changeLog } = this.#state;
    if (!queue.isStrict) queue.pending.favor(workload);
    setVerdict(workload, { kind: 'awaitingVictims' }, changeLog);
    const preemptor = { key: workload.facts.key, uid: workload.facts.uid, clusterQueue: queue.name };
    const decisions: Decision[] = [];
    for (const { workload: victim, reason } of victims) {
      (workload.preempted ??= new Set<string>()).add(victim.facts.key);
      if (victim.isEvicted) continue;
      victim.preemption = { reason, preemptor };
      queue.preemptions.note(workload, victim);
      changeLog.noteWorkload(victim);
      decisions.push({ kind: 'preempt', workload: victim.facts.key, reason, preemptor });
    }
    for (const policy of policies) policy.onPreempting?.(head);
    return decisions;
  }

  #finish(): undefined {
    const { changeLog } = this.#state;
    for (const queue of this.#queues) if (queue.isActive) explainUntried(queue, changeLog);
    for (const queue of this.#queues) if (queue === queue.peers[0]) updateHeldForPods(queue.peers, changeLog);
  }
}
