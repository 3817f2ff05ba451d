import { PODS_REMAINING } from '@sluice/api';
import { describeVerdict } from '../../scheduler/cycle/verdicts.ts';
import type { Draft, Rule } from './draft.ts';
import { evict, unadmit } from './eviction.ts';
import { formatPreemptor } from './preemptor.ts';

function secondsWaited(draft: Draft): number {
  const { creationTimestamp = '' } = draft.workload.metadata;
  const queued = draft.is('Requeued') ? draft.since('Requeued') : Date.parse(creationTimestamp);
  return Math.max(0, Math.round((draft.now - queued) / 1000));
}

/** Stores the scheduler's decision to give the Workload quota. */
export const reserve: Rule = (draft, { standing: { reservation } }) => {
  // An apply would merge the new admission into one that was left behind, so `syncAdmitted` removes that first.
  if (!reservation || draft.status.admission) return;
  const message = `Quota reserved in ClusterQueue ${reservation.clusterQueue}`;
  draft.status.admission = reservation;
  draft.status.resourceRequests = undefined;
  draft.set('QuotaReserved', true, 'QuotaReserved', message);
  for (const type of ['Evicted', 'Preempted', 'BlockedOnPreemptionGates']) {
    if (draft.is(type)) draft.set(type, false, 'QuotaReserved', `Previously: ${draft.condition(type)?.message}`);
  }
  draft.addEvent('QuotaReserved', `${message} after waiting ${secondsWaited(draft)}s`);
  draft.prioritize('admit');
};

/** Stores the scheduler's decision to preempt the Workload. */
export const evictForPreemption: Rule = (draft, { standing: { preemption } }) => {
  if (!preemption || !draft.is('QuotaReserved') || draft.is('Evicted')) return;
  const { key, uid, clusterQueue } = preemption.preemptor;
  const under = preemption.config ? `, under PreemptionConfig ${preemption.config}` : '';
  const message = `Preempted (${preemption.reason}) for ${formatPreemptor(key, clusterQueue)}${under}`;
  draft.set('Preempted', true, preemption.reason, message);
  evict(draft, { reason: 'Preempted', cause: preemption.config, message });

  const { apiVersion, kind, metadata } = draft.workload;
  const [namespace, name = ''] = key.split('/');
  const victim = `${metadata.namespace}/${metadata.name}`;
  const preemptor = { apiVersion, kind, metadata: { namespace, name, uid } };
  // Equal Events are merged into one, which would lose the time of each preemption.
  const preemptions = draft.status.schedulingStats?.evictions?.filter(({ reason }) => reason === 'Preempted') ?? [];
  const count = preemptions.reduce((total, each) => total + each.count, 0);
  draft.addEvent('Preempted', count > 1 ? `${message} (preemption ${count})` : message, { related: preemptor });
  draft.addEvent('PreemptedWorkload', `Preempted Workload ${victim} (${preemption.reason})`, { about: preemptor });
};

/** Stores a policy's decision to stop the Workload. */
export const evictForPolicy: Rule = (draft, { standing: { eviction } }) => {
  if (eviction && draft.is('QuotaReserved')) evict(draft, eviction);
};

/** Says why a Workload has no quota. */
export const setPendingReason: Rule = (draft, { standing: { verdict, requests, reservation } }) => {
  if (draft.is('QuotaReserved') || reservation) return;
  const stated = draft.condition('QuotaReserved');
  const blocking = draft.status.admissionChecks?.find(({ state }) => state === 'Retry' || state === 'Rejected');
  if (verdict) {
    const { reason, message } = describeVerdict(verdict, draft.workload.metadata.namespace);
    // The job's reconciler has written a more specific message.
    if (reason === 'OnHold') return;
    draft.set('QuotaReserved', false, reason, message);
    if (reason === 'PreemptionGated') draft.set('BlockedOnPreemptionGates', true, reason, message);
    draft.status.resourceRequests = requests ?? draft.status.resourceRequests;
    if (draft.condition('QuotaReserved') === stated) return;
    if (reason === 'AdmissionGated') draft.addEvent(reason, message);
    else if (reason !== 'Deactivated') draft.addWarningEvent(reason, message);
  } else if (blocking) {
    const message = `The admission check ${blocking.name} says ${blocking.state}, and must take that back first`;
    draft.set('QuotaReserved', false, 'PendingEvaluation', message);
  } else if (stated?.reason === 'Deactivated' || stated?.reason === 'AdmissionGated') {
    draft.set('QuotaReserved', false, 'PendingEvaluation', 'The Workload is waiting for its turn');
  }
};

export const noteClearedGates: Rule = (draft) => {
  const wasGated = draft.workload.status?.conditions?.some(({ reason }) => reason === 'AdmissionGated');
  const { reason } = draft.condition('QuotaReserved') ?? {};
  if (wasGated && reason !== 'AdmissionGated') draft.addEvent('AdmissionGateCleared', 'No admission gate remains');
};

/** Keeps `Admitted` in step with the quota, the checks and the placement. */
export const syncAdmitted: Rule = (draft) => {
  const { admission, admissionChecks = [] } = draft.status;
  if (!draft.is('QuotaReserved')) {
    draft.status.admission = undefined;
    draft.unset(PODS_REMAINING);
    if (admission) draft.prioritize('admit');
    if (draft.condition('QuotaReserved') && draft.condition('Admitted')?.reason !== 'NoReservation') unadmit(draft);
  } else if (draft.is('Admitted') || draft.is('Evicted')) {
    return;
  } else if (admissionChecks.some(({ state }) => state !== 'Ready')) {
    draft.set('Admitted', false, 'UnsatisfiedAdmissionChecks', 'Not every admission check is Ready');
  } else if (admission?.podSetAssignments?.some((assigned) => assigned.delayedTopologyRequest === 'Pending')) {
    draft.set('Admitted', false, 'PendingDelayedTopologyRequests', 'The Pods have not been placed yet');
  } else {
    draft.set('Admitted', true, 'Admitted', 'The Workload is admitted');
    draft.addEvent('Admitted', `Admitted by ClusterQueue ${admission?.clusterQueue}`);
    draft.prioritize('admit');
  }
};
