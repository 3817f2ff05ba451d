import { Keys, kinds, toAmount, type KubeObject } from '@sluice/api';
import { setIn } from '@sluice/core';
import { is } from '../model/state.ts';
import { countIn } from '../trace/trace.ts';

/** Cores, bytes or counts, by resource. */
export type Units = Readonly<Record<string, number>>;

export function totalUnits(amounts: readonly (readonly [resource: string, amount: bigint])[]): Units {
  const totals = new Map<string, number>();
  for (const [resource, amount] of amounts) countIn(totals, resource, Number(amount) / Number(toAmount(resource, 1)));
  return Object.fromEntries(totals);
}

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
  return totalUnits(quotas.map(({ name, nominalQuota }) => [name, toAmount(name, nominalQuota)]));
}
