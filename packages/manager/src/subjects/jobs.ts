import { keyOf, kinds, type KubeObject } from '@sluice/api';
import { NOTHING, planJobs, type Index } from '@sluice/core';
import type { Module } from '../runtime/runtime.ts';

/** Runs the life cycle of every job of the enabled kinds. */
export const jobs: Module = ({ cache, planner, adapters, ancestry, adoption }) => {
  cache.watch(kinds.PriorityClass);
  for (const adapter of adapters) {
    const table = cache.watch(adapter.kind, { labelSelector: adapter.watchSelector });
    // The colon keeps a group apart from an object of the same name.
    const byGroup: Index<KubeObject> = (job) => {
      const group = adapter.groupOf?.(job);
      return group === undefined ? [] : [`${job.metadata.namespace}:${group}`];
    };
    const subjectOf = (job: KubeObject): string => byGroup(job)[0] ?? keyOf(job);

    const touch = planner.add(adapter.name, {
      exists: (key) => table.get(key) !== undefined || table.list(byGroup, key).length > 0,
      onStart: () => adoption.find(table.values()),
      plan(key, context) {
        const alone = table.get(key);
        const [job, ...others] = alone ? [alone].filter((one) => subjectOf(one) === key) : table.list(byGroup, key);
        const isUneditedSince = (time: number): boolean =>
          [job!, ...others].every((one) => adoption.isUneditedSince(time, one, context.cluster));
        const plan = job ? planJobs(adapter, [job, ...others], { ...context, ancestry, isUneditedSince }) : NOTHING;
        adoption.note(`${adapter.name} ${key}`, plan);
        return plan;
      },
    });
    table.listen((job, old) => {
      if (old && !job) adoption.forget(old);
      for (const side of [job, old]) if (side) touch(subjectOf(side));
    });
  }
  for (const kind of adapters.flatMap(({ reads = [] }) => reads)) cache.watch(kind);
};
