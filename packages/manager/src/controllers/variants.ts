import { keyOf, kinds, variantOf, type Workload } from '@sluice/api';
import { reconcileVariants, type Index, type Standing } from '@sluice/core/internal';
import type { Module } from '../runtime.ts';

const byParent: Index<Workload> = (workload) => [variantOf(workload)?.parent ?? []].flat();

/** The feature gate ConcurrentAdmission. A key is that of a parent. */
export const variants: Module = ({ cache, reconcilers, scheduling, supervisor, configuration }) => {
  if (!configuration.featureGates.ConcurrentAdmission) return;
  const store = cache.watch(kinds.Workload);
  const standingOf = (workload: Workload): Standing | undefined =>
    supervisor.read((scheduler) => scheduler.standingOf(keyOf(workload)), workload);

  const enqueue = reconcilers.add('variants', {
    exists: (key) => store.get(key) !== undefined || store.list(byParent, key).length > 0,
    reconcile(key, { now }) {
      const context = { configuration, now, standingOf };
      const { handOver, ...result } = reconcileVariants(store.get(key), store.list(byParent, key), context);
      if (!handOver) return result;
      supervisor.change((scheduler) => scheduler.handOver(handOver.variant, handOver.admission, handOver.checks, now));
      reconcilers.hasten('workload', key, 'admit');
      return result;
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
