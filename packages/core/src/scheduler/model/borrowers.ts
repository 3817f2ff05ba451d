// The queues and Cohorts of a tree that borrow, kept in the order in which a preemptor takes from them.
import { ascending, trueFirst } from '../../base/compare.ts';
import { getOrCreate, setOrDelete } from '../../base/maps.ts';
import { SortedTree } from '../../base/sorted-tree.ts';
import type { FlavorResource } from '../quota/flavor-resources.ts';
import { NO_SHARE, compareShares, shareOf, type Share } from '../quota/share.ts';
import type { QuotaNode } from '../quota/tree.ts';
import { borrowsAny, plannedUsage } from '../quota/usage.ts';
import { byPreemptionOrder, type Allocation, type Allocations } from './allocation.ts';
import type { ClusterQueueState } from './cluster-queue.ts';

/** A snapshot of a node that borrows. When usage below the node changes, it gets a new one. */
export interface Borrower {
  readonly node: QuotaNode;
  /** Undefined for a Cohort. */
  readonly queue: ClusterQueueState | undefined;
  readonly share: Share;
  /** The queue's first allocation in preemption order. */
  readonly first: Allocation | undefined;
  /** Caches the highest share that it is left with when it loses one allocation, by what that must hold. */
  finalShares?: Map<FlavorResource | undefined, Share>;
}

type BorrowingQueue = Borrower & { readonly queue: ClusterQueueState; readonly first: Allocation };

const isQueue = (borrower: Borrower): borrower is BorrowingQueue => borrower.queue !== undefined;

/** The highest share first. Of equals a Cohort goes first, and then the queue whose first allocation does. */
const byShare = (a: Borrower, b: Borrower): number =>
  compareShares(b.share, a.share) ||
  trueFirst(!a.queue, !b.queue) ||
  (a.first && b.first ? byPreemptionOrder(a.first, b.first) : ascending(a.node.name, b.node.name));

/** It is brought up to date only when it is read, so a tree without preemption pays nothing for it. */
export class Borrowers {
  readonly allocationsOf: (queue: ClusterQueueState) => Allocations | undefined;
  readonly #isFair: boolean;
  readonly #queues = new SortedTree<BorrowingQueue>((a, b) => byPreemptionOrder(a.first, b.first));
  readonly #children = new Map<QuotaNode, SortedTree<Borrower>>();
  readonly #known = new Map<QuotaNode, Borrower>();
  readonly #stale: Set<ClusterQueueState>;

  constructor(
    queues: Iterable<ClusterQueueState>,
    isFair: boolean,
    allocationsOf: (queue: ClusterQueueState) => Allocations | undefined,
  ) {
    this.allocationsOf = allocationsOf;
    this.#isFair = isFair;
    this.#stale = new Set(queues);
  }

  /** Call this when the queue's allocations or a past share above it have changed. */
  touch(queue: ClusterQueueState): void {
    this.#stale.add(queue);
  }

  /** The active queues that borrow, by their first allocation. */
  get queues(): SortedTree<BorrowingQueue> {
    this.#refresh();
    return this.#queues;
  }

  /** Under fair sharing, the children of a Cohort that borrow, by their shares. */
  childrenOf(cohort: QuotaNode): SortedTree<Borrower> {
    this.#refresh();
    return this.#childrenOf(cohort);
  }

  #childrenOf(cohort: QuotaNode): SortedTree<Borrower> {
    return getOrCreate(this.#children, cohort, () => new SortedTree(byShare));
  }

  #refresh(): void {
    if (this.#stale.size === 0) return;
    const next = new Map<QuotaNode, ClusterQueueState | undefined>();
    for (const queue of this.#stale) {
      next.set(queue.node, queue);
      for (let node = queue.node.parent; this.#isFair && node?.parent; node = node.parent) next.set(node, undefined);
    }
    this.#stale.clear();
    // A Workload may have moved from one queue to another, so all old snapshots go before any new one comes.
    for (const node of next.keys()) this.#list(this.#known.get(node), 'delete');
    for (const [node, queue] of next) {
      const first = queue?.isActive ? this.allocationsOf(queue)?.first : undefined;
      const share = this.#isFair ? shareOf(plannedUsage, node) : NO_SHARE;
      const borrower = (first || !queue) && borrowsAny(plannedUsage, node) ? { node, queue, share, first } : undefined;
      setOrDelete(this.#known, node, borrower);
      this.#list(borrower, 'add');
    }
  }

  #list(borrower: Borrower | undefined, change: 'add' | 'delete'): void {
    if (!borrower) return;
    if (isQueue(borrower)) this.#queues[change](borrower);
    if (this.#isFair && borrower.node.parent) this.#childrenOf(borrower.node.parent)[change](borrower);
  }
}
