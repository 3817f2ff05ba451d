// The order of heads under fair sharing.
import { Heap } from '../../base/heap.ts';
import { byPriorityAndAge, trueFirst } from '../model/order.ts';
import type { Charge } from '../quota/flavor-resources.ts';
import type { QuotaNode } from '../quota/tree.ts';
import { isBorrowing, UsageOverlay, type Usage } from '../quota/usage.ts';
import type { WorkloadInfo } from '../model/workload-info.ts';
import { compareShares, shareOf, type Share } from '../quota/share.ts';

export interface Contestant {
  readonly workload: WorkloadInfo;
  readonly node: QuotaNode;
  readonly request: readonly Charge[];
}

/** A child of a Cohort, as it would stand if its pick were given quota. */
interface Bid<Head> {
  readonly pick: Head;
  readonly isWithinQuota: boolean;
  readonly share: Share;
  heapIndex: number;
}

const bidOrder = (a: Bid<Contestant>, b: Bid<Contestant>): number =>
  trueFirst(a.isWithinQuota, b.isWithinQuota) ||
  compareShares(a.share, b.share) ||
  byPriorityAndAge(a.pick.workload, b.pick.workload);

/** Yields each root's pick, and reruns the contest with what the caller has booked in `usage` by then. */
export function* inFairOrder<Head extends Contestant>(
  heads: readonly Head[],
  usage: Usage,
): Generator<Head, void, void> {
  if (heads.length === 1) return yield heads[0]!;
  // The bids that each Cohort has from its children. The roots bid among themselves.
  const contests = new Map<QuotaNode | undefined, Heap<Bid<Head>>>();
  const bids = new Map<QuotaNode, Bid<Head>>();

  /** A booking changes the standing of nodes on its own path only, so only those bid again. */
  function bidFrom(queue: QuotaNode, head: Head | undefined): void {
    let pick = head;
    for (let node: QuotaNode | undefined = queue; node; node = node.parent) {
      const contest = contests.get(node.parent) ?? new Heap<Bid<Head>>(bidOrder);
      contests.set(node.parent, contest);
      const old = bids.get(node);
      if (old) contest.delete(old);
      bids.delete(node);
      if (pick) {
        const bid = bidOf(node, pick, usage);
        bids.set(node, bid);
        contest.add(bid);
      }
      pick = contest.top?.pick;
    }
  }

  for (const head of heads) bidFrom(head.node, head);
  for (let winner = contests.get(undefined)?.top; winner; winner = contests.get(undefined)?.top) {
    yield winner.pick;
    bidFrom(winner.pick.node, undefined);
  }
}

function bidOf<Head extends Contestant>(node: QuotaNode, pick: Head, usage: Usage): Bid<Head> {
  const withPick = new UsageOverlay(usage).add(pick.node, pick.request);
  const isWithinQuota = !pick.request.some(({ flavorResource }) => isBorrowing(withPick, node, flavorResource));
  return { pick, isWithinQuota, share: shareOf(withPick, node), heapIndex: 0 };
}
