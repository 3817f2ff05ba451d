import { Keys, kinds, type Pod } from '@sluice/api';
import { NO_EFFECTS, controllerOf, isImported, reconcileImported, typeKey } from '@sluice/core/internal';
import type { Module } from '../runtime.ts';

/** Its gates are left out: a Pod that still waits at another's gate keeps its quota. */
function trim({ apiVersion, kind, metadata: whole, status }: Pod): Pod {
  const { name, namespace, uid, deletionTimestamp, deletionGracePeriodSeconds } = whole;
  const metadata = { name, namespace, uid, deletionTimestamp, deletionGracePeriodSeconds };
  return { apiVersion, kind, metadata, spec: {}, status: { phase: status?.phase } };
}

/** Stands in for the Pod adapter where that is off. Imported Pods are watched only while one of them holds quota. */
export const importedPods: Module = ({ cache, reconcilers, adapters }) => {
  if (adapters.some(({ kind }) => typeKey(kind) === typeKey(kinds.Pod))) return;
  const workloads = cache.watch(kinds.Workload);
  const pods = cache.watchPrivately(kinds.Pod, { labelSelector: `${Keys.managed}=true`, trim, isOptional: true });
  const imported = new Set<string>();

  const enqueue = reconcilers.add('imported-pod', {
    exists: (key) => imported.has(key),
    reconcile(key, context) {
      const workload = imported.has(key) ? workloads.get(key) : undefined;
      const pod =
        workload && context.cluster.get(pods.kind, controllerOf(workload)?.name ?? '', workload.metadata.namespace);
      return workload && pod ? reconcileImported(workload, pod, context) : NO_EFFECTS;
    },
  });

  workloads.listen((workload, _old, key) => {
    if (workload && isImported(workload)) imported.add(key);
    else if (!imported.delete(key)) return;
    if (imported.size > 0) pods.start();
    else pods.clear();
    enqueue(key);
  });
};
