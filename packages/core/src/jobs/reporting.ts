import { findCondition, type ReclaimablePod, type Workload } from '@sluice/api';
import type { Unit } from '../adapter/contract.ts';
import type { Effect, Urgency } from '../plan/effects.ts';
import { sameJson, unlessEmpty } from '../plan/json.ts';
import type { Context } from '../plan/lookup.ts';
import { Draft, FieldManagers, statusEffect } from '../workload/draft.ts';
import { setPodsReady } from '../workload/pods-ready.ts';

export function reportReclaimable({ reclaimable }: Unit, workload: Workload): Effect[] {
  const stored = workload.status?.reclaimablePods ?? [];
  const wanted = (workload.spec.podSets ?? [])
    .map(({ name, count }): ReclaimablePod => ({ name, count: Math.min(count, reclaimable?.[name] ?? 0) }))
    .filter(({ count }) => count > 0);
  if (wanted.length === stored.length && wanted.every((entry) => stored.some((other) => sameJson(entry, other))))
    return [];
  const owned = { reclaimablePods: unlessEmpty(wanted) };
  return [statusEffect(workload, { ...workload.status, ...owned }, FieldManagers.reclaimablePods, owned)];
}

function loneCondition(draft: Draft, type: string, fieldManager: string, urgency: Urgency): Effect[] {
  if (!draft.changed) return [];
  const owned = { conditions: [draft.condition(type)] };
  return [{ ...statusEffect(draft.workload, draft.status, fieldManager, owned), urgency }];
}

export function reportPodsReady(
  { ready }: Pick<Unit, 'ready'>,
  workload: Workload,
  { configuration, now }: Context,
): Effect[] {
  if (configuration.featureGates.DisableWaitForPodsReady) return [];
  const draft = new Draft(workload, now);
  // The first one rides on the Workload's first status.
  if (!draft.is('Admitted') && !findCondition(workload, 'PodsReady')) return [];
  setPodsReady(draft, ready);
  return loneCondition(draft, 'PodsReady', FieldManagers.podsReady, 'admit');
}

export function reportOwnCondition(unit: Unit, workload: Workload, now: number): Effect[] {
  const condition = unit.condition?.(workload);
  if (!condition) return [];
  const draft = new Draft(workload, now);
  draft.set(condition.type, condition.status === 'True', condition.reason, condition.message);
  return loneCondition(draft, condition.type, condition.fieldManager, 'act');
}
