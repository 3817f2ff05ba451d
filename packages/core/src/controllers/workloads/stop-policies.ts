import { mayRun } from '../../base/pods/lookup.ts';
import type { Rule } from './draft.ts';
import { evict, revokeReservation } from './eviction.ts';

/** A stopped or deleted queue takes back quota that is not in use yet. Only HoldAndDrain evicts a Workload whose job may run. */
export const applyStopPolicies: Rule = (draft, { standing: { queue } }) => {
  if (!draft.is('QuotaReserved') || draft.is('Evicted')) return;
  const queues = [
    ['LocalQueue', queue.localQueue],
    ['ClusterQueue', queue.clusterQueue],
  ] as const;
  for (const [kind, object] of queues) {
    const stopped = `${kind} ${object?.metadata.name} is stopped`;
    if (mayRun(draft.workload) || draft.is('Finished')) {
      if (object?.spec.stopPolicy === 'HoldAndDrain') evict(draft, { reason: `${kind}Stopped`, message: stopped });
    } else if (!object || object.metadata.deletionTimestamp) {
      return revokeReservation(draft, 'Misconfigured', `The ${kind} is missing or being deleted`);
    } else if (object.spec.stopPolicy !== 'None') {
      return revokeReservation(draft, 'Suspended', stopped);
    }
  }
};
