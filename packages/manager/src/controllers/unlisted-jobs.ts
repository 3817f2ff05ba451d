import { Keys, isTrue, keyOf, kinds, type Workload } from '@sluice/api';
import { typeKey, withAnnotations } from '@sluice/core/internal';
import type { Module } from '../runtime.ts';

/** Only the scheduler sees it. It is never stored. */
const GATE = { [Keys.admissionGatedBy]: 'sluice.dev/unlisted-kind' };

/** Gates pending Workloads while their job's kind cannot be listed. They would take quota, or preempt, and not start. */
export const unlistedJobs: Module = ({ cache, supervisor, adapters }) => {
  const workloads = cache.watch(kinds.Workload);
  const jobKinds = new Set(adapters.map(({ kind }) => typeKey(kind)));
  const failing = new Set<string>();
  const isPending = (workload: Workload): boolean =>
    !isTrue(workload, 'QuotaReserved') && !isTrue(workload, 'Finished');
  const gated = (workload: Workload): Workload =>
    workload.metadata.ownerReferences?.some((owner) => failing.has(typeKey(owner)))
      ? withAnnotations(workload, GATE)
      : workload;

  function update(workload: Workload): void {
    if (!isPending(workload)) return;
    supervisor.change((scheduler, now) => {
      // An admission may be on its way to the API server, and its quota must stay taken.
      if (!scheduler.standingOf(keyOf(workload))?.reservation) scheduler.upsert(gated(workload), now);
    }, workload);
  }

  supervisor.addSource(() => (failing.size > 0 ? workloads.values().filter(isPending).map(gated) : []));
  workloads.listen((workload) => workload && failing.size > 0 && update(workload));
  cache.listenToHealth(({ kind, isOptional, failure }) => {
    const key = typeKey(kind);
    if (!isOptional || !jobKinds.has(key) || failing.has(key) === (failure !== undefined)) return;
    if (!failing.delete(key)) failing.add(key);
    for (const workload of workloads.values()) {
      if (workload.metadata.ownerReferences?.some((owner) => typeKey(owner) === key)) update(workload);
    }
  });
};
