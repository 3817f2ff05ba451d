import type { Assignment } from '../../admission/flavors/assign.ts';
import type { EquivalenceClass } from '../../model/pending-queue.ts';
import { byPriorityAndAge } from '../../model/order.ts';
import { isBlockedAgain, type Blocker, type LiftTest } from '../../admission/blockers.ts';
import { actualUsage, fitsAll } from '../../quota/usage.ts';
import { goesFirst, type Head } from '../../cycle/book.ts';
import type { WorkloadInfo } from '../../model/workload-info.ts';
import { nominateExhaustively, type AdmissionAttempt } from '../../admission/nominate.ts';
import type { ClusterQueueState } from '../../model/cluster-queue.ts';
import { earliestStart, isTemporary, reserveStart, type ReservedStart } from './reserved-start.ts';
import { timeLeftOf } from '../../model/time-limit.ts';

/** A head that would delay a reserved start, and when it would have to end so as not to. */
export interface Delay {
  readonly deadline: number;
}

/** The reserved starts of some queues for one cycle. Each is worked out only once a Workload could pass it. */
export class Backfill {
  readonly #queues: readonly ClusterQueueState[];
  readonly #attemptFor: (workload: WorkloadInfo, queue: ClusterQueueState) => AdmissionAttempt;
  readonly #starts = new Map<ClusterQueueState, ReservedStart | undefined>();
  /** The starts that each vetted head would still be running at. */
  readonly #outlasted = new Map<WorkloadInfo, ReservedStart[]>();

  constructor(
    queues: readonly ClusterQueueState[],
    attemptFor: (workload: WorkloadInfo, queue: ClusterQueueState) => AdmissionAttempt,
  ) {
    this.#queues = queues;
    this.#attemptFor = attemptFor;
  }

  /** The head as it may compete: as it is, or on other flavors or nodes. */
  vet(head: Head): Head | Delay {
    const { attempt, nomination } = head;
    if (nomination.verdict) return head;
    const end = attempt.now + timeLeftOf(attempt.workload);
    const outlasted = this.#binding(head).filter(({ time }) => end > time || end === Infinity);
    this.#outlasted.set(attempt.workload, outlasted);
    const delayed = outlasted.filter((start) => !start.leavesRoomFor(attempt.queue, nomination.assignment));
    if (delayed.length === 0) return head;
    return elsewhere(head, outlasted) ?? { deadline: Math.min(...delayed.map(({ time }) => time)) };
  }

  /** Heads are vetted one by one, so each that wins must still leave room beside those that won before it. */
  book({ workload, queue }: AdmissionAttempt, assignment: Assignment): boolean {
    const outlasted = this.#outlasted.get(workload) ?? [];
    if (!outlasted.every((start) => start.leavesRoomFor(queue, assignment))) return false;
    for (const start of outlasted) start.book(queue, assignment);
    return true;
  }

  /**
   * Tells which batches would only be kept back again if they woke. In a long line there are many, in every cycle.
   * It can tell only while the first in line sleeps on, since whose start is reserved is then known before any is judged.
   */
  stillKept(
    queue: ClusterQueueState,
    isLifted: LiftTest,
    now: number,
  ): ((eqClass: EquivalenceClass) => boolean) | undefined {
    const { pending, node } = queue;
    const first = pending.firstInadmissible(
      (eqClass) => isTemporary(eqClass.verdict) || !isBlockedAgain(eqClass, isLifted),
    );
    if (!first || !isBlockedAgain(first, isLifted)) return undefined;
    if (pending.head && pending.compare(pending.head, first.first) < 0) return undefined;
    let start: ReservedStart | undefined | null = null;
    return ({ request, shortest }) => {
      if (!request) return false;
      if (!request.every(isLifted)) return true;
      if (start === null) {
        start = earliestStart(this.#attemptFor(first.first, queue), first);
        if (start) this.#starts.set(queue, start);
      }
      if (!start || now + shortest <= start.time) return false;
      return fitsAll(actualUsage, node, request) && !start.leavesRoomFor(queue, { request });
    };
  }

  /** A start binds those behind it in its own queue, and those borrowers of other queues that it would beat. */
  #binding(head: Head): ReservedStart[] {
    const { workload, queue } = head.attempt;
    const borrows = head.nomination.assignment.level > 0;
    return this.#queues.flatMap((other) => {
      const start = other === queue || (borrows && other.peers === queue.peers) ? this.#startIn(other) : undefined;
      if (!start) return [];
      if (other === queue) return queue.pending.compare(start.head.attempt.workload, workload) < 0 ? start : [];
      // One that is itself held back only by another's start binds no stranger, or two could wait for each other.
      return start.time > -Infinity && goesFirst(start.head, head) ? start : [];
    });
  }

  #startIn(queue: ClusterQueueState): ReservedStart | undefined {
    if (!this.#starts.has(queue)) this.#starts.set(queue, reserveStart(queue, this.#attemptFor));
    return this.#starts.get(queue);
  }
}

function hasChoice({ attempt: { queue, workload }, nomination }: Head): boolean {
  return (
    nomination.assignment.topology !== undefined ||
    queue.groups.some(({ flavors }) => flavors.length > 1) ||
    workload.shape.podSetInfos.some(({ podSet }) => podSet.minCount !== undefined)
  );
}

/** What a head asks for, if that is the same whatever is in use. */
export function fixedRequestOf(head: Head): Blocker[] | undefined {
  const { priority, replaces } = head.attempt.workload.facts;
  if (replaces || hasChoice(head)) return undefined;
  return head.nomination.assignment.request
    .filter(({ amount }) => amount > 0n)
    .map(({ flavorResource, amount }) => ({ flavorResource, amount, priority }));
}

function elsewhere(head: Head, starts: readonly ReservedStart[]): Head | undefined {
  const { attempt } = head;
  if (!hasChoice(head)) return undefined;
  const narrowed = starts.reduce((wider, start) => start.narrow(wider), attempt);
  const { assignment, verdict, victims } = nominateExhaustively(narrowed);
  if (!assignment || verdict || victims.length > 0) return undefined;
  return { attempt, nomination: { assignment, victims, next: [] } };
}

/** The oldest Workload of the entry's batch that would end by the deadline. */
export function shortEnough({ eqClass }: WorkloadInfo, { deadline }: Delay, now: number): WorkloadInfo | undefined {
  const endsInTime = (timeLeft: number): boolean => timeLeft < Infinity && now + timeLeft <= deadline;
  if (!eqClass || !endsInTime(eqClass.shortest)) return undefined;
  let oldest: WorkloadInfo | undefined;
  eqClass.shortest = Infinity;
  for (const member of eqClass.members.items) {
    const timeLeft = timeLeftOf(member);
    eqClass.shortest = Math.min(eqClass.shortest, timeLeft);
    if (endsInTime(timeLeft) && (!oldest || byPriorityAndAge(member, oldest) < 0)) oldest = member;
  }
  return oldest;
}
