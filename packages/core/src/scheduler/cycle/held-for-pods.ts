// Which quota is held only for Pods that are stopping or left over, and whom that keeps waiting.
import type { RemainingPods } from '@sluice/api';
import { remedyFor, type Misfit } from '../model/fit-failure.ts';
import { sameJson } from '../../base/json.ts';
import { bySeniority } from '../model/order.ts';
import type { Pair } from '../quota/flavor-resources.ts';
import { actualUsage, free, Overlay, type Usage } from '../quota/usage.ts';
import type { Entry, Holder } from '../model/workload-info.ts';
import type { Journal } from '../cache/change-log.ts';
import type { Queue } from '../model/cluster-queue.ts';
import type { HeldForPods, Verdict } from '../model/waiting-reasons.ts';

/** Each one that is told costs a write when the Pods begin to stop, and may cost another when they have gone. */
const MOST_TOLD = 3;

export const remainingPodsIn = ({ facts }: Holder): RemainingPods => (facts.isEvicted ? 'Stopping' : 'LeftOver');

function usageWithout(holders: Iterable<Holder>): Usage {
  const usage = new Overlay(actualUsage);
  for (const { holding } of holders) usage.remove(holding.queue.node, holding.charges);
  return usage;
}

/** The pairs in which the misfit lacks quota or room, and of which the queue has more at `eased` usage. */
function easedPairs({ obstacles }: Misfit, { node }: Queue, eased: Usage): Pair[] {
  return obstacles.flatMap((obstacle) => {
    if (obstacle.kind === 'uncovered' || remedyFor(obstacle) !== 'releaseQuota') return [];
    const isLacking = ({ flavor, resource }: Pair): boolean =>
      flavor === obstacle.flavor && (obstacle.kind !== 'shortfall' || resource === obstacle.resource);
    const lacking = [...node.quotas.keys()].filter(isLacking);
    return lacking.filter((pair) => free(eased, node.cell(pair)) > free(actualUsage, node.cell(pair)));
  });
}

function heldIn(pairs: readonly Pair[], holders: Iterable<Holder>): HeldForPods {
  const held: Record<RemainingPods, string[]> = { Stopping: [], LeftOver: [] };
  for (const holder of holders) {
    if (holder.holding.charges.some(({ pair, amount }) => amount > 0n && pairs.includes(pair)))
      held[remainingPodsIn(holder)].push(holder.facts.key);
  }
  return { stopping: held.Stopping.sort(), leftOver: held.LeftOver.sort() };
}

const overIn = (queues: readonly Queue[]): Holder[] => queues.flatMap(({ over }) => [...over]);

/** All in the queue's tree whose Pods hold some of what the misfit lacks. */
export function heldAgainst(misfit: Misfit, queue: Queue): HeldForPods {
  const holders = overIn(queue.peers);
  return heldIn(easedPairs(misfit, queue, usageWithout(holders)), holders);
}

/** The first few that wait in the queues and lack what these holders have, each with those in its way. */
function firstInWait(queues: readonly Queue[], holders: readonly Holder[]): [Entry, HeldForPods][] {
  const eased = usageWithout(holders);
  const first: { entry: Entry; pairs: Pair[] }[] = [];
  const consider = (entry: Entry, queue: Queue): boolean => {
    const [{ verdict }, last] = [entry, first[MOST_TOLD - 1]];
    if (verdict?.kind !== 'doesNotFit' || (last && bySeniority(entry, last.entry) > 0)) return false;
    const pairs = easedPairs(verdict.misfit, queue, eased);
    if (pairs.length === 0) return false;
    first.push({ entry, pairs });
    first.sort((a, b) => bySeniority(a.entry, b.entry)).splice(MOST_TOLD);
    return true;
  };
  for (const queue of queues) {
    for (const batch of queue.line.batches.values()) {
      if (!consider(batch.first, queue)) continue;
      // The n smallest of a heap are in its first n levels.
      for (const member of batch.members.items.slice(1, 2 ** MOST_TOLD - 1)) consider(member, queue);
    }
  }
  return first.map(({ entry, pairs }) => [entry, heldIn(pairs, holders)]);
}

/**
 * Tells a few in each queue of its own such holders, and a few in the rest of the tree of all. So an eviction rewrites a
 * bounded number of waiting reasons, however many Workloads wait in however many queues.
 */
export function tellOfPods(tree: readonly Queue[], journal: Journal): void {
  if (!tree.some(({ over, toldOfPods }) => over.size + toldOfPods.size > 0)) return;
  const holding = tree.filter(({ over }) => over.size > 0);
  const others = tree.filter(({ over }) => over.size === 0);
  const told = new Map([
    ...holding.flatMap((queue) => firstInWait([queue], [...queue.over])),
    ...(holding.length > 0 ? firstInWait(others, overIn(holding)) : []),
  ]);
  for (const { toldOfPods } of tree) {
    for (const entry of toldOfPods.keys()) {
      if (told.has(entry) && entry.queue!.toldOfPods === toldOfPods) continue;
      toldOfPods.delete(entry);
      journal.noteWorkload(entry);
    }
  }
  for (const [entry, held] of told) {
    const { toldOfPods } = entry.queue!;
    if (!sameJson(toldOfPods.get(entry), held)) journal.noteWorkload(entry);
    toldOfPods.set(entry, held);
  }
}

/** Its verdict, with what it has been told of Pods. */
export function verdictOf(entry: Entry): Verdict | undefined {
  const [{ verdict }, heldForPods] = [entry, entry.queue?.toldOfPods.get(entry)];
  return heldForPods && verdict?.kind === 'doesNotFit' ? { ...verdict, heldForPods } : verdict;
}
