import { Keys, isTrue, keyOf, kinds, type OwnerReference, type Workload } from '@sluice/api';
import { setIn, typeKey, update, type Effect, type Index, type Lookup } from '@sluice/core/internal';
import type { Runtime } from '../runtime/runtime.ts';

const byPriorityClass: Index<Workload> = ({ spec: { priorityClassRef } }) =>
  priorityClassRef?.kind === 'WorkloadPriorityClass' ? [priorityClassRef.name] : [];

/** Returns the step of a Workload's plan that makes its priority follow its WorkloadPriorityClass. */
export function repricing(
  { cache, adapters }: Runtime,
  touch: (key: string) => void,
): (workload: Workload, cluster: Lookup) => Effect[] {
  const table = cache.watch(kinds.Workload);
  const jobKinds = new Set(adapters.map(({ kind }) => typeKey(kind)));
  const isOurs = (owner: OwnerReference): boolean => jobKinds.has(typeKey(owner));
  // A priority may be edited by hand, so it follows its class only when that changes.
  const due = new Set<string>();

  function reprice(workload: Workload, cluster: Lookup): Effect[] {
    if (!due.has(keyOf(workload))) return [];
    const value = cluster.get(kinds.WorkloadPriorityClass, byPriorityClass(workload)[0] ?? '')?.value;
    const isCopy = workload.metadata.labels?.[Keys.multiKueueOrigin] !== undefined;
    const follows = value !== undefined && !isCopy && !isTrue(workload, 'Finished');
    const effects = follows ? update(workload, setIn(workload, ['spec', 'priority'], value)) : [];
    if (effects.length === 0) due.delete(keyOf(workload));
    return effects;
  }

  table.listen((workload, old) => {
    const key = keyOf((workload ?? old)!);
    // Its class may have changed while it was being created, or while no manager ran.
    if (!old && workload?.metadata.ownerReferences?.some(isOurs) && workload.spec.priorityClassRef) due.add(key);
    if (!workload) due.delete(key);
  });
  cache.watch(kinds.WorkloadPriorityClass).listen((priorityClass, old) => {
    if (!priorityClass || priorityClass.value === old?.value) return;
    for (const key of table.list(byPriorityClass, priorityClass.metadata.name).map(keyOf)) {
      due.add(key);
      touch(key);
    }
  });
  return reprice;
}
