import { Keys, PODS_REMAINING, assert, defined, isTrue, keyOf, type Pod, type Workload } from '@sluice/api';
import { earliest, warning, type Effect, type KubeEvent } from '../../base/effects.ts';
import { controllerOf } from '../../base/metadata.ts';
import { hasEnded } from '../../base/pods/activity.ts';
import { essentialPodSets } from '../../base/requests/pod-sets.ts';
import { placedSetsOf, storedAdmission, updatesFor } from '../../scheduler/topology/admitted.ts';
import { endsAtHost, leafOf, podCountOf, type AssignedDomains } from '../../scheduler/topology/assignment.ts';
import { admittedAt, type NodeView, type PodFindings } from '../../scheduler/topology/repair/findings.ts';
import {
  failPod,
  healthOf,
  lostSlotsOf,
  runningRanks,
  strandedPods,
  unreadyDeadlineOf,
  type WatchedPodSet,
} from './node-failures.ts';
import { impliedOffset } from './ranks.ts';
import { shrunk, storeShrunk } from './shrinking.ts';
import {
  assignPods,
  hasBadOffset,
  isGated,
  isWaiting,
  targetOf,
  ungate,
  versionOf,
  type PendingUngates,
  type PodSetState,
} from './ungating.ts';
import { UnschedulableFinder } from './unschedulable.ts';

/** The result of comparing an admitted Workload's Pods with its topology assignments and their nodes. */
export interface PodCheck extends PodFindings {
  /** The Pods to ungate or fail, each with a function that makes its write. */
  readonly due: ReadonlyMap<Pod, (now: number) => Effect>;
  /** Pass this to the next check. */
  readonly pendingUngates: PendingUngates;
  /** Shrinks the assignment of a pod set that was scaled down, or records the nodes that refused a Pod. */
  readonly effects: readonly Effect[];
  readonly warnings: readonly KubeEvent[];
  /** When to check again even if nothing changes. */
  readonly wakeAt: number | undefined;
}

/** The Workload of a job whose assignments its Pods follow. For a moment, an elastic job has two that are admitted. */
export function currentWorkload(workloads: readonly Workload[]): Workload | undefined {
  const admitted = workloads.filter(
    (workload) => workload.status?.admission && isTrue(workload, 'Admitted') && !isTrue(workload, 'Finished'),
  );
  const replaced = new Set(admitted.map(({ metadata }) => metadata.annotations?.[Keys.workloadSliceReplacementFor]));
  // A deleted one may be gone already, since only the watch tells of that.
  const isEnding = (workload: Workload): boolean =>
    isTrue(workload, 'Evicted') || isTrue(workload, PODS_REMAINING) || !!workload.metadata.deletionTimestamp;
  return admitted.find((workload) => !replaced.has(keyOf(workload)) && !isEnding(workload));
}

export function checkPods(
  workload: Workload,
  pods: readonly Pod[],
  before: PendingUngates,
  nodes: NodeView,
  now: number,
): PodCheck {
  assert(isTrue(workload, 'Admitted'), 'The Pods of a Workload that is not admitted were checked');
  const live = pods.filter((pod) => !hasEnded(pod));
  const byPodSet = Map.groupBy(live, ({ metadata }) => metadata.labels?.[Keys.podSet]);
  const since = admittedAt(workload);
  const listed = new Set(workload.status?.unhealthyNodes?.map(({ name }) => name));
  const due = new Map<Pod, (now: number) => Effect>();
  const pendingUngates = new Map<string, string>();
  const allWatched: WatchedPodSet[] = [];
  const smaller = new Map<string, AssignedDomains>();
  const finder = new UnschedulableFinder(workload, now);
  let nextFailureAt: number | undefined;
  // Nothing recreates a plain Pod, so once it is ungated it cannot move to another node.
  const canMove = controllerOf(workload)?.kind !== 'Pod' || live.some(isWaiting);

  for (const { podSet, assigned, flavors } of placedSetsOf(storedAdmission(workload), essentialPodSets(workload))) {
    if (!podSet) continue;
    const offset = impliedOffset(podSet.name, workload.spec.podSets);
    const state: PodSetState = { podSet, assigned, pods: byPodSet.get(podSet.name) ?? [], offset, since };
    const tolerations = [
      ...[podSet.template.spec, ...updatesFor(workload, podSet.name)].flatMap((source) => source?.tolerations ?? []),
      ...flavors.flatMap((flavor) => nodes.tolerationsOf(flavor)),
    ];
    const isWatched = endsAtHost(assigned.levels) && nodes.options.maxFailedNodes > 0;
    const health: WatchedPodSet['healthOf'] = (hostname) => {
      const found = healthOf(hostname, tolerations, nodes);
      const deadline = found === 'unhealthy' ? unreadyDeadlineOf(hostname, nodes) : Infinity;
      if (deadline <= now) return 'gone';
      if (deadline < Infinity) nextFailureAt = earliest(nextFailureAt, deadline);
      return found;
    };
    const isClosed = (leaf: string): boolean => listed.has(leaf) || (isWatched && health(leaf) !== 'healthy');

    const stated = workload.spec.podSets.find(({ name }) => name === podSet.name);
    const kept = shrunk(state, before, defined(stated, 'A placed pod set is not in the spec').count);
    if (kept) smaller.set(podSet.name, kept);
    let unassigned = state.pods.filter(isWaiting).length;
    // A Pod that is terminating on a node that was replaced has no slot any more, but still uses its quota.
    let unused =
      Math.min(podSet.count, podCountOf(assigned.domains)) - state.pods.filter((pod) => !isGated(pod)).length;
    // No Pod gets a new slot while a write that takes slots away may be under way.
    for (const [pod, domain] of assignPods(state, before, (leaf) => kept !== undefined || isClosed(leaf))) {
      if (!isClosed(leafOf(domain))) unassigned--;
      if (unused-- <= 0 && !before.has(versionOf(pod))) continue;
      pendingUngates.set(versionOf(pod), leafOf(domain));
      if (!isClosed(leafOf(domain))) due.set(pod, (now) => ungate(pod, state, domain, now));
    }
    const moved = finder.examine(state, (leaf) => canMove && isWatched && !isClosed(leaf));
    if (!isWatched) continue;
    const watched = { ...state, healthOf: health, needsSlot: unassigned > 0 };
    for (const pod of [...strandedPods(watched), ...moved])
      due.set(pod, (now) => failPod(pod, targetOf(pod, assigned), now));
    allWatched.push(watched);
  }

  const lostSlots = lostSlotsOf(canMove ? allWatched : []);
  const { findings, wakeAt } = finder;
  const affected = lostSlots.size + findings.refusedSlots.size > 0 ? allWatched : [];
  const misnumbered = live.find(hasBadOffset);
  const problem = `No Pod of its pod set can be placed: the annotation ${Keys.podIndexOffset} is not a whole number`;
  return {
    due,
    pendingUngates,
    effects: smaller.size > 0 ? storeShrunk(workload, smaller, since) : finder.effects,
    lostSlots,
    ...findings,
    running: new Map(affected.map((state) => [state.podSet.name, runningRanks(state)])),
    wakeAt: earliest(wakeAt, nextFailureAt),
    warnings: misnumbered ? [warning(misnumbered, 'InvalidPodIndexOffset', problem)] : [],
  };
}
