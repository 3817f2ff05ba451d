import { FieldManagers, findCondition, reclaimedCount, type Pod, type Workload } from '@sluice/api';
import type { Effect, ReconcileResult, WritePriority } from '../../base/effects.ts';
import type { Context } from '../../base/lookup.ts';
import { presentAmong, runsUnready } from '../../base/pods/activity.ts';
import { countIn, type PodContext } from '../../base/pods/lookup.ts';
import type { Unit } from '../../sdk/contract.ts';
import { Draft, statusEffect } from '../workloads/draft.ts';
import { setPodsReady } from '../workloads/pods-ready.ts';
import { setReclaimablePods } from '../workloads/reclaimable-pods.ts';

const isDeleted = ({ metadata }: Pod): boolean => !!metadata.deletionTimestamp;

/** Gives back the quota of the Pods that the job will not need again, once those Pods are gone. */
export function reportReclaimable(unit: Unit, workload: Workload, context: PodContext): ReconcileResult {
  const { reclaimable, podSets } = unit;
  let wakeAt: number | undefined;
  const effects = setReclaimablePods(workload, ({ name, count, minCount }) => {
    const spare = reclaimable?.[name] ?? 0;
    // After a partial admission the job counts from fewer Pods than its Workload does.
    const started = (minCount === undefined ? undefined : podSets?.find((own) => own.name === name)?.count) ?? count;
    const wanted = spare > 0 ? spare + Math.max(0, count - started) : 0;
    const stored = reclaimedCount(workload, name);
    if (wanted <= stored) return wanted;
    const seen = context.pods.of(workload);
    // The job's status knows of a Pod that the watch has yet to show.
    if (unit.terminating && !seen.some(isDeleted)) return stored;
    // A gated Pod counts too, since the write that ungates it may be under way.
    const pods = presentAmong(seen, context.configuration, context.now);
    wakeAt = pods.wakeAt;
    // An operator may replace a terminating Pod at any moment, and then both use quota.
    const unneeded = wanted - countIn(name, pods.present.filter(isDeleted));
    return Math.max(stored, Math.min(unneeded, count - countIn(name, pods.present)));
  });
  return { effects, wakeAt };
}

function applyCondition(draft: Draft, type: string, fieldManager: string, urgency: WritePriority): Effect[] {
  if (!draft.changed) return [];
  const owned = { conditions: [draft.condition(type)] };
  return [{ ...statusEffect(draft.workload, draft.status, fieldManager, owned), urgency }];
}

export function reportPodsReady(
  { ready, countsRunningPods }: Pick<Unit, 'ready' | 'countsRunningPods'>,
  workload: Workload,
  { configuration, now, pods }: Context & Partial<PodContext>,
): Effect[] {
  if (configuration.featureGates.DisableWaitForPodsReady) return [];
  const draft = new Draft(workload, now);
  // The first PodsReady condition is written with the Workload's first status.
  if (!draft.is('Admitted') && !findCondition(workload, 'PodsReady')) return [];
  setPodsReady(draft, ready && !(countsRunningPods && pods?.of(workload).some(runsUnready)));
  return applyCondition(draft, 'PodsReady', FieldManagers.podsReady, 'admit');
}

export function reportOwnCondition(unit: Unit, workload: Workload, now: number): Effect[] {
  const condition = unit.condition?.(workload);
  if (!condition) return [];
  const draft = new Draft(workload, now);
  draft.set(condition.type, condition.status === 'True', condition.reason, condition.message);
  return applyCondition(draft, condition.type, condition.fieldManager, 'act');
}

/** Whether a stopped job needs Pods again that its Workload has given back. It must not be admitted without them. */
export function needsReclaimedPods(unit: Unit, { spec, status }: Workload): boolean {
  const { held, elastic, reclaimable } = unit;
  if (!held || !unit.pause || elastic || spec.podSets.some(({ minCount }) => minCount !== undefined)) return false;
  return status?.reclaimablePods?.some(({ name, count }) => count > (reclaimable?.[name] ?? 0)) ?? false;
}
