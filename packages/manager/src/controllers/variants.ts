import { keyOf, kinds, variantOf, type Workload } from '@sluice/api';
import { NO_EFFECTS, reconcileVariants, type Index, type Standing } from '@sluice/core/internal';
import type { Module } from '../runtime.ts';

const byParent: Index<Workload> = (workload) => [variantOf(workload)?.parent ?? []].flat();

/** The feature gate ConcurrentAdmission. A key is that of a parent. */
export const variants: Module = ({ cache, reconcilers, scheduling, supervisor, configuration }) => {
  if (!configuration.featureGates.ConcurrentAdmission) return;
  const store = cache.watch(kinds.Workload);
  const standingOf = (workload: Workload): Standing | undefined =>
    supervisor.read((scheduler) => scheduler.standingOf(keyOf(workload)), workload);

  const enqueue: (key: string) => void = reconcilers.add('variants', {
    exists: (key) => store.get(key) !== undefined || store.list(byParent, key).length > 0,
    reconcile(key, { now }) {
      const [parent, owned] = [store.get(key), store.list(byParent, key)];
      // One write must not free a variant's quota while another, which hands it to the parent, may still be stored.
      const isWriting = (workload: Workload): boolean => reconcilers.isWriting(workload, () => enqueue(key));
      if ([parent ?? [], owned].flat().some(isWriting)) return NO_EFFECTS;
      return reconcileVariants(parent, owned, { configuration, now, standingOf });
    },
  });

  const enqueueFamily = (workload: Workload | undefined): void =>
    workload && enqueue(variantOf(workload)?.parent ?? keyOf(workload));
  store.listen((workload, old) => enqueueFamily(workload ?? old));
  scheduling.listen((changes) => changes.workloads.forEach((key) => enqueueFamily(store.get(key))));
  cache.watch(kinds.ClusterQueue).listen((queue, old) => {
    if (!queue?.spec.concurrentAdmissionPolicy || queue.metadata.generation === old?.metadata.generation) return;
    for (const workload of store.values()) enqueueFamily(workload);
  });
};
