import { larger } from '../../../base/amounts.ts';
import { getOrCreate } from '../../../base/maps.ts';
import { nominateExhaustively } from '../../admission/search.ts';
import type { AdmissionAttempt, Assignment, AttemptFor, Head } from '../../model/attempt.ts';
import type { ClusterQueueState } from '../../model/cluster-queue.ts';
import type { EquivalenceClass } from '../../model/equivalence-class.ts';
import { ALWAYS, type RetryCondition } from '../../model/retry-condition.ts';
import type { TreeState } from '../../model/tree-state.ts';
import type { WorkloadInfo } from '../../model/workload-info.ts';
import { UsageOverlay, fitsAll, type Usage } from '../../quota/usage.ts';
import { CapacityOverlay } from '../../topology/nodes/overlay.ts';
import type { CapacityView } from '../../topology/nodes/table.ts';
import { stillFits, type PlacementContext } from '../../topology/placement/place.ts';
import { Endings } from './endings.ts';

/** When a waiting Workload fits at the latest, and what it leaves for others then. It is valid until usage changes. */
export class ReservedStart {
  readonly head: Head;
  /** Infinity if it waits for Workloads that have no time limit, and -Infinity if it fits already. */
  readonly time: number;
  readonly #usage: UsageOverlay;
  readonly #nodes: PlacementContext & { readonly view: CapacityOverlay };

  constructor(head: Head, time: number, { usage, nodes }: AdmissionAttempt) {
    this.head = head;
    this.time = time;
    this.#usage = new UsageOverlay(usage);
    this.#nodes = { ...nodes, view: new CapacityOverlay(nodes.view) };
    this.book(head.attempt.queue, head.nomination.assignment);
  }

  /** Whether a Workload that still runs at the reserved time leaves it all that it needs. */
  leavesRoomFor({ node }: ClusterQueueState, { request, topology }: Pick<Assignment, 'request' | 'topology'>): boolean {
    const { attempt, nomination } = this.head;
    const reserved = nomination.assignment.request;
    const keepsReserved = (): boolean => {
      const without = new UsageOverlay(this.#usage).add(node, request).remove(attempt.queue.node, reserved);
      const shared = reserved.filter(({ flavorResource }) =>
        request.some((charge) => charge.flavorResource === flavorResource),
      );
      return fitsAll(without, attempt.queue.node, shared);
    };
    const hasQuota = node === attempt.queue.node ? fitsAll(this.#usage, node, request) : keepsReserved();
    return hasQuota && (!topology || stillFits(topology.taken, this.#nodes));
  }

  book({ node }: ClusterQueueState, { request, topology }: Assignment): void {
    this.#usage.add(node, request);
    if (topology) this.#nodes.view.add(topology.taken);
  }

  /** The attempt, with only that counted as free which is free both now and at the reserved time. */
  narrow(attempt: AdmissionAttempt): AdmissionAttempt {
    const usage: Usage = { used: (cell) => larger(attempt.usage.used(cell), this.#usage.used(cell)) };
    const view = lesserOf(attempt.nodes.view, this.#nodes.view);
    return { ...attempt, usage, nodes: { ...attempt.nodes, view }, placementCache: undefined };
  }
}

function lesserOf(a: CapacityView, b: CapacityView): CapacityView {
  const columns = new Map<string, Float64Array>();
  return {
    entriesAt: (site) => a.entriesAt(site),
    timesPlaced: (placement) => a.timesPlaced(placement),
    conflictingPods: (conflictSpec, namespaces) => [
      ...a.conflictingPods(conflictSpec, namespaces),
      ...b.conflictingPods(conflictSpec, namespaces),
    ],
    column: (resource) =>
      getOrCreate(columns, resource, () => {
        const [least, other] = [a.column(resource).slice(), b.column(resource)];
        for (let row = 0; row < least.length; row++) least[row] = Math.min(least[row]!, other[row]!);
        return least;
      }),
  };
}

/** The first inadmissible class, or the first behind `after`, that waits for other Workloads to end. */
export const firstWaiting = ({ pending }: ClusterQueueState, after?: EquivalenceClass): EquivalenceClass | undefined =>
  pending.find(({ awaitsRelease }) => awaitsRelease, after);

/** Works out reserved starts. What it remembers only makes the next one cheaper. */
export class StartFinder {
  readonly #endings = new WeakMap<TreeState, Endings>();
  readonly #lastTimes = new WeakMap<WorkloadInfo, number>();

  /** The start of the first pending Workload that did not fit, passing over those that never will. */
  startIn(queue: ClusterQueueState, attemptFor: AttemptFor): ReservedStart | undefined {
    for (let eqClass = firstWaiting(queue); eqClass; eqClass = firstWaiting(queue, eqClass)) {
      const start = this.#earliestStart(attemptFor(eqClass.first, queue), eqClass.conditions ?? ALWAYS);
      if (start) return start;
    }
    return undefined;
  }

  /** Lets the Workloads of the tree end, each at its time limit, until this one fits. */
  #earliestStart(present: AdmissionAttempt, conditions: readonly RetryCondition[]): ReservedStart | undefined {
    const { workload, queue } = present;
    const endings = this.#endings.get(queue.tree) ?? new Endings();
    this.#endings.set(queue.tree, endings);
    const times = [-Infinity].concat(endings.update(present));
    const tryAt = (index: number): { head: Head; future: AdmissionAttempt } | undefined => {
      const future = endings.at(times[index]!, present);
      if (!queue.mayPreempt && !conditions.some(({ charges }) => fitsAll(future.usage, queue.node, charges)))
        return undefined;
      const { assignment, verdict, ...rest } = nominateExhaustively(future);
      if (!assignment || verdict) return undefined;
      return { head: { attempt: present, nomination: { ...rest, assignment } }, future };
    };

    const last = fitsFromThenOn(present) ? this.#lastTimes.get(workload) : undefined;
    const guess = last === undefined ? 0 : times.findLastIndex((time) => time <= last);
    const found = firstThatWorks(times.length, guess, tryAt);
    if (!found) return undefined;
    const [time, { head, future }] = [times[found.index]!, found.result];
    this.#lastTimes.set(workload, time);
    // If new Workloads without a limit could take the place of the old ones, the start would never come.
    return new ReservedStart(head, time, time === Infinity ? endings.at(Number.MAX_VALUE, present) : future);
  }
}

/**
 * Whether a Workload that fits at some time is sure to fit later, so that it does not matter where the search for its
 * start begins. With more room, one pod set may take what another needs, and a queue that borrows less yields less.
 */
const fitsFromThenOn = ({ workload, queue }: AdmissionAttempt): boolean =>
  workload.shape.podSetInfos.length === 1 && queue.spec.preemption.reclaimWithinCohort === 'Never';

/** Searches ever further from the guess, and then by halves. All later indexes must work too. */
function firstThatWorks<Result>(
  length: number,
  guess: number,
  tryAt: (index: number) => Result | undefined,
): { index: number; result: Result } | undefined {
  let found: { index: number; result: Result } | undefined;
  for (let low = 0, index = guess; low < (found?.index ?? length);) {
    const result = tryAt(index);
    if (result) found = { index, result };
    else low = index + 1;
    if (!found) index = Math.min(guess + (low - guess) * 3, length - 1);
    else if (low === 0) index = Math.max(0, index - 1 - (guess - index) * 2);
    else index = (low + found.index) >>> 1;
  }
  return found;
}
