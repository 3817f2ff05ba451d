import { larger } from '../../../base/amounts.ts';
import { ascending } from '../../../base/compare.ts';
import { nominateExhaustively } from '../../admission/nominate.ts';
import type { AdmissionAttempt, Assignment, AttemptFor, Head } from '../../model/attempt.ts';
import type { ClusterQueueState } from '../../model/cluster-queue.ts';
import type { EquivalenceClass } from '../../model/pending-queue.ts';
import { endOf } from '../../model/time-limit.ts';
import type { ReservedWorkload } from '../../model/workload-info.ts';
import { UsageOverlay, fits, fitsAll, type Usage } from '../../quota/usage.ts';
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

export const awaitsRelease = ({ wakesOn }: EquivalenceClass): boolean => wakesOn.includes('release');

/** The start of the first pending Workload that did not fit, passing over those that never will. */
export function reserveStart(queue: ClusterQueueState, attemptFor: AttemptFor): ReservedStart | undefined {
  const hopeless = new Set<EquivalenceClass>();
  for (;;) {
    const first = queue.pending.firstInadmissible((eqClass) => awaitsRelease(eqClass) && !hopeless.has(eqClass));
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
    if (blockers && !blockers.some((blocker) => fits(usage, queue.node, blocker))) return undefined;
    const { assignment, verdict, ...rest } = nominateExhaustively(attempt);
    return assignment && !verdict ? { attempt: present, nomination: { ...rest, assignment } } : undefined;
  };

  const endings = queue.reservedInTree
    .filter((workload) => workload !== present.predecessor)
    .map((workload) => ({ workload, end: endOf(workload) }))
    .sort((a, b) => ascending(a.end, b.end));
  let [head, time] = [tryNow(), -Infinity];
  for (const [index, { workload, end }] of endings.entries()) {
    if (head) break;
    move(workload, 'remove');
    gone.add(workload);
    if (endings[index + 1]?.end !== end) [head, time] = [tryNow(), end];
  }
  // If new Workloads without a limit could take the place of the old ones, the start would never come.
  if (time === Infinity) for (const { workload, end } of endings) if (end === Infinity) move(workload, 'add');
  return head && new ReservedStart(head, time, usage, view);
}
