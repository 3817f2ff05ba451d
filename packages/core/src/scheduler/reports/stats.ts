// The exact state of every queue and Cohort, for metrics and dumps.
import { defined, type ClusterQueue, type LocalQueue, type RemainingPods } from '@sluice/api';
import { addTo, type Amounts } from '../../base/amounts.ts';
import { remainingPodsIn } from '../cycle/held-for-pods.ts';
import { localQueueCondition } from '../model/active-condition.ts';
import type { ClusterQueueState, Contention } from '../model/cluster-queue.ts';
import type { LocalQueueState } from '../model/local-queue.ts';
import type { Shape } from '../model/shapes.ts';
import { StatusCounts } from '../model/status-counts.ts';
import { isShownPending } from '../model/workload-info.ts';
import type { FlavorResource } from '../quota/flavor-resources.ts';
import { shareOf } from '../quota/share.ts';
import { pathOf, type Quota, type QuotaNode } from '../quota/tree.ts';
import { actualUsage } from '../quota/usage.ts';

/** Amounts are in thousandths for `cpu`, and in whole units for the rest. */
type FlavorResourceAmounts = ReadonlyMap<FlavorResource, bigint>;

/** `inadmissible` Workloads are not tried until something changes. */
export interface Pending<T> {
  active: T;
  inadmissible: T;
}

interface CommonStats {
  readonly isActive: boolean;
  readonly reserving: number;
  readonly admitted: number;
  readonly quotas: ReadonlyMap<FlavorResource, Quota>;
  readonly reserved: FlavorResourceAmounts;
  readonly inUse: FlavorResourceAmounts;
}

interface NodeStats {
  /** The Cohorts above it, nearest first. */
  readonly ancestors: readonly string[];
  /** It is infinite for a borrower of weight 0. */
  readonly share: number;
}

export interface ClusterQueueStats extends CommonStats, NodeStats {
  readonly object: ClusterQueue;
  /** Keys, in no order. */
  readonly pending: Pending<string[]>;
  readonly shapes: Pending<number>;
  /** What all that is pending asks for. */
  readonly demand: Amounts;
  readonly contention: Readonly<Contention>;
  /** The part of `reserving` and `reserved` that is for runs that have ended. */
  readonly heldForPods: Readonly<Record<RemainingPods, StatusCounts>>;
}

export interface LocalQueueStats extends CommonStats {
  readonly object: LocalQueue;
  readonly pending: Pending<number>;
  /** Under admission fair sharing. */
  readonly pastUsage: number | undefined;
}

export interface CohortStats extends NodeStats {
  readonly name: string;
  /** Its own quota, with all that its subtree lends to it. */
  readonly quota: FlavorResourceAmounts;
  readonly reserved: Map<FlavorResource, bigint>;
  admitted: number;
}

export interface QueueStats {
  readonly clusterQueues: ClusterQueueStats[];
  readonly localQueues: LocalQueueStats[];
  readonly cohorts: CohortStats[];
}

export function statsOf(queues: Iterable<ClusterQueueState>, cohortNodes: IteratorObject<QuotaNode>): QueueStats {
  const cohorts = new Map(cohortNodes.map((node) => [node, cohortStats(node)]));
  const stats: QueueStats = { clusterQueues: [], localQueues: [], cohorts: [...cohorts.values()] };
  for (const queue of queues) {
    const pending: Pending<string[]> = { active: [], inadmissible: [] };
    const shapes: Pending<Map<Shape, number>> = { active: new Map(), inadmissible: new Map() };
    for (const localQueue of queue.localQueues) {
      const counts = { active: 0, inadmissible: 0 };
      for (const workload of localQueue.workloads) {
        if (!isShownPending(workload)) continue;
        const { eqClass, claim, facts, shape } = workload;
        const state = claim || (eqClass && (queue.isStrict || !eqClass.isInadmissible)) ? 'active' : 'inadmissible';
        counts[state]++;
        pending[state].push(facts.key);
        shapes[state].set(shape, (shapes[state].get(shape) ?? 0) + 1);
      }
      stats.localQueues.push(localQueueStats(localQueue, queue, counts));
    }
    if (queue.object) stats.clusterQueues.push(clusterQueueStats(queue, queue.object, pending, shapes));

    for (const above of pathOf(queue.node).slice(1)) {
      const cohort = defined(cohorts.get(above), 'A queue is under an unknown Cohort');
      cohort.admitted += queue.counts.admitted;
      for (const [flavorResource, amount] of queue.counts.reserved) addTo(cohort.reserved, flavorResource, amount);
    }
  }
  return stats;
}

function nodeStats(node: QuotaNode): NodeStats {
  const [, ...ancestors] = pathOf(node).map(({ name }) => name);
  return { ancestors, share: shareOf(actualUsage, node).weighted };
}

function commonStats(
  { reserving, admitted, reserved, inUse }: StatusCounts,
  { node }: ClusterQueueState,
  isActive: boolean,
): CommonStats {
  return { isActive, reserving, admitted, reserved, inUse, quotas: node.quotas };
}

function clusterQueueStats(
  queue: ClusterQueueState,
  object: ClusterQueue,
  pending: Pending<string[]>,
  { active, inadmissible }: Pending<Map<Shape, number>>,
): ClusterQueueStats {
  const demand = new Map<string, bigint>();
  for (const [{ podSetInfos }, workloads] of [...active, ...inadmissible]) {
    for (const { podSet, perPod } of podSetInfos) {
      for (const [resource, amount] of perPod) addTo(demand, resource, amount * BigInt(podSet.count * workloads));
    }
  }
  const shapes = { active: active.size, inadmissible: inadmissible.size };
  const heldForPods = { Stopping: new StatusCounts(), LeftOver: new StatusCounts() };
  for (const ended of queue.ended) heldForPods[remainingPodsIn(ended)].countReserved(ended.quota.charges, false, 1);
  const own = { object, pending, shapes, demand, contention: queue.contention, heldForPods };
  return Object.assign(own, commonStats(queue.counts, queue, queue.isActive), nodeStats(queue.node));
}

function localQueueStats(
  localQueue: LocalQueueState,
  queue: ClusterQueueState,
  pending: Pending<number>,
): LocalQueueStats {
  const object = defined(localQueue.object, 'A deleted LocalQueue still leads to a ClusterQueue');
  const own = { object, pending, pastUsage: localQueue.consumption && localQueue.usage };
  return Object.assign(own, commonStats(localQueue.counts, queue, localQueueCondition(localQueue).status === 'True'));
}

function cohortStats(node: QuotaNode): CohortStats {
  const quota = new Map(node.cells.values().map(({ flavorResource, total }) => [flavorResource, total]));
  return { name: node.name, ...nodeStats(node), quota, reserved: new Map(), admitted: 0 };
}
