// The part of a cluster that bears on a question, so that its cost does not grow with the rest.
import { findCondition, holdsQuota, keyOf, kinds } from '@sluice/api';
import type { ClusterQueue, KubeObject, LocalQueue, Workload } from '@sluice/api';
import { getOrCreate } from '@sluice/core/internal';
import { flavorNamesOf, treeOf } from '../model/cohorts.ts';
import { awaitedByAll, isHeld } from '../model/dependencies.ts';
import type { ClusterState } from '../model/state.ts';
import type { LiveCluster } from './live-cluster.ts';

/** A budget counts a run within seconds of its end. */
const UNCOUNTED_MS = 600_000;
/** One of a group may wait for its victims while the next is tried. */
const FIRST_OF_GROUP = 2;
/** Remedies are worked out from the Workloads that are ahead in the queue, if there are no more than 200. */
const FIRST_OF_OWN_QUEUE = 202;

/** Of the others that wait for dependencies, a forecast takes in this many. */
const MOST_HELD = 2000;

const PLACEMENT = [kinds.Node, kinds.Pod, kinds.PersistentVolume, kinds.PersistentVolumeClaim];

export interface Scope {
  readonly queues: readonly string[];
  /** All that bears on those ClusterQueues, except their waiting Workloads. */
  readonly objects: readonly KubeObject[];
}

/** The cohort trees of some ClusterQueues, and those that compete with them for nodes or under `blockAdmission`. */
export function scopeOf(cluster: LiveCluster, clusterQueues: readonly string[], now: number): Scope {
  const all = cluster.list(kinds.ClusterQueue);
  const parentOf = (cohort: string): string | undefined => cluster.get(kinds.Cohort, cohort)?.spec.parentName;
  const trees = [...Map.groupBy(all, (queue) => treeOf(queue, parentOf)).values()];
  const isAsked = (tree: readonly ClusterQueue[]): boolean =>
    tree.some(({ metadata }) => clusterQueues.includes(metadata.name));
  const usesNodes = (tree: readonly ClusterQueue[]): boolean => tree.some((queue) => hasTopology(cluster, queue));
  const { blockAdmission } = cluster.configuration.waitForPodsReady;
  const needsNodes = trees.some((tree) => (blockAdmission || isAsked(tree)) && usesNodes(tree));
  const queues = trees.filter((tree) => blockAdmission || isAsked(tree) || (needsNodes && usesNodes(tree))).flat();

  // The Pods of any running job may be on those nodes, and leave them at its time limit.
  const running = needsNodes ? all : queues;
  const runningNames = new Set(running.map(({ metadata }) => metadata.name));
  const hasBudget = cluster.list(kinds.QueuePolicy).some(({ spec }) => spec.budget);
  return {
    queues: queues.map(({ metadata }) => metadata.name),
    objects: [
      ...cluster.allBut([kinds.Workload, kinds.ClusterQueue, kinds.LocalQueue, ...(needsNodes ? [] : PLACEMENT)]),
      ...running,
      ...cluster.list(kinds.LocalQueue).filter(({ spec }) => runningNames.has(spec.clusterQueue)),
      ...[...runningNames].flatMap((name) => cluster.reservedIn(name)),
      ...(hasBudget ? cluster.list(kinds.Workload).filter((workload) => hasJustFinished(workload, now)) : []),
    ],
  };
}

const hasTopology = (cluster: LiveCluster, queue: ClusterQueue): boolean =>
  flavorNamesOf(queue).some((name) => cluster.get(kinds.ResourceFlavor, name)?.spec.topologyName);

function hasJustFinished(workload: Workload, now: number): boolean {
  const finished = findCondition(workload, 'Finished');
  if (finished?.status !== 'True' || holdsQuota(workload)) return false;
  return Date.parse(finished.lastTransitionTime) > now - UNCOUNTED_MS;
}

/**
 * What bears on one Workload. Waiting Workloads that are alike get quota in their order, so only the first of each
 * group are among the objects. Each that leaves the queue brings in the next.
 */
export function stateAround(cluster: LiveCluster, asked: Workload, now: number): ClusterState {
  const { scheduler, configuration } = cluster;
  const localQueueOf = ({ metadata, spec }: Workload): LocalQueue | undefined =>
    cluster.get(kinds.LocalQueue, `${metadata.namespace}/${spec.queueName}`);
  const queuesOf = (workload: Workload): string[] =>
    [localQueueOf(workload)?.spec.clusterQueue, workload.status?.admission?.clusterQueue].flatMap((name) => name ?? []);
  const own = queuesOf(asked);
  const home = scopeOf(cluster, own, now);
  const others = home.queues.values().flatMap((queue) => cluster.waitingIn(queue));
  const held = [...[asked].filter(isHeld), ...others.filter(isHeld).take(MOST_HELD)];
  const chains = held.length > 0 ? [...held, ...awaitedByAll(held, cluster.list(kinds.Workload))] : [];
  const scope = chains.length > 0 ? scopeOf(cluster, [...new Set([asked, ...chains].flatMap(queuesOf))], now) : home;
  const objects = new Set([...scope.objects, ...[localQueueOf(asked) ?? []].flat(), asked, ...chains]);

  const places = new Map<string, { group: readonly string[]; index: number; stride: number }>();
  for (const queue of scope.queues) {
    const order = own.includes(queue) ? scheduler.pendingInOrder(queue) : [];
    const early = new Set(order?.slice(0, FIRST_OF_OWN_QUEUE));
    for (const members of scheduler.pendingInGroups(queue)) {
      if (members.length === 1 && members.some((key) => isHeld(cluster.workload(key)))) continue;
      const group = members.filter((key) => key !== keyOf(asked));
      const late = group.findIndex((key, index) => index >= FIRST_OF_GROUP && !early.has(key));
      const stride = late < 0 ? group.length : late;
      for (const [index, key] of group.slice(0, stride).entries()) {
        objects.add(cluster.workload(key));
        places.set(key, { group, index, stride });
      }
    }
  }
  function nextAfter(key: string): Workload | undefined {
    const place = places.get(key);
    const next = place?.group[place.index + place.stride];
    if (!place || next === undefined) return undefined;
    getOrCreate(places, next, () => ({ ...place, index: place.index + place.stride }));
    return cluster.workload(next);
  }
  return { configuration, objects: [...objects], now, nextAfter };
}
