import { Keys, isTrue, keyOf, kinds, type Workload } from '@sluice/api';
import { withAnnotations } from '@sluice/core';
import { typeKey } from '@sluice/core/internal';
import type { Module } from '../runtime.ts';

/** Only the scheduler sees it. It is never stored. */
const GATE = { [Keys.admissionGatedBy]: 'sluice.dev/unlisted-kind' };

/** Keeps Workloads out of line while their job's kind cannot be listed. They would take quota, or preempt, and not start. */
export const unlistedJobs: Module = ({ cache, scheduling, adapters }) => {
  const workloads = cache.watch(kinds.Workload);
  const jobKinds = new Set(adapters.map(({ kind }) => typeKey(kind)));
  const failing = new Set<string>();

  function update(workload: Workload): void {
    if (isTrue(workload, 'QuotaReserved') || isTrue(workload, 'Finished')) return;
    // Its admission may be on its way to the API server, so the quota must stay taken.
    if (scheduling.scheduler.standingOf(keyOf(workload))?.reservation) return;
    const isHeld = workload.metadata.ownerReferences?.some((owner) => failing.has(typeKey(owner)));
    scheduling.change((scheduler, now) => scheduler.upsert(isHeld ? withAnnotations(workload, GATE) : workload, now));
  }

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
