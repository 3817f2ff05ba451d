// The names, annotations and counts of an elastic job's slices.
import { Keys, keyOf, reclaimedCount, type Configuration, type PodSet, type Workload } from '@sluice/api';
import { setIn } from '../../base/json.ts';
import type { Unit } from '../../sdk/contract.ts';
import { workloadNameOf } from '../../sdk/naming.ts';
import { chainNameOf, grantedCount, hasFlavorsOnPods } from '../elastic/chain.ts';

/** The unit with the name and annotations for its next slice, which replaces `predecessor` or begins a chain. */
export function forNextSlice(
  unit: Unit,
  slices: readonly Workload[],
  configuration: Configuration,
  predecessor?: Workload,
): Unit {
  const { job } = unit;
  const { name, generation = 0 } = job.metadata;
  const taken = new Set(
    slices.flatMap(({ metadata }) => [
      metadata.name,
      metadata.annotations?.[Keys.workloadSliceName],
      metadata.annotations?.[Keys.workloadSliceReplacementFor]?.split('/')[1],
    ]),
  );
  // A job whose counts come from its children can grow many times in one generation.
  let workloadName = workloadNameOf(job, configuration, name, `${generation}`);
  for (let attempt = 1; taken.has(workloadName); attempt++) {
    workloadName = workloadNameOf(job, configuration, name, `${generation}_${attempt}`);
  }
  const annotations = {
    ...unit.annotations,
    [Keys.elasticJob]: 'true',
    [Keys.workloadSliceName]: predecessor ? chainNameOf(predecessor) : workloadName,
    ...(predecessor && { [Keys.workloadSliceReplacementFor]: keyOf(predecessor) }),
    ...optionsOfSlice(unit, configuration, predecessor),
  };
  return { ...unit, workloadName, annotations };
}

/** What the gates allow a slice. A running job keeps its templates, so only a chain that begins can have flavors on its Pods. */
function optionsOfSlice(
  { job }: Unit,
  { featureGates }: Configuration,
  predecessor?: Workload,
): Record<string, string> {
  const onPods = predecessor
    ? hasFlavorsOnPods(predecessor)
    : featureGates.ElasticJobsViaWorkloadSlicesFlavorChangeFromZero;
  const options: Record<string, string> = onPods ? { [Keys.flavorsOnPods]: 'true' } : {};
  const isPartial =
    featureGates.ElasticJobsViaWorkloadSlicesWithPartialReplicaScaleUp &&
    job.metadata.annotations?.[Keys.scaleUpStrategy] === 'partial';
  // A MultiKueue hub and its worker would each grant another part.
  if (!isPartial || !predecessor || predecessor.status?.clusterName) return options;
  const counts = predecessor.spec.podSets.map(({ name, count }) => `${name}=${count}`).join('&');
  return { ...options, [Keys.leastCounts]: predecessor.metadata.annotations?.[Keys.leastCounts] ?? counts };
}

/** A slice that got a part of its growth, with the counts of that part. The next slice asks for the rest. */
export function cutToGrant(slice: Workload): Workload {
  const podSets = slice.spec.podSets.map((podSet) => ({
    ...podSet,
    count: grantedCount(slice, podSet.name) + reclaimedCount(slice, podSet.name),
  }));
  return setIn(slice, ['spec', 'podSets'], podSets);
}

const countIn = (podSets: readonly Pick<PodSet, 'name' | 'count'>[] | undefined, name: string): number | undefined =>
  podSets?.find((podSet) => podSet.name === name)?.count;

export const outgrows = (unit: Unit, slice: Workload): boolean =>
  slice.spec.podSets.some(({ name, count }) => (countIn(unit.podSets, name) ?? 0) > count);

/** A slice with the job's counts. Under quota, nothing but a count may change. */
export function resized(slice: Workload, unit: Unit, { hasQuota = false } = {}): Workload {
  const podSets = slice.spec.podSets.map((podSet) => {
    const { count = podSet.count, ranks } = unit.podSets?.find(({ name }) => name === podSet.name) ?? {};
    const counted = { ...podSet, count };
    return hasQuota
      ? counted
      : setIn(setIn(counted, ['minCount'], undefined), ['topologyRequest', 'subGroupCount'], ranks?.subGroupCount);
  });
  return setIn(slice, ['spec', 'podSets'], podSets);
}

/** The unit limited to a slice's counts. Pods beyond those are gated, and count neither as unready nor reclaimable. */
export function limitedTo(slice: Workload, unit: Unit): Unit {
  const podSets = unit.podSets ?? [];
  const granted = podSets.map((podSet) => ({
    ...podSet,
    count: Math.min(podSet.count, countIn(slice.spec.podSets, podSet.name) ?? 0),
  }));
  const reclaimable = podSets.map(({ name, count }): [string, number] => {
    const needed = count - (unit.reclaimable?.[name] ?? 0);
    return [name, Math.max(0, (countIn(granted, name) ?? 0) - needed)];
  });
  return {
    ...unit,
    ready: unit.elastic?.isReadyWith(granted) ?? unit.ready,
    reclaimable: Object.fromEntries(reclaimable),
  };
}
