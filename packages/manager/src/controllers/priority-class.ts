import { Keys, isTrue, keyOf, kinds, type KubeObject, type Workload } from '@sluice/api';
import { managersOfSpecField, referenceTo, setIn, update, type Effect, type Index } from '@sluice/core/internal';
import type { Runtime } from '../runtime.ts';
import type { View } from '../cache/view.ts';
import { FIELD_MANAGER } from '../reconcile/writes.ts';

const byPriorityClass: Index<Workload> = ({ spec: { priorityClassRef } }) =>
  priorityClassRef?.kind === 'WorkloadPriorityClass' ? [priorityClassRef.name] : [];

/** The API server records who set each field. With no record to go by, a priority counts as edited. */
function isPrioritySetByManager(workload: KubeObject): boolean {
  const managers = managersOfSpecField(workload, 'priority');
  return managers.length > 0 && managers.every((manager) => manager === FIELD_MANAGER || manager === 'kueue');
}

/**
 * Returns the step of a Workload's reconcile that makes its priority follow its WorkloadPriorityClass. A priority may be edited
 * by hand, and then gives way only to a change of the class that the leader sees happen.
 */
export function followPriorityClass(
  { cache, scheduling }: Runtime,
  enqueue: (key: string) => void,
): (workload: Workload, cluster: View) => Effect[] {
  const store = cache.watch(kinds.Workload);
  const due = new Map<string, 'always' | 'unlessEdited'>();

  function effectsFor(workload: Workload, cluster: View): Effect[] {
    const { name, namespace, labels } = workload.metadata;
    const value = cluster.get(kinds.WorkloadPriorityClass, byPriorityClass(workload)[0] ?? '')?.value;
    const isCopy = labels?.[Keys.multiKueueOrigin] !== undefined;
    if (value === undefined || value === workload.spec.priority || isCopy || isTrue(workload, 'Finished')) return [];
    if (due.get(keyOf(workload)) === 'unlessEdited') {
      // The cache keeps no managed fields. Reading the Workload makes its next change discard the live copy that has them.
      cluster.get(kinds.Workload, name, namespace);
      const stored = cluster.getLive(referenceTo(workload), namespace);
      if (!stored || !isPrioritySetByManager(stored)) return [];
    }
    return update(workload, setIn(workload, ['spec', 'priority'], value));
  }

  store.listen((workload, old, key) => {
    if (!workload?.spec.priorityClassRef) due.delete(key);
    // Its class may have changed while it was being created, or while no manager ran.
    else if (!old) due.set(key, 'unlessEdited');
    // An edit that comes after a change of the class stands.
    else if (due.has(key) && workload.spec.priority !== old.spec.priority) due.set(key, 'unlessEdited');
  });
  cache.watch(kinds.WorkloadPriorityClass).listen((priorityClass, old) => {
    if (!priorityClass || priorityClass.value === old?.value) return;
    for (const key of store.list(byPriorityClass, priorityClass.metadata.name).map(keyOf)) {
      due.set(key, scheduling.isRunning ? 'always' : 'unlessEdited');
      enqueue(key);
    }
  });

  return (workload, cluster) => {
    if (!due.has(keyOf(workload))) return [];
    const effects = effectsFor(workload, cluster);
    if (effects.length === 0 && !cluster.pendingRead && !cluster.isUnreliable) due.delete(keyOf(workload));
    return effects;
  };
}
