// The order in which the heads of a cycle are served.
import { trueFirst } from '../../base/compare.ts';
import { Heap } from '../../base/heap.ts';
import { getOrCreate, setOrDelete } from '../../base/maps.ts';
import type { Head } from '../model/attempt.ts';
import type { SchedulerOptions } from '../model/options.ts';
import { byPriorityAndAge } from '../model/order.ts';
import { compareShares, shareOf, type Share } from '../quota/share.ts';
import type { QuotaNode } from '../quota/tree.ts';
import { UsageOverlay, isBorrowing, plannedUsage, type Usage } from '../quota/usage.ts';

/** Under fair sharing, `takeNext` is asked after each head for another of its queue, which then competes too. */
export function inOrder(
  heads: readonly Head[],
  { fairSharing }: SchedulerOptions,
  usage: Usage,
  takeNext?: () => Head | undefined,
): Iterable<Head> {
  if (heads.length === 1) return heads;
  return fairSharing ? inFairOrder(heads, usage, takeNext) : heads.toSorted(classicOrder);
}

/** Whether `head` would be served before `rival`. */
export function goesFirst(head: Head, rival: Head): boolean {
  const [first] = inOrder([head, rival], head.attempt.options, plannedUsage);
  return first === head;
}

export const classicOrder = (a: Head, b: Head): number =>
  a.nomination.assignment.level - b.nomination.assignment.level ||
  byPriorityAndAge(a.attempt.workload, b.attempt.workload);

/** A child of a Cohort with the best head below it, and its share if that head got quota. */
interface Contender {
  readonly head: Head;
  readonly isWithinQuota: boolean;
  readonly share: Share;
  heapIndex: number;
}

const fairOrder = (a: Contender, b: Contender): number =>
  trueFirst(a.isWithinQuota, b.isWithinQuota) ||
  compareShares(a.share, b.share) ||
  byPriorityAndAge(a.head.attempt.workload, b.head.attempt.workload);

/**
 * A tournament up the tree: each Cohort picks the best head of its children. After each winner it is run again, with what
 * the caller has booked in `usage` by then.
 */
function* inFairOrder(
  heads: readonly Head[],
  usage: Usage,
  takeNext?: () => Head | undefined,
): Generator<Head, void, void> {
  // By Cohort, its children. The roots compete under `undefined`.
  const rounds = new Map<QuotaNode | undefined, Heap<Contender>>();
  const contenders = new Map<QuotaNode, Contender>();

  const roundAbove = ({ parent }: QuotaNode): Heap<Contender> => getOrCreate(rounds, parent, () => new Heap(fairOrder));

  function enter(node: QuotaNode, head: Head | undefined): void {
    const old = contenders.get(node);
    const next = head && contenderOf(node, head, usage);
    if (old) roundAbove(node).delete(old);
    if (next) roundAbove(node).add(next);
    setOrDelete(contenders, node, next);
  }

  /** A booking changes shares on its own path only, so only those nodes compete again. */
  function enterFrom(lowest: QuotaNode | undefined): void {
    for (let cohort = lowest; cohort; cohort = cohort.parent) enter(cohort, rounds.get(cohort)?.top?.head);
  }

  for (const head of heads) enter(head.attempt.queue.node, head);
  for (const cohort of new Set(rounds.keys())) enterFrom(cohort);
  for (let winner = rounds.get(undefined)?.top; winner; winner = rounds.get(undefined)?.top) {
    yield winner.head;
    const { node } = winner.head.attempt.queue;
    enter(node, takeNext?.());
    enterFrom(node.parent);
  }
}

function contenderOf(node: QuotaNode, head: Head, usage: Usage): Contender {
  const { request } = head.nomination.assignment;
  const withHead = new UsageOverlay(usage).add(head.attempt.queue.node, request);
  const isWithinQuota = !request.some(({ flavorResource }) => isBorrowing(withHead, node, flavorResource));
  return { head, isWithinQuota, share: shareOf(withHead, node), heapIndex: 0 };
}
