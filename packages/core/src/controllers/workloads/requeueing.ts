import { unlessEmpty } from '../../base/json.ts';
import { START_REFUSED } from './refused-start.ts';
import type { Rule } from './rule.ts';

/** Puts a released Workload back in line once the cause of its eviction is over. */
export const requeue: Rule = (draft, { standing: { queue } }) => {
  if (draft.is('QuotaReserved')) return;
  const { requeueAt, ...rest } = draft.status.requeueState ?? {};
  if (requeueAt) {
    if (!draft.reached(Date.parse(requeueAt))) return;
    draft.status.requeueState = unlessEmpty(rest);
    draft.hurry('admit');
  }

  const parked = draft.condition('Requeued');
  if (parked?.status !== 'False') return;
  const resume = (reason: string, message: string): void => {
    draft.set('Requeued', true, reason, message);
    draft.hurry('admit');
  };
  if (parked.reason.startsWith('Deactivated')) {
    resume('Reactivated', 'The Workload is active again');
  } else if (['PodsReadyTimeout', 'AdmissionCheck', START_REFUSED].includes(parked.reason)) {
    resume('BackoffFinished', 'The backoff is over');
  } else if (parked.reason === 'ClusterQueueStopped' && queue.clusterQueue?.spec.stopPolicy === 'None') {
    resume('ClusterQueueRestarted', 'The ClusterQueue is no longer stopped');
  } else if (parked.reason === 'LocalQueueStopped' && queue.localQueue?.spec.stopPolicy === 'None') {
    resume('LocalQueueRestarted', 'The LocalQueue is no longer stopped');
  }
};
