// The names, annotations and counts of an elastic job's slices.
import { Keys, keyOf, type Configuration, type PodSet, type Workload } from '@sluice/api';
import { setIn } from '../../base/json.ts';
import type { Unit } from '../../sdk/contract.ts';
import { workloadNameOf } from '../../sdk/naming.ts';
import { chainNameOf } from '../elastic/chain.ts';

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
  };
  return { ...unit, workloadName, annotations };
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
    return hasQuota ? counted : setIn(counted, ['topologyRequest', 'subGroupCount'], ranks?.subGroupCount);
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
