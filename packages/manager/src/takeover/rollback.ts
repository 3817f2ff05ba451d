import type { KubeObject } from '@sluice/api';
import { managersOfSpecField, referenceTo, rollbackHazardOf } from '@sluice/core/internal';
import type { Runtime } from '../runtime.ts';
import { FIELD_MANAGER } from '../reconcile/writes.ts';
import { takeoverAction, type TakeoverAction } from './actions.ts';

/** A Workload that Kueue wrote is as Kueue wants it. */
const hasOurPodSets = (workload: KubeObject | undefined): boolean =>
  managersOfSpecField(workload, 'podSets').includes(FIELD_MANAGER);

/** The jobs that Sluice has queued, and that would not go on undisturbed under Kueue. */
export async function rollbackNotes(runtime: Runtime): Promise<TakeoverAction[]> {
  const { adapters, cache, clock, configuration, apiReader } = runtime;
  const notes: TakeoverAction[] = [];
  for (const adapter of adapters) {
    for (const job of cache.find(adapter.kind)?.values() ?? []) {
      const cause = await apiReader.decide((cluster) => {
        const hazard = rollbackHazardOf(adapter, job, { cluster, configuration, now: clock.now() });
        // The cache keeps no managed fields.
        const stored = hazard && cluster.getLive(referenceTo(hazard.workload), job.metadata.namespace);
        return hasOurPodSets(stored) ? hazard?.cause : undefined;
      });
      if (cause) notes.push(takeoverAction('note', job, cause));
    }
  }
  return notes;
}
