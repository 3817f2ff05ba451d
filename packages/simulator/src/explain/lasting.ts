// Why a Workload would not fit even after all others have ended, and whether that is for good.
import { holdsQuota, keyOf, kinds, type Node, type Pod, type PodSet, type Workload } from '@sluice/api';
import { controllerOf, describeVerdict, type Verdict } from '@sluice/core';
import { byWorkloadLink, describeOutOfUse, placeablePodSets, workloadLinksOf } from '@sluice/core/internal';
import type { PlacementFailure } from '@sluice/core/internal';
import { Model } from '../model/model.ts';
import { is, isWorkload, type ClusterState } from '../model/state.ts';
import type { Cause } from './explanation.ts';
import { listed } from './names.ts';

export interface LastingCause extends Cause {
  /** False if it would fit once nodes are back in use, or Pods that are no Workload's have gone. */
  readonly neverFits: boolean;
  readonly verdict: Verdict;
}

const placementFailuresOf = (verdict: Verdict | undefined): PlacementFailure[] =>
  verdict?.kind === 'doesNotFit'
    ? verdict.fitFailure.obstacles.flatMap((obstacle) => (obstacle.kind === 'unplaceable' ? obstacle.failure : []))
    : [];

/** Looks further into the scheduler's lasting obstacle for one Workload, if that is a lack of nodes. */
export function lastingCauseOf(state: ClusterState, workload: Workload, verdict: Verdict): LastingCause | undefined {
  return placementFailuresOf(verdict).length > 0
    ? lastingCauses(state, [workload]).get(keyOf(workload))
    : never(verdict);
}

/** By key, for each of these waiting Workloads that has one. */
export function lastingCauses(state: ClusterState, workloads: readonly Workload[]): Map<string, LastingCause> {
  const alike = Map.groupBy(workloads, (each) =>
    JSON.stringify([each.metadata.namespace, each.spec.queueName, placeablePodSets(each).map(withoutLabels)]),
  );
  const firsts = [...alike.values()].flatMap((group) => group.slice(0, 1));
  const causes = causesOf(state, firsts);
  return new Map(
    alike.values().flatMap((group) => {
      const cause = group[0] && causes.get(keyOf(group[0]));
      return cause ? group.map((each) => [keyOf(each), cause] as const) : [];
    }),
  );
}

function causesOf(state: ClusterState, workloads: readonly Workload[]): Map<string, LastingCause> {
  const holders = state.objects.filter(isWorkload).filter(holdsQuota);
  const links = new Set(holders.flatMap((each) => workloadLinksOf(each)));
  const isPod = is(kinds.Pod);
  const settings = state.objects.filter(
    (object) => !isWorkload(object) && !(isPod(object) && links.has(byWorkloadLink(object)[0] ?? '')),
  );
  const model = new Model({ ...state, objects: [...settings, ...workloads] });
  const causes = new Map<string, LastingCause>();
  for (const key of workloads.map(keyOf)) {
    const verdict = model.scheduler.lastingObstacleOf(key);
    if (verdict) causes.set(key, never(verdict));
  }

  const revise = (further: readonly string[]): void => {
    for (const [key, cause] of causes) {
      const failures = placementFailuresOf(cause.verdict);
      if (!cause.neverFits || failures.length === 0 || model.scheduler.lastingObstacleOf(key)) continue;
      const message = `It does not fit while ${listed([...failures.flatMap(describeOutOfUse), ...further])}`;
      causes.set(key, { ...cause, message, neverFits: false });
    }
  };
  for (const node of settings.filter(is(kinds.Node))) model.apply(backInUse(node));
  revise([]);
  for (const pod of settings.filter(isPod)) if (!belongsToNode(pod)) model.scheduler.remove(pod, state.now);
  revise(['Pods that are in no queue use its nodes']);
  return causes;
}

function never(verdict: Verdict): LastingCause {
  const { reason, message } = describeVerdict(verdict);
  const where = placementFailuresOf(verdict).length > 0 ? ' on the present nodes' : '';
  const summary = verdict.kind === 'doesNotFit' ? `It can never fit${where}, however long it waits` : message;
  return { reason, message: summary, neverFits: true, verdict };
}

/** Each job has labels of its own, such as its name. */
const withoutLabels = (podSet: PodSet): PodSet => ({ ...podSet, template: { spec: podSet.template.spec } });

const backInUse = (node: Node): Node => ({
  ...node,
  spec: {},
  status: { ...node.status, conditions: [{ type: 'Ready', status: 'True' }] },
});

/** The Pods of a DaemonSet, and static Pods, stay as long as their node. */
const belongsToNode = (pod: Pod): boolean => ['DaemonSet', 'Node'].includes(controllerOf(pod)?.kind ?? '');
