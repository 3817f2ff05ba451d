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
      if (!object.metadata.deletionTimestamp)
        return { effects: update(object, withFinalizer(object, Keys.resourceInUse)) };
      return isInUse(name, cluster)
        ? NO_EFFECTS
        : { effects: update(object, withoutFinalizer(object, Keys.resourceInUse)) };
    },
  });
  store.listen((_object, _old, key) => enqueue(key));
  return enqueue;
}

export const finalizers: Module = (runtime) => {
  const { scheduling, supervisor, cache } = runtime;
  const namedBy =
    (index: Index<ClusterQueue>) =>
    (name: string, cluster: Lookup): boolean =>
      cluster.list(kinds.ClusterQueue, index, name).length > 0;
  protect(runtime, kinds.ResourceFlavor, namedBy(byFlavor));
  protect(runtime, kinds.AdmissionCheck, namedBy(byCheck));
  const queues = cache.watch(kinds.ClusterQueue);
  const enqueue = protect(runtime, kinds.ClusterQueue, (name) =>
    supervisor.read((scheduler) => !!scheduler.clusterQueueReport(name)?.reservingWorkloads, queues.get(name)),
  );
  scheduling.listen(({ clusterQueues }) => {
    for (const name of clusterQueues) if (queues.get(name)?.metadata.deletionTimestamp) enqueue(name);
  });
};
