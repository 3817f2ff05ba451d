import {
  Keys,
  PODS_REMAINING,
  findCondition,
  isTrue,
  keyOf,
  timestamp,
  type Pod,
  type Toleration,
  type Workload,
} from '@sluice/api';
import { warning, type Effect, type KubeEvent } from '../../base/effects.ts';
import { unlessEmpty } from '../../base/json.ts';
import { controllerOf, withAnnotations } from '../../base/metadata.ts';
import { hasEnded } from '../../base/pods/activity.ts';
import { essentialPodSets } from '../../scheduler/model/shapes.ts';
import { Draft } from '../workloads/draft.ts';
import { endsAtHost, withLayouts, type Layout, type Stop } from '../../scheduler/topology/assignment.ts';
import type { TopologyOptions } from '../../scheduler/topology/options.ts';
import { placedSetsOf, updatesFor } from '../../scheduler/topology/placed.ts';
import { healthOf, lossesOf, isAtWork, strandedPods, type Exposure, type Health } from './failures.ts';
import type { Findings } from '../../scheduler/topology/repair/second-pass.ts';
import { PINNED_AT, Unschedulables } from './unschedulable.ts';
import type { NodeFacts } from '../../scheduler/topology/nodes/nodes.ts';
import { impliedOffset, rankOf } from './ranks.ts';
import {
  hasBadOffset,
  isGated,
  isWaiting,
  leafOf,
  seat,
  targetOf,
  versionOf,
  type Party,
  type Promises,
} from './seating.ts';
import { shrunk } from './shrinking.ts';

/** What a survey reads besides the Workload and its Pods. */
export interface Surroundings {
  readonly options: TopologyOptions;
  readonly now: number;
  nodeAt(hostname: string): NodeFacts | undefined;
  tolerationsOf(flavor: string): readonly Toleration[];
}

/** How the Pods of an admitted Workload stand towards its places. */
export interface Survey extends Findings {
  /** The Pods that are to be ungated or failed, each with the way to work out its write. */
  readonly due: ReadonlyMap<Pod, (now: number) => Effect>;
  /** To be handed to the next survey. */
  readonly promises: Promises;
  /** Gives back the places that a pod set has no use for since it shrank, or records the nodes that refused a Pod. */
  readonly effects: readonly Effect[];
  readonly warnings: readonly KubeEvent[];
  /** When time alone calls for another survey. */
  readonly wakeAt: number | undefined;
}

/** A Pod that is ungated later than this, after its creation and its admission, is told when. */
const PROMPT_MS = 5000;

/** Of the Workloads of one lineage, the one whose places count. For a moment an elastic job has two that are admitted. */
export function workloadInCharge(workloads: readonly Workload[]): Workload | undefined {
  const admitted = workloads.filter(
    (workload) => workload.status?.admission && isTrue(workload, 'Admitted') && !isTrue(workload, 'Finished'),
  );
  const replaced = new Set(admitted.map(({ metadata }) => metadata.annotations?.[Keys.workloadSliceReplacementFor]));
  const isEnding = (workload: Workload): boolean => isTrue(workload, 'Evicted') || isTrue(workload, PODS_REMAINING);
  return admitted.find((workload) => !replaced.has(keyOf(workload)) && !isEnding(workload));
}

export function survey(workload: Workload, pods: readonly Pod[], before: Promises, around: Surroundings): Survey {
  const live = pods.filter((pod) => !hasEnded(pod));
  const byPodSet = Map.groupBy(live, ({ metadata }) => metadata.labels?.[Keys.podSet]);
  const since = Date.parse(findCondition(workload, 'Admitted')!.lastTransitionTime);
  const listed = new Set(workload.status?.unhealthyNodes?.map(({ name }) => name));
  const due = new Map<Pod, (now: number) => Effect>();
  const promises = new Map<string, string>();
  const exposures: Exposure[] = [];
  const smaller = new Map<string, Layout>();
  const unschedulables = new Unschedulables(workload, around.now);
  // A Pod that is its own job has no successor, so once it has left the gate no other node could serve it.
  const canMove = controllerOf(workload)?.kind !== 'Pod' || live.some(isWaiting);

  for (const { podSet, layout, flavors } of placedSetsOf(workload.status!.admission!, essentialPodSets(workload))) {
    if (!podSet) continue;
    const offset = impliedOffset(podSet.name, workload.spec.podSets);
    const party: Party = { podSet, layout, pods: byPodSet.get(podSet.name) ?? [], offset, since };
    const tolerations = [
      ...[podSet.template.spec, ...updatesFor(workload, podSet.name)].flatMap((source) => source?.tolerations ?? []),
      ...flavors.flatMap((flavor) => around.tolerationsOf(flavor)),
    ];
    const isWatched = endsAtHost(layout.levels) && around.options.maxFailedNodes > 0;
    const health = (hostname: string): Health => healthOf(around.nodeAt(hostname), tolerations, around.options);
    const isClosed = (leaf: string): boolean => listed.has(leaf) || (isWatched && health(leaf) !== 'sound');

    const kept = shrunk(party, before, workload.spec.podSets.find(({ name }) => name === podSet.name)!.count);
    if (kept) smaller.set(podSet.name, kept);
    let unseated = party.pods.filter(isWaiting).length;
    // A Pod that is terminating on a node that was replaced has no slot any more, but still uses its quota.
    const slots = layout.stops.reduce((sum, { count }) => sum + count, 0);
    let unused = Math.min(podSet.count, slots) - party.pods.filter((pod) => !isGated(pod)).length;
    // No Pod gets a new slot while a write that takes slots away may be under way.
    for (const [pod, stop] of seat(party, before, (leaf) => kept !== undefined || isClosed(leaf))) {
      if (!isClosed(leafOf(stop))) unseated--;
      if (unused-- <= 0 && !before.has(versionOf(pod))) continue;
      promises.set(versionOf(pod), leafOf(stop));
      if (!isClosed(leafOf(stop))) due.set(pod, (now) => ungate(pod, layout, stop, since, now));
    }
    const left = unschedulables.examine(party, (leaf) => canMove && isWatched && !isClosed(leaf));
    if (!isWatched) continue;
    const exposure = { party, healthOf: health, isShort: unseated > 0 };
    for (const pod of [...strandedPods(exposure), ...left])
      due.set(pod, (now) => fail(pod, targetOf(pod, layout), now));
    exposures.push(exposure);
  }

  const losses = lossesOf(canMove ? exposures : []);
  const { refusals, wakeAt } = unschedulables;
  const ailing = losses.size + refusals.slots.size > 0 ? exposures : [];
  const misnumbered = live.find(hasBadOffset);
  const problem = `No Pod of its pod set can be placed: the annotation ${Keys.podIndexOffset} is not a whole number`;
  return {
    due,
    promises,
    effects: smaller.size > 0 ? storeLayouts(workload, smaller, since) : unschedulables.effects,
    losses,
    refusals,
    atWork: new Map(ailing.map(({ party }) => [party.podSet.name, ranksAtWork(party)])),
    wakeAt,
    warnings: misnumbered ? [warning(misnumbered, 'InvalidPodIndexOffset', problem)] : [],
  };
}

const ranksAtWork = ({ pods, podSet, offset }: Party): Set<number> =>
  new Set(pods.filter(isAtWork).flatMap((pod) => rankOf(pod, podSet, podSet.count, offset) ?? []));

function storeLayouts(workload: Workload, layouts: ReadonlyMap<string, Layout>, now: number): Effect[] {
  const draft = new Draft(workload, now);
  draft.status.admission = withLayouts(draft.status.admission!, layouts);
  draft.prioritize('admit');
  return draft.effects();
}

function ungate(pod: Pod, { levels }: Layout, { values }: Stop, since: number, now: number): Effect {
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
