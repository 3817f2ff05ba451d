import { FieldManagers, type PodSet, type ReclaimablePod, type Workload } from '@sluice/api';
import type { Effect } from '../../base/effects.ts';
import { sameJson, unlessEmpty } from '../../base/json.ts';
import { statusEffect } from './draft.ts';

/** The write that says how many Pods of each pod set need no quota any more. */
export function setReclaimablePods(workload: Workload, countOf: (podSet: PodSet) => number): Effect[] {
  const stored = workload.status?.reclaimablePods ?? [];
  const wanted = workload.spec.podSets
    .map((podSet): ReclaimablePod => ({ name: podSet.name, count: Math.min(podSet.count, countOf(podSet)) }))
    .filter(({ count }) => count > 0);
  if (wanted.length === stored.length && wanted.every((entry) => stored.some((other) => sameJson(entry, other))))
    return [];
  const owned = { reclaimablePods: unlessEmpty(wanted) };
  return [statusEffect(workload, { ...workload.status, ...owned }, FieldManagers.reclaimablePods, owned)];
}
