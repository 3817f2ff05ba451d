// The exact state of every queue and Cohort, for metrics and dumps.
import type { ClusterQueue, LocalQueue, RemainingPods } from '@sluice/api';
import { shareOf } from '../quota/share.ts';
import type { Pair } from '../quota/flavor-resources.ts';
import { pathOf, type Quota, type QuotaNode } from '../quota/tree.ts';
import { actualUsage } from '../quota/usage.ts';
import { addTo, type Amounts } from '../../base/amounts.ts';
import type { Shape } from '../model/shapes.ts';
import { localQueueActivity } from '../model/active-condition.ts';
import type { Directory } from '../cache/queue-cache.ts';
import type { Feeder } from '../model/local-queue.ts';
import { remainingPodsIn } from '../cycle/held-for-pods.ts';
import type { Contention, Queue } from '../model/cluster-queue.ts';
import { Tally } from '../model/status-counts.ts';

/** Amounts are in thousandths for `cpu`, and in whole units for the rest. */
export type PairAmounts = ReadonlyMap<Pair, bigint>;

/** `parked` Workloads are not tried until something changes. */
export interface Pending<T> {
  awake: T;
  parked: T;
}

interface QueueCensus {
  readonly isActive: boolean;
  readonly reserving: number;
  readonly admitted: number;
  readonly quotas: ReadonlyMap<Pair, Quota>;
  readonly reserved: PairAmounts;
  readonly inUse: PairAmounts;
}

interface NodeCensus {
  /** The Cohorts above it, nearest first. */
  readonly ancestors: readonly string[];
  /** It is infinite for a borrower of weight 0. */
  readonly share: number;
}

export interface ClusterQueueCensus extends QueueCensus, NodeCensus {
  readonly object: ClusterQueue;
  /** Keys, in no order. */
  readonly pending: Pending<string[]>;
  readonly shapes: Pending<number>;
  /** What all that is pending asks for. */
  readonly demand: Amounts;
  readonly contention: Readonly<Contention>;
  /** The part of `reserving` and `reserved` that is for runs which are over. */
  readonly heldForPods: Readonly<Record<RemainingPods, Tally>>;
}

export interface LocalQueueCensus extends QueueCensus {
  readonly object: LocalQueue;
  readonly pending: Pending<number>;
  /** Under admission fair sharing. */
  readonly pastUsage: number | undefined;
}

export interface CohortCensus extends NodeCensus {
  readonly name: string;
  /** Its own quota, with all that its subtree lends to it. */
  readonly quota: PairAmounts;
  readonly reserved: Map<Pair, bigint>;
  admitted: number;
}

export interface Census {
  readonly clusterQueues: ClusterQueueCensus[];
  readonly localQueues: LocalQueueCensus[];
  readonly cohorts: CohortCensus[];
}

export function takeCensus({ queues, forest }: Directory): Census {
  const cohorts = new Map(forest.cohorts.values().map((node) => [node, cohortCensus(node)]));
  const census: Census = { clusterQueues: [], localQueues: [], cohorts: [...cohorts.values()] };
  for (const queue of queues.values()) {
    const pending: Pending<string[]> = { awake: [], parked: [] };
    const shapes: Pending<Map<Shape, number>> = { awake: new Map(), parked: new Map() };
    for (const feeder of queue.feeders) {
      const counts = { awake: 0, parked: 0 };
      for (const { role, batch, facts, shape } of feeder.members) {
        if (role !== 'pending') continue;
        const state = batch && !queue.line.parked.has(batch) ? 'awake' : 'parked';
        counts[state]++;
        pending[state].push(facts.key);
        shapes[state].set(shape, (shapes[state].get(shape) ?? 0) + 1);
      }
      census.localQueues.push(localQueueCensus(feeder, queue, counts));
    }
    if (queue.object) census.clusterQueues.push(clusterQueueCensus(queue, pending, shapes));

    for (const above of pathOf(queue.node).slice(1)) {
      const cohort = cohorts.get(above)!;
      cohort.admitted += queue.tally.admitted;
      for (const [pair, amount] of queue.tally.reserved) addTo(cohort.reserved, pair, amount);
    }
  }
  return census;
}

function nodeCensus(node: QuotaNode): NodeCensus {
  const [, ...ancestors] = pathOf(node).map(({ name }) => name);
  return { ancestors, share: shareOf(actualUsage, node).weighted };
}

function queueCensus({ reserving, admitted, reserved, inUse }: Tally, { node }: Queue, isActive: boolean): QueueCensus {
  return { isActive, reserving, admitted, reserved, inUse, quotas: node.quotas };
}

function clusterQueueCensus(
  queue: Queue,
  pending: Pending<string[]>,
  { awake, parked }: Pending<Map<Shape, number>>,
): ClusterQueueCensus {
  const demand = new Map<string, bigint>();
  for (const [{ demands }, workloads] of [...awake, ...parked]) {
    for (const { podSet, perPod } of demands) {
      for (const [resource, amount] of perPod) addTo(demand, resource, amount * BigInt(podSet.count * workloads));
    }
  }
  const shapes = { awake: awake.size, parked: parked.size };
  const heldForPods = { Stopping: new Tally(), LeftOver: new Tally() };
  for (const holder of queue.over) heldForPods[remainingPodsIn(holder)].countHolder(holder.holding.charges, false, 1);
  const own = { object: queue.object!, pending, shapes, demand, contention: queue.contention, heldForPods };
  return Object.assign(own, queueCensus(queue.tally, queue, queue.isActive), nodeCensus(queue.node));
}

function localQueueCensus(feeder: Feeder, queue: Queue, pending: Pending<number>): LocalQueueCensus {
  const own = { object: feeder.object!, pending, pastUsage: feeder.consumption && feeder.usage };
  return Object.assign(own, queueCensus(feeder.tally, queue, localQueueActivity(feeder).status === 'True'));
}

function cohortCensus(node: QuotaNode): CohortCensus {
  const quota = new Map(node.cells.values().map(({ pair, total }) => [pair, total]));
  return { name: node.name, ...nodeCensus(node), quota, reserved: new Map(), admitted: 0 };
}
