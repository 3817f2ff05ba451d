// Decisions are made against planned usage: what Workloads hold, with the claims of preemptors in place of what those take
// from their victims. An allocation is one Workload's part of it.
import { ascending } from '../../base/compare.ts';
import { SortedTree, type Summarizer } from '../../base/sorted-tree.ts';
import { addCharges, type Charge, type FlavorResource } from '../quota/flavor-resources.ts';
import { UsageOverlay, type Usage } from '../quota/usage.ts';
import type { NodeCapacity } from '../topology/nodes/capacity.ts';
import { CapacityOverlay } from '../topology/nodes/overlay.ts';
import type { NodeUsage } from '../topology/nodes/usage.ts';
import type { PlacementContext } from '../topology/placement/place.ts';
import type { Assignment } from './attempt.ts';
import type { ClusterQueueState } from './cluster-queue.ts';
import type { ReservedWorkload, WorkloadInfo } from './workload-info.ts';

/**
 * In the order in which they are preempted. `Leaving`: it is evicted. `Finished`: its run is over, and Pods remain.
 * Those two together are "ending". A `Replaced` slice of an elastic job is never preempted.
 */
export const Stage = { Leaving: 0, Finished: 1, Running: 2, Replaced: 3 } as const;
export type Stage = (typeof Stage)[keyof typeof Stage];

/** A snapshot. When any of it changes, the Workload gets a new one. */
export interface Allocation {
  readonly workload: WorkloadInfo;
  readonly queue: ClusterQueueState;
  /** For a victim, what no claim has taken. For a preemptor, its claim. */
  readonly charges: readonly Charge[];
  /** A claim counts as `Running`. */
  readonly stage: Stage;
  readonly priority: number;
  /** When it got its quota or its claim. */
  readonly since: number;
}

/** A preemptor's hold on the quota and nodes that it chose, while its victims leave. It is never stored. */
export interface Claim {
  readonly preemptor: WorkloadInfo;
  readonly queue: ClusterQueueState;
  readonly assignment: Assignment;
  /** What the assignment was worked out from. */
  readonly basis: Pick<WorkloadInfo, 'facts' | 'shape' | 'placementKey'>;
  readonly predecessor: ReservedWorkload | undefined;
  readonly since: number;
  /** False if nobody was preempted for it. It then ends as soon as a victim has gone, and the usual order decides. */
  readonly isFirm: boolean;
  /** All that it counts on, gone or not. */
  readonly victims: ReadonlySet<WorkloadInfo>;
  /** Those that still hold quota, each with what the claim takes from it. */
  readonly leaving: Map<WorkloadInfo, Holdings>;
  /** What the preemptor last lacked, and the tree's count of releases of that then. Undefined if a check is due anyway. */
  checked: { readonly lacks: 'quota' | 'nodes'; readonly releases: number } | undefined;
  /** Whether settings or nodes have changed since then. */
  isInDoubt: boolean;
}

/** Amounts of quota, by FlavorResource, and of node capacity, by a key for the leaf and the resource. */
export type Holdings = Map<FlavorResource | string, bigint>;

/** The order in which a queue's Workloads are preempted, but for admission fair sharing. */
export const byPreemptionOrder = (a: Allocation, b: Allocation): number =>
  a.stage - b.stage ||
  a.priority - b.priority ||
  b.since - a.since ||
  ascending(a.workload.facts.uid, b.workload.facts.uid) ||
  ascending(a.workload.facts.key, b.workload.facts.key);

/** Whether a preemptor that may take priorities up to `ceiling` may take it. One whose run is over yields to any. */
export const isUpTo = ({ stage, priority }: Allocation, ceiling: number): boolean =>
  stage < Stage.Running ? ceiling > -Infinity : priority <= ceiling;

/** Allocations in preemption order, with their total charges as the summary. */
export type Allocations = SortedTree<Allocation, readonly Charge[]>;

const TOTAL: Summarizer<Allocation, readonly Charge[]> = { of: ({ charges }) => charges, combine: addCharges };

export const newAllocations = (): Allocations => new SortedTree(byPreemptionOrder, TOTAL);

/** The usage that would be left with these gone. */
export function usageWithout(base: Usage, gone: Iterable<Pick<Allocation, 'queue' | 'charges'>>): UsageOverlay {
  const usage = new UsageOverlay(base);
  for (const { queue, charges } of gone) usage.remove(queue.node, charges);
  return usage;
}

/** The key under which node capacity holds a preemptor's claim, or gives back what claims take from a victim. */
export const claimKeyOf = ({ facts }: WorkloadInfo): string => `${facts.key} claim`;

/** The Workload's part of the planned node usage. */
export function plannedNodesOf(workload: WorkloadInfo, capacity: NodeCapacity): NodeUsage {
  const own = capacity.usageOf(workload.facts.key);
  return workload.claim || workload.claimedBy ? [...own, ...capacity.usageOf(claimKeyOf(workload))] : own;
}

/** The node capacity that would be free with these gone. */
export function nodesWithout(
  nodes: PlacementContext,
  gone: Iterable<WorkloadInfo>,
): PlacementContext & { view: CapacityOverlay } {
  const view = new CapacityOverlay(nodes.view);
  for (const workload of gone) view.remove(plannedNodesOf(workload, nodes.capacity));
  return { ...nodes, view };
}
