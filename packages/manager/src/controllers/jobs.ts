import { allKinds, keyOf, type KubeObject } from '@sluice/api';
import { NO_EFFECTS, reconcileJobs, typeKey, type Index } from '@sluice/core/internal';
import type { Module } from '../runtime.ts';

/** Runs the life cycle of every job of the enabled kinds. */
export const jobs: Module = ({ cache, reconcilers, adapters, ancestry, adoptedJobs, pods }) => {
  for (const adapter of adapters) {
    const store = cache.watch(adapter.kind, { labelSelector: adapter.watchSelector, isOptional: true });
    // The colon keeps a group apart from an object of the same name.
    const byGroup: Index<KubeObject> = (job) => {
      const group = adapter.groupOf?.(job);
      return group === undefined ? [] : [`${job.metadata.namespace}:${group}`];
    };
    const requestKeyOf = (job: KubeObject): string => byGroup(job)[0] ?? keyOf(job);

    // The jobs that this manager finds when it begins to decide, or as soon after that as it can list them.
    let isFindDue = false;
    function findJobs(): void {
      if (!isFindDue || cache.isFailing(adapter.kind)) return;
      isFindDue = false;
      adoptedJobs.find(store.values());
    }
    cache.listenToRecovery(findJobs);

    const enqueue = reconcilers.add(adapter.name, {
      exists: (key) => store.get(key) !== undefined || store.list(byGroup, key).length > 0,
      mayKeepPlan: () => true,
      onStart() {
        isFindDue = true;
        findJobs();
      },
      reconcile(key, context) {
        if (!context.cluster.reliesOn(adapter.kind)) return NO_EFFECTS;
        const alone = store.get(key);
        const members = alone ? [alone].filter((one) => requestKeyOf(one) === key) : store.list(byGroup, key);
        context.cluster.listed += members.length;
        const [job, ...others] = members;
        const isUneditedSince = (time: number): boolean =>
          members.every((one) => adoptedJobs.isUneditedSince(time, one, context.cluster));
        const known = { ...context, ancestry, isUneditedSince, pods: pods.lookup(context.cluster) };
        const result = job ? reconcileJobs(adapter, [job, ...others], known) : NO_EFFECTS;
        adoptedJobs.note(`${adapter.name} ${key}`, result);
        return result;
      },
    });
    store.listen((job, old) => {
      if (old && !job) adoptedJobs.forget(old);
      for (const side of [job, old]) if (side) enqueue(requestKeyOf(side), [job, old]);
    });
  }
  // The scheduler may need one of the manager's own kinds, too.
  const own = new Set(allKinds.map(typeKey));
  for (const kind of adapters.flatMap(({ reads = [] }) => reads))
    cache.watch(kind, { isOptional: !own.has(typeKey(kind)) });
};
