// Claims are not stored. So after a restart, or when a preemptor has gone, Workloads may be leaving that nobody counts on.
// Those that wait then claim them before anything else is admitted, or the first to fit would take what they have freed.
import { trueFirst } from '../../base/compare.ts';
import { nominateExhaustively } from '../admission/search.ts';
import type { AttemptFor, Head, Nomination } from '../model/attempt.ts';
import type { ClusterQueueState } from '../model/cluster-queue.ts';
import type { TreeState } from '../model/tree-state.ts';
import { isUnclaimedVictim, type WorkloadInfo } from '../model/workload-info.ts';
import { classicOrder } from './order.ts';

const takesUnclaimed = ({ victims }: Nomination): boolean =>
  victims.some(({ allocation }) => isUnclaimedVictim(allocation.workload));

/** The Workload that had the claim before goes first, if its stored reason tells which that was. */
const claimOrder = (a: Head, b: Head): number =>
  trueFirst(a.attempt.workload.facts.awaitedVictims, b.attempt.workload.facts.awaitedVictims) || classicOrder(a, b);

/** Yields each preemptor for such victims, to be given its claim at once, and undefined wherever the caller may pause. */
export function* preemptorsOfUnclaimed(
  tree: TreeState,
  all: Iterable<ClusterQueueState>,
  attemptFor: AttemptFor,
): Generator<Head | undefined, void, void> {
  const victims = [...tree.unclaimed];
  tree.unclaimed.clear();
  const reaches = (queue: ClusterQueueState): boolean => queue.tree === tree || queue.preemptsAnywhere;
  const headOf = (workload: WorkloadInfo): Head | undefined => {
    const { queue, eqClass } = workload;
    if (!eqClass || !queue?.isActive || !reaches(queue)) return undefined;
    const attempt = attemptFor(workload, queue);
    if (attempt.now < workload.fullSearchAt) return undefined;
    const { assignment, ...nomination } = nominateExhaustively(attempt);
    return assignment && takesUnclaimed(nomination)
      ? { attempt, nomination: { ...nomination, assignment } }
      : undefined;
  };

  const heads: Head[] = [];
  for (const queue of [...all].filter((each) => each.mayPreempt && reaches(each))) {
    for (const workload of contendersIn(queue)) {
      if (!victims.some(isUnclaimedVictim)) return;
      const head = headOf(workload);
      if (head) heads.push(head);
      yield;
    }
  }
  for (const { attempt } of heads.sort(claimOrder)) {
    if (!victims.some(isUnclaimedVictim)) return;
    yield headOf(attempt.workload);
  }
}

/** Those that may have had a claim, and the first of each class that could be the head. */
function contendersIn({ pending, isStrict }: ClusterQueueState): Set<WorkloadInfo> {
  const eqClasses = [...pending.eqClasses.values()];
  const heads = isStrict ? [pending.first(() => true) ?? []].flat() : eqClasses;
  const former = eqClasses.flatMap(({ members }) => members.filter(({ facts }) => facts.awaitedVictims));
  return new Set([...former, ...heads.map(({ first }) => first)]);
}
