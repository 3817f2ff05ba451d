// Under fair sharing, the queue that yields next is found from the root down, always in the child with the highest share.
import { defined } from '@sluice/api';
import { trueFirst } from '../../../base/compare.ts';
import { Heap } from '../../../base/heap.ts';
import { byPreemptionOrder, type Allocation } from '../../model/allocation.ts';
import type { Borrower } from '../../model/borrowers.ts';
import type { ClusterQueueState } from '../../model/cluster-queue.ts';
import type { FlavorResource } from '../../quota/flavor-resources.ts';
import { NO_SHARE, compareShares, shareOf, type Share } from '../../quota/share.ts';
import { pathOf, type QuotaNode } from '../../quota/tree.ts';
import { isBorrowing, type Usage } from '../../quota/usage.ts';
import type { Candidates, Cursor } from './candidates.ts';

/** A node that may yield, with its share in the search and its next candidate. */
interface Branch {
  readonly node: QuotaNode;
  readonly queue: ClusterQueueState | undefined;
  share: Share;
  first: Allocation | undefined;
  /** A queue's candidates, or a Cohort's children. */
  readonly below: Cursor | Children;
  heapIndex: number;
}

/** A Cohort's children. The tree's own order tells when one could be next, and only then is it looked at. */
interface Children {
  readonly open: Heap<Branch>;
  readonly rest: Iterator<Borrower, void>;
  waiting: Borrower | void;
}

export class Descent {
  readonly #candidates: Candidates;
  readonly #own: ClusterQueueState;
  readonly #path: readonly QuotaNode[];
  readonly #usage: Usage;
  readonly #contested: readonly FlavorResource[];
  readonly #branches = new Map<QuotaNode, Branch>();
  readonly #root: Branch | undefined;

  /** `usage` has the preemptor's request added. Elsewhere it may be lower than the planned usage, but not higher. */
  constructor(candidates: Candidates, own: ClusterQueueState, usage: Usage, contested: readonly FlavorResource[]) {
    this.#candidates = candidates;
    this.#own = own;
    this.#path = pathOf(own.node);
    this.#usage = usage;
    this.#contested = contested;
    const { root } = own.node;
    this.#root = this.#open(root, root === own.node ? own : undefined);
  }

  /** The candidates of the queue that yields next. */
  get next(): Cursor | undefined {
    const queue = this.#root?.first?.queue;
    const below = queue && this.#branches.get(queue.node)?.below;
    return below && 'next' in below ? below : undefined;
  }

  /** Call this after candidates of a queue were removed or passed over. It may have none left, or a whole Cohort may not. */
  update(from: QuotaNode, { isExhausted }: { isExhausted: boolean }): void {
    for (const node of pathOf(from)) {
      const branch = defined(this.#branches.get(node), 'A victim comes from a queue that the search has not opened');
      const siblings = node.parent && this.#branches.get(node.parent)?.below;
      const heap = siblings && 'open' in siblings ? siblings.open : undefined;
      heap?.delete(branch);
      if (isExhausted && node === from) branch.first = undefined;
      else if (this.#refresh(branch)) heap?.add(branch);
    }
  }

  #open(node: QuotaNode, queue: ClusterQueueState | undefined): Branch | undefined {
    if (!this.#mayYield(node)) return undefined;
    const below = queue ? this.#candidates.cursorIn(queue) : this.#childrenOf(node);
    if (!below) return undefined;
    const branch: Branch = { node, queue, share: NO_SHARE, first: undefined, below, heapIndex: 0 };
    this.#branches.set(node, branch);
    return this.#refresh(branch) ? branch : undefined;
  }

  #childrenOf(cohort: QuotaNode): Children {
    const open = new Heap<Branch>((a, b) => this.#compare(a, b));
    const ours = this.#path.find(({ parent }) => parent === cohort);
    const branch = ours && this.#open(ours, ours === this.#own.node ? this.#own : undefined);
    if (branch) open.add(branch);
    const mayReclaim = this.#own.spec.preemption.reclaimWithinCohort !== 'Never';
    const all = mayReclaim ? this.#candidates.source.borrowers.childrenOf(cohort).values() : [].values();
    const rest = all.filter(({ node }) => node !== ours);
    return { open, rest, waiting: rest.next().value };
  }

  /** Returns whether the branch can still yield. */
  #refresh(branch: Branch): boolean {
    branch.share = shareOf(this.#usage, branch.node);
    const { below } = branch;
    if (!this.#mayYield(branch.node)) branch.first = undefined;
    else branch.first = 'next' in below ? below.next : this.#firstAmong(below);
    return branch.first !== undefined;
  }

  #firstAmong(children: Children): Allocation | undefined {
    const { open } = children;
    while (children.waiting && (!open.top || this.#compare(children.waiting, open.top) <= 0)) {
      const branch = this.#open(children.waiting.node, children.waiting.queue);
      if (branch) open.add(branch);
      children.waiting = children.rest.next().value;
    }
    return open.top?.first;
  }

  #mayYield(node: QuotaNode): boolean {
    return this.#path.includes(node) || this.#contested.some((each) => isBorrowing(this.#usage, node, each));
  }

  /** Of equal shares a Cohort goes first, and the preemptor's own queue last. */
  #compare(a: Pick<Branch, 'queue' | 'share' | 'first'>, b: typeof a): number {
    const byShare = compareShares(b.share, a.share) || trueFirst(!a.queue, !b.queue);
    if (byShare || !a.first || !b.first) return byShare;
    return trueFirst(a.first.queue !== this.#own, b.first.queue !== this.#own) || byPreemptionOrder(a.first, b.first);
  }
}
