import { Keys, kinds, type ClusterQueue, type KubeObject } from '@sluice/api';
import { NO_EFFECTS, update, withFinalizer, withoutFinalizer } from '@sluice/core/internal';
import type { Index, Kind, Lookup } from '@sluice/core/internal';
import type { Module, Runtime } from '../runtime.ts';

const byFlavor: Index<ClusterQueue> = ({ spec }) =>
  spec.resourceGroups?.flatMap(({ flavors }) => flavors.map(({ name }) => name)) ?? [];

const byCheck: Index<ClusterQueue> = ({ spec }) =>
  spec.admissionChecksStrategy?.admissionChecks.map(({ name }) => name) ?? [];

/** Makes objects of a kind outlive their deletion for as long as they are in use. Returns the function that enqueues one. */
export function protect<T extends KubeObject>(
  { cache, reconcilers }: Runtime,
  kind: Kind<T>,
  isInUse: (name: string, cluster: Lookup) => boolean,
): (name: string) => void {
  const store = cache.watch(kind);
  const enqueue = reconcilers.add(`${kind.kind}/finalizer`, {
    reconcile(name, { cluster }) {
      const object = store.get(name);
      if (!object) return NO_EFFECTS;
      const isDeleted = !!object.metadata.deletionTimestamp;
      if (isDeleted && isInUse(name, cluster)) return NO_EFFECTS;
      return { effects: update(object, (isDeleted ? withoutFinalizer : withFinalizer)(object, Keys.resourceInUse)) };
    },
  });
  store.listen((_object, _old, key) => enqueue(key));
  return enqueue;
}

export const finalizers: Module = (runtime) => {
  const { scheduling, supervisor, cache } = runtime;
  protect(
    runtime,
    kinds.ResourceFlavor,
    (name, cluster) => cluster.list(kinds.ClusterQueue, byFlavor, name).length > 0,
  );
  protect(runtime, kinds.AdmissionCheck, (name, cluster) => cluster.list(kinds.ClusterQueue, byCheck, name).length > 0);
  const queues = cache.watch(kinds.ClusterQueue);
  const enqueue = protect(runtime, kinds.ClusterQueue, (name) =>
    supervisor.read((scheduler) => !!scheduler.clusterQueueReport(name)?.reservingWorkloads, queues.get(name)),
  );
  scheduling.listen(({ clusterQueues }) => {
    for (const name of clusterQueues) if (queues.get(name)?.metadata.deletionTimestamp) enqueue(name);
  });
};
