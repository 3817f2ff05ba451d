import { servingUnit } from '@sluice/adapter-pod';
import { Keys, kinds, type Pod } from '@sluice/api';
import { byOwnerUid, wholeNumber, withAnnotations, withLabels, workloadNameOf } from '@sluice/core';
import type { Context, Index, Unit } from '@sluice/core';
import {
  FRAMEWORK,
  MAX_REPLICAS,
  PodKeys,
  groupCountOf,
  maxGroupsOf,
  podSetsOf,
  withClaims,
  type LeaderWorkerSet,
} from './leader-worker-set.ts';

/** A set of a million groups gets its Workloads a few at a time, or a tenth of those that it has if that is more. */
const NEW_GROUPS_AT_ONCE = 100;

const bySet: Index<Pod> = ({ metadata: { namespace, labels, annotations } }) =>
  labels?.[PodKeys.name] && annotations?.[Keys.podSuspendingParent] === FRAMEWORK
    ? [`${namespace}/${labels[PodKeys.name]}`]
    : [];

const isKeptLeader = ({ metadata }: Pod): boolean =>
  !metadata.deletionTimestamp && !metadata.annotations?.[PodKeys.leaderName];

/** The groups that have a Workload or Pods, and the next few that lack both. */
function indexesToVisit(known: Iterable<number | undefined>, bound: number): number[] {
  const indexes = new Set(known);
  const most = indexes.size + Math.max(NEW_GROUPS_AT_ONCE, indexes.size / 10);
  for (let index = 0; bound <= MAX_REPLICAS && index < bound && indexes.size < most; index++) indexes.add(index);
  return [...indexes].filter((index) => index !== undefined).sort((a, b) => a - b);
}

export function groupUnits(set: LeaderWorkerSet, context: Context): Unit[] {
  const { cluster, configuration } = context;
  const { name, namespace, uid = '', labels, annotations } = set.metadata;
  const podSets = podSetsOf(set);
  const bound = groupCountOf(set);
  const pods = Map.groupBy(cluster.list(kinds.Pod, bySet, `${namespace}/${name}`), ({ metadata }) =>
    wholeNumber(metadata.labels?.[PodKeys.groupIndex]),
  );
  const queued = cluster
    .list(kinds.Workload, byOwnerUid, uid)
    .map(({ metadata }) => wholeNumber(metadata.annotations?.[Keys.componentWorkloadIndex]));
  // On a worker cluster, the hub makes the Workloads and names them after its own object.
  const hubUid = labels?.[Keys.multiKueueOrigin] && annotations?.[Keys.multiKueueOriginUid];
  const asOnHub = { ...set, metadata: { ...set.metadata, uid: hubUid || uid } };

  // All groups would run on the one prebuilt Workload that the set names.
  const unnamed = withLabels(set, { [Keys.prebuiltWorkloadName]: undefined });

  function roleOf({ metadata }: Pod): string {
    if (!set.spec.leaderWorkerTemplate.leaderTemplate) return 'main';
    return metadata.annotations?.[PodKeys.leaderName] ? 'worker' : 'leader';
  }

  return indexesToVisit([...queued, ...pods.keys()], bound).flatMap((index) => {
    const workloadName = workloadNameOf(asOnHub, configuration, `${name}-${index}`);
    const group = {
      job: withAnnotations(unnamed, { [Keys.prebuiltWorkloadName]: hubUid ? workloadName : undefined }),
      workloadName,
      annotations: { [Keys.componentWorkloadIndex]: String(index) },
      podSets: withClaims(podSets, set, index),
      pods: pods.get(index) ?? [],
      roleOf,
    };
    // The status counts leaders, and so misses a surge group while the leader of another is being replaced.
    const surges = index < maxGroupsOf(set) && group.pods.some(isKeptLeader);
    if (index < bound || surges) return [servingUnit(group, context)];
    // A group that is scaled away keeps its Workload, and so its quota, until its Pods have stopped.
    const message = 'Its group is scaled away';
    const surplus = servingUnit({ ...group, onHold: message }, context);
    const upkeep: Unit['upkeep'] = () => surplus.stop({ reason: 'WorkloadDeleted', message, podSets: undefined });
    return surplus.active ? [{ ...surplus, upkeep }] : [];
  });
}
