import { isTrue, kinds, timestamp, type Workload } from '@sluice/api';

import type { World } from './world.ts';

export const CHECK = 'approval';

/** Installs an AdmissionCheck, and answers it for each Workload that gets quota. Once the faults stop, it approves all. */
export function runCheck({ store, timeline, dice, faults }: World): void {
  const { apiVersion, kind, plural } = kinds.AdmissionCheck;
  const metadata = { name: CHECK };
  const stamp = () => ({ message: '', lastTransitionTime: timestamp(timeline.now) });
  store.create(plural, { apiVersion, kind, metadata, spec: { controllerName: 'example.com/approval' } });
  const conditions = [{ type: 'Active', status: 'True', reason: 'Active', ...stamp() }];
  store.patchStatus(plural, metadata, { status: { conditions } });

  const asks = (workload?: Workload) =>
    isTrue(workload, 'QuotaReserved') &&
    !isTrue(workload, 'Evicted') &&
    workload.status.admissionChecks?.[0]?.state === 'Pending';

  store.listeners.add(({ plural, before, after }) => {
    if (plural !== 'workloads' || !asks(after) || asks(before)) return;
    timeline.after(dice.between(5, dice.pick([100, 5000])), () => {
      if (!asks(store.get('workloads', after.metadata))) return;
      const state = faults.isOn
        ? dice.pick(['Ready', 'Ready', 'Ready', 'Ready', 'Retry', 'Retry', 'Rejected'])
        : 'Ready';
      const delay = state === 'Retry' && dice.chance(0.5) ? { requeueAfterSeconds: dice.between(1, 10) } : {};
      const status = { admissionChecks: [{ name: CHECK, state, ...stamp(), ...delay }] };
      store.applyStatus('workloads', after.metadata, { status }, 'approver');
    });
  });
}
