import { Keys, Workload, isTrue, keyOf, kinds, type KubeObject, type OwnerReference } from '@sluice/api';
import { NOTHING, firstOf, undeterred, getIn, planOrphan, planWorkload, setIn, typeKey } from '@sluice/core/internal';
import type { Module } from '../runtime/runtime.ts';
import { repricing } from './repricing.ts';

/** Whatever is wrong with its templates, a Workload stays charged for its admission. */
const salvage = (stored: KubeObject): Workload | undefined =>
  Workload.safeParse(setIn(stored, ['spec', 'podSets'], undefined)).data;

const isDone = (workload: Workload): boolean =>
  isTrue(workload, 'Finished') && !workload.metadata.finalizers?.includes(Keys.resourceInUse);

/** A cluster may keep finished Workloads for ever, and nothing reads their templates again. */
function trim(workload: Workload): Workload {
  if (!isDone(workload)) return workload;
  const podSets = workload.spec.podSets.map((podSet) => ({ ...podSet, template: {} }));
  return setIn(workload, ['spec', 'podSets'], podSets);
}

/** Stores the scheduler's decisions, and runs each Workload's life cycle. */
export const workloads: Module = (runtime) => {
  const { cache, planner, scheduling, adapters } = runtime;
  const table = cache.watch(kinds.Workload, { salvage, trim });
  const jobKinds = new Set(adapters.map(({ kind }) => typeKey(kind)));
  const isOurs = (owner: OwnerReference): boolean => jobKinds.has(typeKey(owner));
  const reprice = repricing(runtime, (key) => touch(key));

  const touch: (key: string) => void = planner.add('workload', {
    exists: (key) => table.get(key) !== undefined,
    plan(key, context) {
      const workload = table.get(key);
      if (!workload) return NOTHING;
      const circumstances = {
        standing: scheduling.scheduler.standingOf(key) ?? { queue: {} },
        configuration: context.configuration,
        hasManagedJob: workload.metadata.ownerReferences?.some(isOurs) ?? false,
      };
      return firstOf(
        () => (isDone(workload) ? [] : planOrphan(workload, isOurs, context)),
        () =>
          undeterred(
            () => reprice(workload, context.cluster),
            () => planWorkload(workload, circumstances, context.now),
          ),
      );
    },
    onRefused(key, effect) {
      const reserves = getIn(effect, ['status', 'admission']) && !isTrue(table.get(key), 'QuotaReserved');
      if (reserves) scheduling.change((scheduler) => scheduler.retract(key));
    },
  });

  scheduling.follow(table);
  scheduling.listen((changes) => changes.workloads.forEach(touch));
  table.listen((workload, old) => touch(keyOf((workload ?? old)!)));
};
