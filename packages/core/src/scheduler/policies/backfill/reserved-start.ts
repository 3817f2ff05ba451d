import { larger } from '../../../base/amounts.ts';
import { ascending } from '../../../base/compare.ts';
import { nominateExhaustively } from '../../admission/search.ts';
import { plannedNodesOf, type Allocation } from '../../model/allocation.ts';
import type { AdmissionAttempt, Assignment, AttemptFor, Head } from '../../model/attempt.ts';
import type { ClusterQueueState } from '../../model/cluster-queue.ts';
import type { EquivalenceClass } from '../../model/pending-queue.ts';
import { ALWAYS, type RetryCondition } from '../../model/retry-condition.ts';
import { endOf, timeLeftOf } from '../../model/time-limit.ts';
import type { WorkloadInfo } from '../../model/workload-info.ts';
import { UsageOverlay, fitsAll, type Usage } from '../../quota/usage.ts';
import { CapacityOverlay } from '../../topology/nodes/overlay.ts';
import type { CapacityView } from '../../topology/nodes/table.ts';
import { stillFits, type PlacementContext } from '../../topology/placement/place.ts';

/** When a waiting Workload fits at the latest, and what it leaves for others then. It is valid until usage changes. */
export class ReservedStart {
  readonly head: Head;
  /** Infinity if it waits for Workloads that have no time limit, and -Infinity if it fits already. */
  readonly time: number;
  readonly #usage: UsageOverlay;
  readonly #nodes: PlacementContext & { readonly view: CapacityOverlay };

  constructor(head: Head, time: number, usage: UsageOverlay, view: CapacityOverlay) {
    this.head = head;
    this.time = time;
    this.#usage = usage;
    this.#nodes = { ...head.attempt.nodes, view };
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
  return {
    entriesAt: (site) => a.entriesAt(site),
    conflictingPods: (conflictSpec, namespaces) => [
      ...a.conflictingPods(conflictSpec, namespaces),
      ...b.conflictingPods(conflictSpec, namespaces),
    ],
    column(resource) {
      const other = b.column(resource);
      return a.column(resource).map((room, row) => Math.min(room, other[row]!));
    },
  };
}

/** The first inadmissible class, or the first behind `after`, that waits for other Workloads to end. */
export const firstWaiting = ({ pending }: ClusterQueueState, after?: EquivalenceClass): EquivalenceClass | undefined =>
  pending.find(({ awaitsRelease }) => awaitsRelease, after);

/** The start of the first pending Workload that did not fit, passing over those that never will. */
export function reserveStart(queue: ClusterQueueState, attemptFor: AttemptFor): ReservedStart | undefined {
  for (let eqClass = firstWaiting(queue); eqClass; eqClass = firstWaiting(queue, eqClass)) {
    const start = earliestStart(attemptFor(eqClass.first, queue), eqClass.conditions ?? ALWAYS);
    if (start) return start;
  }
  return undefined;
}

interface Ending {
  readonly allocation: Allocation;
  readonly end: number;
}

/** When each allocation of the tree ends, the earliest first. A preemptor counts as if it started now. */
function endingsOf({ queue, predecessor, now }: AdmissionAttempt): Ending[] {
  const endings: Ending[] = [];
  const add = ({ allocation }: WorkloadInfo, end: number): void =>
    void (allocation && endings.push({ allocation, end }));
  for (const { reserved } of queue.peers) for (const each of reserved) if (each !== predecessor) add(each, endOf(each));
  for (const { preemptor } of queue.tree.claims) add(preemptor, now + timeLeftOf(preemptor));
  return endings.sort((a, b) => ascending(a.end, b.end));
}

/** Lets the Workloads of the tree end, each at its time limit, until this one fits. */
function earliestStart(present: AdmissionAttempt, conditions: readonly RetryCondition[]): ReservedStart | undefined {
  const { queue, nodes, steps } = present;
  const [usage, view, gone] = [
    new UsageOverlay(present.usage),
    new CapacityOverlay(nodes.view),
    new Set<WorkloadInfo>(),
  ];
  const attempt: AdmissionAttempt = { ...present, usage, nodes: { ...nodes, view }, placementCache: undefined, gone };
  const endings = endingsOf(present);
  steps.total += endings.length / 5;
  // For each time at which some end, how many have ended by then.
  const counts = [
    0,
    ...endings
      .keys()
      .filter((i) => endings[i + 1]?.end !== endings[i]?.end)
      .map((i) => i + 1),
  ];

  const endFirst = (count: number): void => {
    while (gone.size !== count) {
      const isEnding = gone.size < count;
      const { workload, queue: own, charges } = endings[isEnding ? gone.size : gone.size - 1]!.allocation;
      usage[isEnding ? 'remove' : 'add'](own.node, charges);
      view[isEnding ? 'remove' : 'add'](plannedNodesOf(workload, nodes.capacity));
      gone[isEnding ? 'add' : 'delete'](workload);
      steps.total++;
    }
  };
  const headAt = (index: number): Head | undefined => {
    endFirst(counts[index]!);
    if (!queue.mayPreempt && !conditions.some(({ charges }) => fitsAll(usage, queue.node, charges))) return undefined;
    const { assignment, verdict, ...rest } = nominateExhaustively(attempt);
    return assignment && !verdict ? { attempt: present, nomination: { ...rest, assignment } } : undefined;
  };

  const found = firstThatWorks(counts.length, headAt);
  if (!found) return undefined;
  const count = counts[found.index]!;
  const time = endings[count - 1]?.end ?? -Infinity;
  // If new Workloads without a limit could take the place of the old ones, the start would never come.
  endFirst(time === Infinity ? endings.findIndex(({ end }) => end === Infinity) : count);
  return new ReservedStart(found.result, time, usage, view);
}

/** Searches ever further from 0, and then by halves, since most starts are early. All later indexes must work too. */
function firstThatWorks<Result>(
  length: number,
  tryAt: (index: number) => Result | undefined,
): { index: number; result: Result } | undefined {
  let found: { index: number; result: Result } | undefined;
  for (let low = 0; low < (found?.index ?? length);) {
    const index = found ? (low + found.index) >>> 1 : Math.min(low * 3, length - 1);
    const result = tryAt(index);
    if (result) found = { index, result };
    else low = index + 1;
  }
  return found;
}
