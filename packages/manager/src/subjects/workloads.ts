import { Keys, Workload, isTrue, keyOf, kinds, type KubeObject, type OwnerReference } from '@sluice/api';
import {
  NOTHING,
  firstOf,
  undeterred,
  getIn,
  planOrphan,
  planWorkload,
  setIn,
  typeKey,
  update,
} from '@sluice/core/internal';
import type { Effect, Index, Lookup } from '@sluice/core/internal';
import type { Module } from '../runtime/runtime.ts';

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

const byPriorityClass: Index<Workload> = ({ spec: { priorityClassRef } }) =>
  priorityClassRef?.kind === 'WorkloadPriorityClass' ? [priorityClassRef.name] : [];

/** Stores the scheduler's decisions, and runs each Workload's life cycle. */
export const workloads: Module = ({ cache, planner, scheduling, adapters }) => {
  const table = cache.watch(kinds.Workload, { salvage, trim });
  const jobKinds = new Set(adapters.map(({ kind }) => typeKey(kind)));
  const isOurs = (owner: OwnerReference): boolean => jobKinds.has(typeKey(owner));
  // A priority may be edited by hand, so it follows its class only when that changes.
  const repricing = new Set<string>();

  function reprice(workload: Workload, cluster: Lookup): Effect[] {
    if (!repricing.has(keyOf(workload))) return [];
    const value = cluster.get(kinds.WorkloadPriorityClass, byPriorityClass(workload)[0] ?? '')?.value;
    const isCopy = workload.metadata.labels?.[Keys.multiKueueOrigin] !== undefined;
    const follows = value !== undefined && !isCopy && !isTrue(workload, 'Finished');
    const effects = follows ? update(workload, setIn(workload, ['spec', 'priority'], value)) : [];
    if (effects.length === 0) repricing.delete(keyOf(workload));
    return effects;
  }

  const touch = planner.add('workload', {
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
  table.listen((workload, old) => {
    const key = keyOf((workload ?? old)!);
    // Its class may have changed while it was being created, or while no manager ran.
    if (!old && workload?.metadata.ownerReferences?.some(isOurs) && workload.spec.priorityClassRef) repricing.add(key);
    if (!workload) repricing.delete(key);
    touch(key);
  });
  cache.watch(kinds.WorkloadPriorityClass).listen((priorityClass, old) => {
    if (!priorityClass || priorityClass.value === old?.value) return;
    for (const key of table.list(byPriorityClass, priorityClass.metadata.name).map(keyOf)) {
      repricing.add(key);
      touch(key);
    }
  });
};
