import { Keys, findCondition, isTrue, type Configuration, type Workload } from '@sluice/api';
import {
  NOTHING,
  inTurn,
  normal,
  noting,
  remove,
  undeterred,
  update,
  type Effect,
  type Plan,
} from '../plan/effects.ts';
import { withoutFinalizer } from '../plan/metadata.ts';
import { Draft } from './draft.ts';
import { finish } from './eviction.ts';

export const dropFinalizer = (workload: Workload): Effect[] =>
  update(workload, withoutFinalizer(workload, Keys.resourceInUse));

export function finishWorkload(workload: Workload, reason: string, message: string, now: number): Effect[] {
  if (isTrue(workload, 'Finished')) return [];
  const draft = new Draft(workload, now);
  finish(draft, reason, message);
  return draft.effects();
}

/** Lets go of a Workload whose job is gone. */
export function abandon(workload: Workload, { featureGates }: Configuration, now: number): readonly Effect[] {
  // One that is being deleted frees its quota by going, which saves a write.
  const goesAtOnce = workload.metadata.deletionTimestamp && workload.metadata.finalizers?.join() === Keys.resourceInUse;
  const finishes = featureGates.FinishOrphanedWorkloads && !goesAtOnce;
  return undeterred(
    () => (finishes ? finishWorkload(workload, 'OwnerNotFound', "The Workload's job is gone", now) : []),
    () => dropFinalizer(workload),
  ).effects;
}

/** Deletes a finished Workload once its retention time is over. */
export function retire(workload: Workload, configuration: Configuration, now: number): Plan {
  const retention = configuration.objectRetentionPolicies?.workloads?.afterFinished;
  if (retention === undefined) return NOTHING;
  const due = Date.parse(findCondition(workload, 'Finished')!.lastTransitionTime) + retention;
  if (due > now) return { effects: [], wakeAt: due };
  const deleted = normal(workload, 'Deleted', `Deleted ${retention / 1000}s after it finished`);
  const effects = inTurn(
    () => dropFinalizer(workload),
    () => noting(remove(workload), deleted),
  );
  return { effects: effects.map((effect) => ({ ...effect, urgency: 'report' })) };
}
