import type { Assignment } from '../../admission/flavors/assign.ts';
import { remedyFor } from '../../model/fit-failure.ts';
import type { EquivalenceClass } from '../../model/pending-queue.ts';
import { ascending } from '../../model/order.ts';
import { fits, fitsAll, UsageOverlay, type Usage } from '../../quota/usage.ts';
import { larger } from '../../../base/amounts.ts';
import type { Head } from '../../cycle/book.ts';
import type { WorkloadInfo, ReservedWorkload } from '../../model/workload-info.ts';
import { nominateExhaustively, type AdmissionAttempt } from '../../admission/nominate.ts';
import type { ClusterQueueState } from '../../model/cluster-queue.ts';
import type { Verdict } from '../../model/waiting-reasons.ts';
import { stillFits, type PlacementContext } from '../../topology/placement/place.ts';
import type { CapacityView } from '../../topology/nodes/table.ts';
import { CapacityOverlay } from '../../topology/nodes/overlay.ts';
import { endOf } from '../../model/time-limit.ts';

/** When a waiting Workload fits at the latest, and what it leaves for others then. It holds until usage changes. */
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

  /** A hearing in which only that is free which is also left at the reserved time. */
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

/** Whether the end of other Workloads could lift the verdict. */
export function isTemporary(verdict: Verdict | undefined): boolean {
  if (verdict?.kind !== 'doesNotFit')
    return verdict?.kind === 'keptForReservedStart' || verdict?.kind === 'awaitingMinRuntime';
  return verdict.fitFailure.obstacles.some((obstacle) => remedyFor(obstacle) === 'releaseQuota');
}

/** The start of the first Workload in line that did not fit, passing over those that never will. */
export function reserveStart(
  queue: ClusterQueueState,
  attemptFor: (workload: WorkloadInfo, queue: ClusterQueueState) => AdmissionAttempt,
): ReservedStart | undefined {
  const hopeless = new Set<EquivalenceClass>();
  for (;;) {
    const first = queue.pending.firstInadmissible((eqClass) => isTemporary(eqClass.verdict) && !hopeless.has(eqClass));
    const start = first && earliestStart(attemptFor(first.first, queue), first);
    if (!first || start) return start;
    hopeless.add(first);
  }
}

/** Lets the Workloads of the tree end, each at its time limit, until this one fits. */
export function earliestStart(present: AdmissionAttempt, { blockers }: EquivalenceClass): ReservedStart | undefined {
  const { queue, nodes } = present;
  const [usage, view, gone] = [
    new UsageOverlay(present.usage),
    new CapacityOverlay(nodes.view),
    new Set<ReservedWorkload>(),
  ];
  const attempt: AdmissionAttempt = { ...present, usage, nodes: { ...nodes, view }, placementCache: undefined, gone };
  const move = ({ quota, facts }: ReservedWorkload, way: 'add' | 'remove'): void => {
    usage[way](quota.queue.node, quota.charges);
    view[way](nodes.capacity.usageOf(facts.key));
  };
  const tryNow = (): Head | undefined => {
    if (
      blockers &&
      !blockers.some(({ flavorResource, amount }) => fits(usage, queue.node.cell(flavorResource), amount))
    )
      return undefined;
    const { assignment, verdict, ...rest } = nominateExhaustively(attempt);
    return assignment && !verdict ? { attempt: present, nomination: { ...rest, assignment } } : undefined;
  };

  const endings = queue.reservedInTree
    .filter((holder) => holder !== present.predecessor)
    .map((holder) => ({ holder, end: endOf(holder) }))
    .sort((a, b) => ascending(a.end, b.end));
  let [head, time] = [tryNow(), -Infinity];
  for (const [index, { holder, end }] of endings.entries()) {
    if (head) break;
    move(holder, 'remove');
    gone.add(holder);
    if (endings[index + 1]?.end !== end) [head, time] = [tryNow(), end];
  }
  // If new Workloads without a limit could take the place of the old ones, the start would never come.
  if (time === Infinity) for (const { holder, end } of endings) if (end === Infinity) move(holder, 'add');
  return head && new ReservedStart(head, time, usage, view);
}
