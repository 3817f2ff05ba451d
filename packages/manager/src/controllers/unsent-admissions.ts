import { keyOf, kinds } from '@sluice/api';
import { getIn } from '@sluice/core/internal';
import type { Module } from '../runtime.ts';

/**
 * In a burst, a Workload may be preempted while its admission still waits to be sent. It has started nothing, so the
 * admission is taken back. Storing it with its eviction would only make the preemptor wait for two more writes.
 */
export const unsentAdmissions: Module = ({ cache, reconcilers, scheduling, supervisor }) => {
  /** Each write is conditional on the stored version, so it may land until that has changed. */
  const mayBeStored = new Set<string>();
  reconcilers.observe({
    onSent(effect) {
      if (getIn(effect, ['status', 'admission'])) mayBeStored.add(keyOf(effect.object));
    },
  });
  cache.watch(kinds.Workload).listen((workload, old, key) => {
    if (workload?.metadata.resourceVersion !== old?.metadata.resourceVersion) mayBeStored.delete(key);
  });

  /** Such quota would go back to the variant, and not to the preemptor. */
  const isFromVariant = (key: string): boolean =>
    supervisor.read((scheduler) => scheduler.standingOf(key))?.hasVariants === true;

  scheduling.observe({
    onCycle(decisions) {
      for (const { kind, workload } of decisions)
        if (kind !== 'reserve' && !mayBeStored.has(workload) && !isFromVariant(workload))
          supervisor.change((scheduler) => scheduler.retract(workload));
    },
  });
};
