import {
  PODS_REMAINING,
  defined,
  findCondition,
  formatAmount,
  keyOf,
  kinds,
  remainingPodsOf,
  userOf,
} from '@sluice/api';
import type { RemainingPods, Workload } from '@sluice/api';
import { ascending } from '@sluice/core/internal';
import { withoutHiddenNames } from '../explain/names.ts';
import type { LiveCluster } from '../live/live-cluster.ts';
import { countsOf, ownQuotasOf, policyInForce, type PolicyInForce, type QueueCounts } from './queue-facts.ts';
import { quotaTreesOf, type QuotaTree, type QuotaUsage } from './quota-trees.ts';

/** The queues of a cluster. It is plain JSON. */
export interface ClusterStatus {
  readonly roots: readonly QueueStatus[];
  /** The first waiting Workloads whose LocalQueue or ClusterQueue does not exist. */
  readonly withoutQueue: readonly WaitingWorkload[];
  readonly moreWithoutQueue: number;
}

/** A Cohort's figures are those of its whole subtree. */
export interface QueueStatus extends Pick<QuotaTree, 'kind' | 'name' | 'parent'>, QueueCounts {
  readonly usage: readonly QuotaUsage<string>[];
  readonly policy?: PolicyInForce;
  /** The oldest that the reader may read. */
  readonly heldForPods: readonly HeldForPods[];
  readonly moreHeldForPods: number;
  /** The first that the reader may read, in the scheduler's order. Those that are not in line come last. */
  readonly waiters: readonly WaitingWorkload[];
  readonly moreWaiters: number;
  readonly children: readonly QueueStatus[];
}

export interface WaitingWorkload {
  readonly localQueue: string;
  /** As `namespace/job/name`, or by the Workload's name if it has no single owner. */
  readonly name: string;
  readonly user: string;
  /** In its ClusterQueue, from 1. One that is gated or on hold has none. */
  readonly position?: number;
  readonly priority: number;
  readonly since: string;
  readonly why: string;
}

/** An evicted or finished Workload that still holds quota for its Pods. */
export interface HeldForPods {
  readonly clusterQueue: string;
  readonly name: string;
  readonly user: string;
  readonly pods: RemainingPods;
  readonly since: string;
}

export interface StatusOptions {
  /** Only this ClusterQueue or Cohort. */
  readonly name?: string;
  /** How many Workloads to name in each list. */
  readonly waiting: number;
  /** Names and counts only the Workloads of this user. The queues' own figures stay whole. */
  readonly user?: string;
  /** Names only the Workloads of this namespace. */
  readonly workloadsOf?: string;
  /** Shows only the ClusterQueues that this namespace's LocalQueues lead to, and the Cohorts above them. */
  readonly queuesOf?: string;
}

export function statusOf(cluster: LiveCluster, options: StatusOptions): ClusterStatus {
  const { name, waiting, user, workloadsOf, queuesOf } = options;
  const mayRead = (namespace = ''): boolean => (workloadsOf ?? namespace) === namespace;
  const isNamed = (workload: Workload): boolean =>
    mayRead(workload.metadata.namespace) && (user === undefined || userOf(workload) === user);
  // A count of hidden Workloads would tell who their user is.
  const counted = (all: readonly Workload[]): readonly Workload[] => (user === undefined ? all : all.filter(isNamed));
  const waiterOf = (workload: Workload, position?: number): WaitingWorkload =>
    waitingWorkloadOf(withoutHiddenNames(workload, mayRead), position);

  function workloadsIn(queue: string): Pick<QueueStatus, keyof typeof NO_WORKLOADS> {
    const held = counted(cluster.reservedIn(queue).filter(remainingPodsOf));
    const all = cluster.waitingIn(queue);
    const inLine = (waiting > 0 && cluster.scheduler.pendingInOrder(queue)) || [];
    const waiters = inLine
      .entries()
      .filter(([, key]) => workloadsOf === undefined || key.startsWith(`${workloadsOf}/`))
      .filter(([, key]) => user === undefined || isNamed(cluster.workload(key)))
      .take(waiting)
      .map(([index, key]) => waiterOf(cluster.workload(key), index + 1))
      .toArray();
    if (waiters.length < waiting && inLine.length < all.length) {
      const keys = new Set(inLine);
      const rest = all.filter((workload) => isNamed(workload) && !keys.has(keyOf(workload))).sort(byAge);
      waiters.push(...rest.slice(0, waiting - waiters.length).map((workload) => waiterOf(workload)));
    }
    const named = held.filter(isNamed).map((workload) => heldForPodsOf(workload, queue));
    const heldForPods = named.sort((a, b) => ascending(a.since, b.since)).slice(0, waiting);
    const moreHeldForPods = held.length - heldForPods.length;
    return { heldForPods, moreHeldForPods, waiters, moreWaiters: counted(all).length - waiters.length };
  }

  const ownQueues = cluster.list(kinds.LocalQueue).filter(({ metadata }) => metadata.namespace === queuesOf);
  const own = new Set(ownQueues.map(({ spec }) => spec.clusterQueue));
  const isShown = (tree: QuotaTree): boolean =>
    queuesOf === undefined || (tree.kind === 'ClusterQueue' ? own.has(tree.name) : tree.children.some(isShown));

  function countsIn(tree: QuotaTree): QueueCounts {
    const queue = tree.kind === 'ClusterQueue' && cluster.get(kinds.ClusterQueue, tree.name);
    if (queue) return countsOf(queue);
    const add = (a: QueueCounts, b: QueueCounts): QueueCounts => ({
      admitted: a.admitted + b.admitted,
      waiting: a.waiting + b.waiting,
    });
    return tree.children.map(countsIn).reduce(add, { admitted: 0, waiting: 0 });
  }

  function queueStatusOf(tree: QuotaTree): QueueStatus {
    const { usage, children, ...identity } = tree;
    const policy = tree.kind === 'ClusterQueue' ? policyInForce(cluster.scheduler, tree.name) : undefined;
    return {
      ...identity,
      ...countsIn(tree),
      usage: usage.map(inQuantities),
      policy: policy?.names.length ? policy : undefined,
      ...(tree.kind === 'ClusterQueue' ? workloadsIn(tree.name) : NO_WORKLOADS),
      children: children.filter(isShown).map(queueStatusOf),
    };
  }

  const trees = treesOf(cluster);
  const lost = name === undefined ? cluster.waitingIn(undefined).filter(isNamed).sort(byAge) : [];
  return {
    roots: (name === undefined ? trees : treesNamed(trees, name)).filter(isShown).map(queueStatusOf),
    withoutQueue: lost.slice(0, waiting).map((workload) => waiterOf(workload)),
    moreWithoutQueue: Math.max(0, lost.length - waiting),
  };
}

const NO_WORKLOADS = { heldForPods: [], moreHeldForPods: 0, waiters: [], moreWaiters: 0 };

function treesOf(cluster: LiveCluster): QuotaTree[] {
  return quotaTreesOf(
    [...cluster.list(kinds.Cohort), ...cluster.list(kinds.ClusterQueue)].map((object) => ({
      kind: object.kind,
      name: object.metadata.name,
      parent: object.kind === 'Cohort' ? object.spec.parentName : object.spec.cohortName,
      quotas: ownQuotasOf(object),
    })),
  );
}

const treesNamed = (trees: readonly QuotaTree[], name: string): QuotaTree[] =>
  trees.flatMap((tree) => (tree.name === name ? [tree] : treesNamed(tree.children, name)));

function inQuantities({ flavor, resource, quota, used, borrowed, lent, over }: QuotaUsage): QuotaUsage<string> {
  const text = (amount: bigint): string => formatAmount(resource, amount);
  const loans = { borrowed: text(borrowed), lent: text(lent), over: text(over) };
  return { flavor, resource, quota: text(quota), used: text(used), ...loans };
}

const sinceOf = ({ metadata }: Workload): string => metadata.creationTimestamp ?? '';
const byAge = (a: Workload, b: Workload): number =>
  ascending(sinceOf(a), sinceOf(b)) || ascending(a.metadata.uid ?? '', b.metadata.uid ?? '');

function nameOf(workload: Workload): string {
  const { namespace, ownerReferences } = workload.metadata;
  const job = ownerReferences?.find(({ controller }) => controller);
  return job ? `${namespace}/${job.kind.toLowerCase()}/${job.name}` : keyOf(workload);
}

function waitingWorkloadOf(workload: Workload, position: number | undefined): WaitingWorkload {
  return {
    localQueue: `${workload.metadata.namespace}/${workload.spec.queueName ?? ''}`,
    name: nameOf(workload),
    user: userOf(workload),
    position,
    priority: workload.spec.priority ?? 0,
    since: sinceOf(workload),
    why: findCondition(workload, 'QuotaReserved')?.message ?? 'The scheduler has not tried it yet',
  };
}

function heldForPodsOf(workload: Workload, clusterQueue: string): HeldForPods {
  const pods = defined(remainingPodsOf(workload), 'A Workload is listed for Pods that it does not have');
  const condition = defined(findCondition(workload, PODS_REMAINING), 'Pods remain without the condition');
  return { clusterQueue, name: nameOf(workload), user: userOf(workload), pods, since: condition.lastTransitionTime };
}
