import { unlessEmpty } from '../../base/json.ts';
import type { Rule } from './draft.ts';
import { START_REFUSED } from './refused-start.ts';

/** Requeues an evicted Workload once the cause of its eviction is over. */
export const requeue: Rule = (draft, { standing: { queue } }) => {
  if (draft.is('QuotaReserved')) return;
  const { requeueAt, ...rest } = draft.status.requeueState ?? {};
  if (requeueAt) {
    if (!draft.hasReached(Date.parse(requeueAt))) return;
    draft.status.requeueState = unlessEmpty(rest);
    draft.prioritize('admit');
  }

  const requeued = draft.condition('Requeued');
  if (requeued?.status !== 'False') return;
  const resume = (reason: string, message: string): void => {
    draft.set('Requeued', true, reason, message);
    draft.prioritize('admit');
  };
  if (requeued.reason.startsWith('Deactivated')) {
    resume('Reactivated', 'The Workload is active again');
  } else if (['PodsReadyTimeout', 'AdmissionCheck', START_REFUSED].includes(requeued.reason)) {
    resume('BackoffFinished', 'The backoff is over');
  } else if (requeued.reason === 'ClusterQueueStopped' && queue.clusterQueue?.spec.stopPolicy === 'None') {
    resume('ClusterQueueRestarted', 'The ClusterQueue is no longer stopped');
  } else if (requeued.reason === 'LocalQueueStopped' && queue.localQueue?.spec.stopPolicy === 'None') {
    resume('LocalQueueRestarted', 'The LocalQueue is no longer stopped');
  }
};
