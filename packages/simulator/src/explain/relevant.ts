// Loading a Workload into a model is most of what an explanation costs, so those that cannot matter are left out.
import { holdsQuota, keyOf, kinds, matchesSelector, type KubeObject, type Node, type Workload } from '@sluice/api';
import type { Cohort, Reservation } from '@sluice/api';
import { byWorkloadLink, getOrCreate, hasTopologyAssignment, workloadLinksOf } from '@sluice/core/internal';
import { flavorNamesOf, treeOf } from '../model/cohorts.ts';
import { awaitedByAll, isHeld } from '../model/dependencies.ts';
import { is, isWorkload, type ClusterState } from '../model/state.ts';

/** Workloads of other cohort trees matter only through nodes or dependencies, or with `blockAdmission`. */
export function relevantTo(asked: Workload, state: ClusterState): ClusterState {
  if (state.configuration.waitForPodsReady.blockAdmission) return state;
  const settings = state.objects.filter((object) => !isWorkload(object));
  const targets = new Map(settings.filter(is(kinds.LocalQueue)).map((each) => [keyOf(each), each.spec.clusterQueue]));
  const targetOf = ({ metadata, spec }: Workload): string =>
    targets.get(`${metadata.namespace}/${spec.queueName}`) ?? '';
  const trees = treesOf(settings);
  const treesOfWorkload = (workload: Workload): (string | undefined)[] =>
    [targetOf(workload), workload.status?.admission?.clusterQueue ?? ''].map((name) => trees.get(name));
  const [workloads, home] = [state.objects.filter(isWorkload), treesOfWorkload(asked)];
  const held = workloads.filter((each) => isHeld(each) && home.includes(trees.get(targetOf(each))));
  const own = [...new Set([asked, ...awaitedByAll(held, workloads)].flatMap(treesOfWorkload))];

  const nodesOf = nodesByTree(settings, trees);
  const needsNodes = own.some((tree) => nodesOf.has(tree));
  const wanted = new Set(own);
  for (const nodes of wanted.values().map((tree) => nodesOf.get(tree)))
    for (const [other, theirs] of nodesOf) if (nodes && !nodes.isDisjointFrom(theirs)) wanted.add(other);
  const names = new Set(
    wanted
      .values()
      .flatMap((tree) => nodesOf.get(tree) ?? [])
      .map(({ metadata }) => metadata.name),
  );
  const onNodes = settings.filter(is(kinds.Pod)).filter(({ spec }) => names.has(spec.nodeName ?? ''));
  const links = new Set(onNodes.flatMap((pod) => byWorkloadLink(pod)));
  const usesNodes = (workload: Workload): boolean =>
    hasTopologyAssignment(workload.status?.admission) || workloadLinksOf(workload).some((link) => links.has(link));
  const isRelevant = (workload: Workload): boolean =>
    workload === asked ||
    wanted.has(trees.get(workload.status?.admission?.clusterQueue ?? targetOf(workload))) ||
    (needsNodes && holdsQuota(workload) && usesNodes(workload));
  // Each window is a step of the forecast, so those of other trees would cut it short.
  const bears = (object: KubeObject): boolean =>
    isWorkload(object)
      ? isRelevant(object)
      : !isReservation(object) || wanted.has(treeOfTarget(object, settings, trees));
  return { ...state, objects: state.objects.filter(bears) };
}

const isReservation = is(kinds.Reservation);

function treeOfTarget(
  { spec: { targetRef } }: Reservation,
  settings: readonly KubeObject[],
  trees: ReadonlyMap<string, string>,
): string {
  if (targetRef.kind === 'ClusterQueue') return trees.get(targetRef.name) ?? '';
  const parentOf = (cohort: string): string | undefined =>
    settings.find((each): each is Cohort => each.metadata.name === cohort && is(kinds.Cohort)(each))?.spec.parentName;
  return treeOf({ metadata: targetRef, spec: { cohortName: targetRef.name } }, parentOf);
}

/** For each ClusterQueue, a name that those of its cohort tree share. */
function treesOf(settings: readonly KubeObject[]): Map<string, string> {
  const parents = new Map(
    settings.filter(is(kinds.Cohort)).map(({ metadata, spec }) => [metadata.name, spec.parentName]),
  );
  const queues = settings.filter(is(kinds.ClusterQueue));
  return new Map(queues.map((queue) => [queue.metadata.name, treeOf(queue, (cohort) => parents.get(cohort))]));
}

/** For each tree that has a flavor with a topology, the nodes of such flavors. */
function nodesByTree(
  settings: readonly KubeObject[],
  trees: ReadonlyMap<string, string>,
): Map<string | undefined, Set<Node>> {
  const nodes = settings.filter(is(kinds.Node));
  const placed = settings.filter(is(kinds.ResourceFlavor)).filter(({ spec }) => spec.topologyName);
  const byFlavor = new Map(
    placed.map(({ metadata, spec: { nodeLabels: matchLabels } }) => [
      metadata.name,
      nodes.filter((node) => matchesSelector({ matchLabels }, node.metadata.labels ?? {})),
    ]),
  );
  const flavorsByTree = new Map<string | undefined, Set<string>>();
  for (const queue of settings.filter(is(kinds.ClusterQueue))) {
    for (const name of flavorNamesOf(queue))
      if (byFlavor.has(name)) getOrCreate(flavorsByTree, trees.get(queue.metadata.name), () => new Set()).add(name);
  }
  return new Map(
    flavorsByTree
      .entries()
      .map(([tree, flavors]) => [tree, new Set(flavors.values().flatMap((name) => byFlavor.get(name) ?? []))]),
  );
}
