import { kinds } from '@sluice/api';
import { NO_EFFECTS, reconcileHubQuota, type Kind, type WorkerCluster } from '@sluice/core/internal';
import type { Runtime } from '../runtime.ts';

export interface HubQuota {
  /** What it reads on each worker, whoever has created it. */
  readonly kinds: readonly Kind[];
  /** A worker's queues or its connection have changed. */
  refresh(): void;
}

/** The feature gate MultiKueueManagerQuotaAutomation. */
export function hubQuota(
  { cache, reconcilers, configuration }: Runtime,
  workerOf: (name: string) => WorkerCluster,
): HubQuota {
  if (!configuration.featureGates.MultiKueueManagerQuotaAutomation) return { kinds: [], refresh() {} };
  const queues = cache.watch(kinds.ClusterQueue);
  const enqueue = reconcilers.add('multikueue-quota', {
    reconcile(name, context) {
      const queue = queues.get(name);
      return queue ? reconcileHubQuota(queue, { ...context, workerOf }) : NO_EFFECTS;
    },
  });
  queues.listen((_queue, _old, name) => enqueue(name));
  return {
    kinds: [kinds.ClusterQueue, kinds.LocalQueue],
    refresh() {
      for (const { metadata, spec } of queues.values()) if (spec.admissionChecksStrategy) enqueue(metadata.name);
    },
  };
}
