import { Keys, kinds, toAmount, type KubeObject } from '@sluice/api';
import { setIn } from '@sluice/core';
import { is } from '../model/state.ts';

/** Cores, bytes or pieces, by resource. */
export type Units = Readonly<Record<string, number>>;

export const unitsOf = (resource: string, amount: bigint): number => Number(amount) / Number(toAmount(resource, 1));

/** The objects as a cluster in which nothing has happened yet, and in which admission checks pass at once. */
export function withoutHistory(objects: readonly KubeObject[]): KubeObject[] {
  return objects.flatMap((object) => {
    if (object.kind === 'Workload' || object.metadata.annotations?.[Keys.workload]) return [];
    if (object.kind === 'ClusterQueue') return setIn(object, ['spec', 'admissionChecksStrategy'], undefined);
    if (object.kind !== 'QueuePolicy' && object.kind !== 'LocalQueue') return object;
    return setIn(setIn(object, ['status'], undefined), ['metadata', 'creationTimestamp'], undefined);
  });
}

/** The nominal quota of all ClusterQueues and Cohorts among the objects. */
export function capacityOf(objects: readonly KubeObject[]): Units {
  const owners = [...objects.filter(is(kinds.ClusterQueue)), ...objects.filter(is(kinds.Cohort))];
  const quotas = owners
    .flatMap(({ spec }) => spec.resourceGroups)
    .flatMap(({ flavors }) => flavors)
    .flatMap(({ resources }) => resources);
  const capacity = new Map<string, number>();
  for (const { name, nominalQuota } of quotas)
    capacity.set(name, (capacity.get(name) ?? 0) + unitsOf(name, toAmount(name, nominalQuota)));
  return Object.fromEntries(capacity);
}
