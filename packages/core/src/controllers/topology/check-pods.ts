import { Keys, PODS_REMAINING, findCondition, isTrue, keyOf, timestamp, type Pod, type Workload } from '@sluice/api';
import { warning, type Effect, type KubeEvent } from '../../base/effects.ts';
import { unlessEmpty } from '../../base/json.ts';
import { controllerOf, withAnnotations } from '../../base/metadata.ts';
import { hasEnded } from '../../base/pods/activity.ts';
import { essentialPodSets } from '../../base/requests/pod-sets.ts';
import { placedSetsOf, updatesFor } from '../../scheduler/topology/admitted.ts';
import {
  endsAtHost,
  leafOf,
  withAssignedDomains,
  type AssignedDomains,
  type DomainAssignment,
} from '../../scheduler/topology/assignment.ts';
import type { NodeView, PodFindings } from '../../scheduler/topology/repair/findings.ts';
import { Draft } from '../workloads/draft.ts';
import { healthOf, isRunning, lostSlotsOf, strandedPods, type Health, type WatchedPodSet } from './node-failures.ts';
import { impliedOffset, rankOf } from './ranks.ts';
import { shrunk } from './shrinking.ts';
import {
  assignPods,
  hasBadOffset,
  isGated,
  isWaiting,
  targetOf,
  versionOf,
  type PendingUngates,
  type PodSetState,
} from './ungating.ts';
import { PINNED_AT, UnschedulableFinder } from './unschedulable.ts';

/** How the Pods of an admitted Workload stand towards its places. */
export interface PodCheck extends PodFindings {
  /** The Pods that are to be ungated or failed, each with the way to work out its write. */
  readonly due: ReadonlyMap<Pod, (now: number) => Effect>;
  /** To be handed to the next survey. */
  readonly pendingUngates: PendingUngates;
  /** Gives back the places that a pod set has no use for since it shrank, or records the nodes that refused a Pod. */
  readonly effects: readonly Effect[];
  readonly warnings: readonly KubeEvent[];
  /** When time alone calls for another survey. */
  readonly wakeAt: number | undefined;
}

/** A Pod that is ungated later than this, after its creation and its admission, is told when. */
const PROMPT_MS = 5000;

/** Of the Workloads of one lineage, the one whose places count. For a moment an elastic job has two that are admitted. */
export function currentWorkload(workloads: readonly Workload[]): Workload | undefined {
  const admitted = workloads.filter(
    (workload) => workload.status?.admission && isTrue(workload, 'Admitted') && !isTrue(workload, 'Finished'),
  );
  const replaced = new Set(admitted.map(({ metadata }) => metadata.annotations?.[Keys.workloadSliceReplacementFor]));
  const isEnding = (workload: Workload): boolean => isTrue(workload, 'Evicted') || isTrue(workload, PODS_REMAINING);
  return admitted.find((workload) => !replaced.has(keyOf(workload)) && !isEnding(workload));
}

export function checkPods(
  workload: Workload,
  pods: readonly Pod[],
  before: PendingUngates,
  nodes: NodeView,
  now: number,
): PodCheck {
  const live = pods.filter((pod) => !hasEnded(pod));
  const byPodSet = Map.groupBy(live, ({ metadata }) => metadata.labels?.[Keys.podSet]);
  const since = Date.parse(findCondition(workload, 'Admitted')!.lastTransitionTime);
  const listed = new Set(workload.status?.unhealthyNodes?.map(({ name }) => name));
  const due = new Map<Pod, (now: number) => Effect>();
  const pendingUngates = new Map<string, string>();
  const allWatched: WatchedPodSet[] = [];
  const smaller = new Map<string, AssignedDomains>();
  const finder = new UnschedulableFinder(workload, now);
  // A Pod that is its own job has no successor, so once it has left the gate no other node could serve it.
  const canMove = controllerOf(workload)?.kind !== 'Pod' || live.some(isWaiting);

  for (const { podSet, assigned, flavors } of placedSetsOf(workload.status!.admission!, essentialPodSets(workload))) {
    if (!podSet) continue;
    const offset = impliedOffset(podSet.name, workload.spec.podSets);
    const state: PodSetState = { podSet, assigned, pods: byPodSet.get(podSet.name) ?? [], offset, since };
    const tolerations = [
      ...[podSet.template.spec, ...updatesFor(workload, podSet.name)].flatMap((source) => source?.tolerations ?? []),
      ...flavors.flatMap((flavor) => nodes.tolerationsOf(flavor)),
    ];
    const isWatched = endsAtHost(assigned.levels) && nodes.options.maxFailedNodes > 0;
    const health = (hostname: string): Health => healthOf(nodes.nodeAt(hostname), tolerations, nodes.options);
    const isClosed = (leaf: string): boolean => listed.has(leaf) || (isWatched && health(leaf) !== 'sound');

    const kept = shrunk(state, before, workload.spec.podSets.find(({ name }) => name === podSet.name)!.count);
    if (kept) smaller.set(podSet.name, kept);
    let unassigned = state.pods.filter(isWaiting).length;
    // A Pod that is terminating on a node that was replaced has no slot any more, but still uses its quota.
    const slots = assigned.domains.reduce((sum, { count }) => sum + count, 0);
    let unused = Math.min(podSet.count, slots) - state.pods.filter((pod) => !isGated(pod)).length;
    // No Pod gets a new slot while a write that takes slots away may be under way.
    for (const [pod, domain] of assignPods(state, before, (leaf) => kept !== undefined || isClosed(leaf))) {
      if (!isClosed(leafOf(domain))) unassigned--;
      if (unused-- <= 0 && !before.has(versionOf(pod))) continue;
      pendingUngates.set(versionOf(pod), leafOf(domain));
      if (!isClosed(leafOf(domain))) due.set(pod, (now) => ungate(pod, assigned, domain, since, now));
    }
    const left = finder.examine(state, (leaf) => canMove && isWatched && !isClosed(leaf));
    if (!isWatched) continue;
    const watched = { state, healthOf: health, isShort: unassigned > 0 };
    for (const pod of [...strandedPods(watched), ...left])
      due.set(pod, (now) => fail(pod, targetOf(pod, assigned), now));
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
    effects: smaller.size > 0 ? storeAssignments(workload, smaller, since) : finder.effects,
    lostSlots,
    ...findings,
    running: new Map(affected.map(({ state }) => [state.podSet.name, runningRanks(state)])),
    wakeAt,
    warnings: misnumbered ? [warning(misnumbered, 'InvalidPodIndexOffset', problem)] : [],
  };
}

const runningRanks = ({ pods, podSet, offset }: PodSetState): Set<number> =>
  new Set(pods.filter(isRunning).flatMap((pod) => rankOf(pod, podSet, podSet.count, offset) ?? []));

function storeAssignments(workload: Workload, byPodSet: ReadonlyMap<string, AssignedDomains>, now: number): Effect[] {
  const draft = new Draft(workload, now);
  draft.status.admission = withAssignedDomains(draft.status.admission!, byPodSet);
  draft.prioritize('admit');
  return draft.effects();
}

function ungate(
  pod: Pod,
  { levels }: AssignedDomains,
  { values }: DomainAssignment,
  since: number,
  now: number,
): Effect {
  const isLate = now > Math.max(since, Date.parse(pod.metadata.creationTimestamp ?? '')) + PROMPT_MS;
  const pins = Object.fromEntries(levels.map((level, i) => [level, values[i]!]));
  const schedulingGates = unlessEmpty(pod.spec.schedulingGates?.filter(({ name }) => name !== Keys.topologyGate));
  const next: Pod = {
    ...(isLate ? withAnnotations(pod, { [PINNED_AT]: timestamp(now) }) : pod),
    spec: { ...pod.spec, schedulingGates, nodeSelector: { ...pod.spec.nodeSelector, ...pins } },
  };
  return { verb: 'update', object: pod, next };
}

/** A node selector cannot be changed, so the Pod has to end for its controller to make another. */
function fail(pod: Pod, hostname: string, now: number): Effect {
  const message = `The Pod is pinned to node ${hostname}, which can no longer take it`;
  const terminated = {
    type: 'TerminatedByKueue',
    status: 'True',
    reason: 'UnschedulableOnAssignedNode',
    message,
    lastTransitionTime: timestamp(now),
  };
  const others = pod.status?.conditions?.filter(({ type }) => type !== terminated.type) ?? [];
  const next: Pod = { ...pod, status: { ...pod.status, phase: 'Failed', conditions: [...others, terminated] } };
  return { verb: 'updateStatus', object: pod, next, events: [warning(pod, 'PodTerminatedByKueue', message)] };
}
