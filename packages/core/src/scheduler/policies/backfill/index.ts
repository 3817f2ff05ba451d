// QueuePolicy `backfill`: the first Workload that does not fit gets a reserved start, and others may pass it only if they
// do not delay that.
import { timestamp } from '@sluice/api';
import { unlessEmpty } from '../../../base/json.ts';
import { couldGet } from '../../admission/preemption/bounds.ts';
import { nominateExhaustively } from '../../admission/search.ts';
import type { AdmissionAttempt, Assignment, Head } from '../../model/attempt.ts';
import type { ClusterQueueState } from '../../model/cluster-queue.ts';
import type { EquivalenceClass } from '../../model/equivalence-class.ts';
import { isEasedByRelease } from '../../model/fit-failure.ts';
import type { SchedulerOptions } from '../../model/options.ts';
import { byPlace } from '../../model/order.ts';
import { nearestSetting, type CycleHooks, type HeldBack, type Policy } from '../../model/policy.ts';
import type { RetryCondition } from '../../model/retry-condition.ts';
import { timeLeftOf } from '../../model/time-limit.ts';
import { untilReleased, type Verdict, type VerdictOf } from '../../model/waiting-reasons.ts';
import type { WorkloadInfo } from '../../model/workload-info.ts';
import { lender, plannedUsage } from '../../quota/usage.ts';
import { firstWaiting, StartFinder, type ReservedStart } from './reserved-start.ts';

declare module '../../model/policy.ts' {
  interface QueueSettings {
    /** The QueuePolicy that has switched backfill on. */
    readonly backfillBy?: string;
  }
}

declare module '../../model/waiting-reasons.ts' {
  interface VerdictData {
    keptForReservedStart: unknown;
  }
}

export interface KeptForReservedStart extends VerdictOf<'keptForReservedStart'> {}

type ConditionTest = (condition: RetryCondition) => boolean;

const KEPT: Verdict = { kind: 'keptForReservedStart' };

export const backfill: Policy<KeptForReservedStart> = {
  reasons: {
    keptForReservedStart: untilReleased(
      'WaitingForQuota',
      () => 'The quota that it needs is in use, or kept for the reserved start of an earlier Workload',
    ),
  },

  create(host) {
    const finder = new StartFinder();
    const startIn = (queue: ClusterQueueState, now: number): ReservedStart | undefined =>
      finder.startIn(queue, (workload) => host.attemptFor(workload, queue, now));
    return {
      settingsFrom(policies) {
        const nearest = nearestSetting(policies, ({ backfill }) => backfill);
        return nearest?.value ? { backfillBy: nearest.policy.metadata.name, ignoresStrictFifo: true } : {};
      },

      startCycle(all, now, goesFirst) {
        const queues = all.filter(({ settings, isActive }) => settings.backfillBy && isActive);
        return queues.length > 0
          ? new BackfillCycle(queues, (queue) => startIn(queue, now), host.options, now, goesFirst)
          : undefined;
      },

      /** Quota comes and goes all the time, and each new verdict is a write to every member of the class. */
      onRejected({ workload, queue }, verdict) {
        const wasKept = workload.eqClass?.verdict === KEPT && queue.settings.backfillBy;
        return wasKept && verdict.kind === 'doesNotFit' && isEasedByRelease(verdict.fitFailure) ? KEPT : undefined;
      },

      report({ metadata }, report, now) {
        const queues = [...host.queues.values()].filter(({ settings }) => settings.backfillBy === metadata.name);
        const starts = queues.flatMap((queue) => {
          const { head, time = 0 } = startIn(queue, now) ?? {};
          const when = Number.isFinite(time) ? timestamp(time) : undefined;
          return head ? { clusterQueue: queue.name, workload: head.attempt.workload.facts.key, time: when } : [];
        });
        return { ...report, status: { ...report.status, reservedStarts: unlessEmpty(starts) } };
      },
    };
  },
};

/** The reserved starts of some queues for one cycle. Each is worked out only once a Workload could pass it. */
export class BackfillCycle implements CycleHooks {
  readonly #queues: readonly ClusterQueueState[];
  readonly #findStart: (queue: ClusterQueueState) => ReservedStart | undefined;
  readonly #options: SchedulerOptions;
  readonly #now: number;
  readonly #goesFirst: (a: Head, b: Head) => boolean;
  readonly #starts = new Map<
    ClusterQueueState,
    { first: EquivalenceClass | undefined; start: ReservedStart | undefined }
  >();
  /** Classes that wait first in their queues, and have no start. */
  readonly #neverFit = new Set<EquivalenceClass>();
  /** For each reviewed head, the starts at which it would still be running. */
  readonly #outlasted = new Map<WorkloadInfo, ReservedStart[]>();

  constructor(
    queues: readonly ClusterQueueState[],
    findStart: (queue: ClusterQueueState) => ReservedStart | undefined,
    options: SchedulerOptions,
    now: number,
    goesFirst: (a: Head, b: Head) => boolean,
  ) {
    this.#queues = queues;
    this.#findStart = findStart;
    this.#options = options;
    this.#now = now;
    this.#goesFirst = goesFirst;
  }

  /** A reserved start binds other queues, so it must be known while those ahead of it in its own are still being admitted. */
  triesAll({ settings, peers }: ClusterQueueState): boolean {
    return settings.backfillBy !== undefined && peers.length > 1;
  }

  /** A borrower is checked against the start of every queue of its tree. */
  prepareReview({ attempt: { queue }, nomination }: Head): boolean {
    if (nomination.assignment.level === 0) return false;
    const next = this.#queues.find((other) => other.peers === queue.peers && !this.#starts.has(other));
    if (next) this.#startIn(next);
    return next !== undefined;
  }

  /** A head that would delay a reserved start is moved to other flavors or nodes, or else held back. */
  reviewHead(head: Head): Head | HeldBack {
    const { attempt, nomination } = head;
    const end = attempt.now + timeLeftOf(attempt.workload);
    const outlasted = this.#binding(head).filter(({ time }) => end > time || end === Infinity);
    this.#outlasted.set(attempt.workload, outlasted);
    const delayed = outlasted.filter((start) => !start.leavesRoomFor(attempt.queue, nomination.assignment));
    if (delayed.length === 0) return head;
    const deadline = Math.min(...delayed.map(({ time }) => time));
    return (
      elsewhere(head, outlasted) ?? {
        verdict: KEPT,
        isFixed: !attempt.workload.facts.replaces && !hasChoice(head),
        tryInstead: shortEnough(attempt.workload, deadline, attempt.now),
      }
    );
  }

  /** Heads are reviewed one by one, so each that wins must still leave room beside those that won before it. */
  book({ workload, queue }: AdmissionAttempt, assignment: Assignment): boolean {
    const outlasted = this.#outlasted.get(workload) ?? [];
    if (!outlasted.every((start) => start.leavesRoomFor(queue, assignment))) return false;
    for (const start of outlasted) start.book(queue, assignment);
    return true;
  }

  /** A long queue has many that would only be held back again, in every cycle. */
  holdsBack(queue: ClusterQueueState): ConditionTest | undefined {
    const [byOwn, byPeers] = [this.#heldByOwnStart(queue), this.#heldByPeers(queue)];
    return byOwn && byPeers ? (condition) => byOwn(condition) || byPeers(condition) : (byOwn ?? byPeers);
  }

  /** Where victims, a choice of flavors or fair shares decide whether a head borrows and goes first, each is reviewed. */
  #heldByPeers(queue: ClusterQueueState): ConditionTest | undefined {
    const isPlain = !queue.mayPreempt && !this.#options.fairSharing && !hasSeveralFlavors(queue);
    // Until every queue has found its head, it is open whose starts are reserved.
    if (!isPlain || this.#outlasted.size === 0 || queue.peers.length === 1) return undefined;
    const starts = [...this.#starts].flatMap(([other, { first, start }]) => {
      const isCurrent = other !== queue && other.peers === queue.peers && first === firstWaiting(other);
      return isCurrent && start && start.time > -Infinity ? start : [];
    });
    return (condition) => {
      const { charges: request, heldBack = 0 } = condition;
      const heights = request.map(
        (each) => lender(plannedUsage, queue.node.cell(each.flavorResource), each.amount).height,
      );
      const level = Math.max(0, ...heights);
      const holds = (start: ReservedStart): boolean =>
        this.#now + heldBack > start.time &&
        beats(start.head, level, condition) &&
        !start.leavesRoomFor(queue, { request });
      return level > 0 && starts.some(holds);
    };
  }

  #heldByOwnStart(queue: ClusterQueueState): ConditionTest | undefined {
    const first = queue.settings.backfillBy ? firstWaiting(queue) : undefined;
    if (!first || this.#neverFit.has(first) || this.#awaitsReview(first, queue)) return undefined;
    const wasKnown = this.#starts.get(queue)?.first === first;
    const start = this.#startIn(queue);
    if (start?.head.attempt.workload !== first.first) {
      // Whose start is reserved then depends on classes that may yet be tried, so it is too early to remember it.
      if (!wasKnown) this.#starts.delete(queue);
      this.#neverFit.add(first);
      return undefined;
    }
    return ({ charges: request, heldBack = 0 }) =>
      this.#now + heldBack > start.time && !start.leavesRoomFor(queue, { request });
  }

  /** Whether a class that was held back may yet start in this cycle. Until then it is open whose start is reserved. */
  #awaitsReview({ first, conditions = [] }: EquivalenceClass, queue: ClusterQueueState): boolean {
    const mayFit = ({ heldBack, charges, priority }: RetryCondition): boolean =>
      heldBack !== undefined && charges.every((charge) => couldGet(queue, this.#options, priority, charge));
    return !this.#outlasted.has(first) && conditions.some(mayFit);
  }

  /** A start binds those behind it in its own queue, and those borrowers of other queues that it would beat. */
  #binding(head: Head): ReservedStart[] {
    const { workload, queue } = head.attempt;
    const borrows = head.nomination.assignment.level > 0;
    return this.#queues.flatMap((other) => {
      const start = other === queue || (borrows && other.peers === queue.peers) ? this.#startIn(other) : undefined;
      if (!start) return [];
      if (other === queue) return queue.pending.compare(start.head.attempt.workload, workload) < 0 ? start : [];
      // One that is itself held back only by another's start binds no other queue, or two could wait for each other.
      return start.time > -Infinity && this.#goesFirst(start.head, head) ? start : [];
    });
  }

  /** It is worked out again if another Workload has been found to wait first. */
  #startIn(queue: ClusterQueueState): ReservedStart | undefined {
    const first = firstWaiting(queue);
    let known = this.#starts.get(queue);
    if (!known || known.first !== first) this.#starts.set(queue, (known = { first, start: this.#findStart(queue) }));
    return known.start;
  }
}

/** Whether the head goes before all that borrow at this level or above, and have no more priority and no more age. */
function beats({ attempt, nomination }: Head, level: number, { priority, queueTime }: RetryCondition): boolean {
  const { facts } = attempt.workload;
  return (nomination.assignment.level - level || priority - facts.priority || facts.queueTime - queueTime) < 0;
}

const hasSeveralFlavors = ({ groups }: ClusterQueueState): boolean => groups.some(({ flavors }) => flavors.length > 1);

function hasChoice({ attempt: { queue, workload }, nomination }: Head): boolean {
  return (
    nomination.assignment.topology !== undefined ||
    hasSeveralFlavors(queue) ||
    workload.shape.podSetInfos.some(({ podSet }) => podSet.minCount !== undefined)
  );
}

/** The head on flavors, nodes or a size that the starts leave free. */
function elsewhere(head: Head, starts: readonly ReservedStart[]): Head | undefined {
  const { attempt } = head;
  if (!hasChoice(head)) return undefined;
  const narrowed = starts.reduce((wider, start) => start.narrow(wider), attempt);
  const { assignment, verdict } = nominateExhaustively({ ...narrowed, withoutPreemption: true });
  return assignment && !verdict ? { attempt, nomination: { assignment, victims: [], next: [] } } : undefined;
}

/** The first Workload of the same class that would end by the deadline. */
function shortEnough({ eqClass }: WorkloadInfo, deadline: number, now: number): WorkloadInfo | undefined {
  const endsInTime = (timeLeft: number): boolean => timeLeft < Infinity && now + timeLeft <= deadline;
  if (!eqClass || !endsInTime(eqClass.shortest)) return undefined;
  let first: WorkloadInfo | undefined;
  eqClass.shortest = Infinity;
  for (const subclass of eqClass.subclasses.items) {
    if (endsInTime(subclass.shortest)) {
      subclass.shortest = Infinity;
      for (const member of subclass.members.items) {
        const timeLeft = timeLeftOf(member);
        subclass.shortest = Math.min(subclass.shortest, timeLeft);
        if (endsInTime(timeLeft) && (!first || byPlace(member, first) < 0)) first = member;
      }
    }
    eqClass.shortest = Math.min(eqClass.shortest, subclass.shortest);
  }
  return first;
}
