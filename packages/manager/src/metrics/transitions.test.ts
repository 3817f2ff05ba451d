import { timestamp } from '@sluice/api';
import { expect, test } from 'vitest';
import { countTransitions } from './transitions.ts';

const NOW = 100;

/** `Admitted@20` has been true since second 20, and `!PodsReady:WaitForRecovery@50` false, with that reason. */
function workloadWith(conditions, status = {}) {
  const parsed = conditions
    .matchAll(/(!?)(\w+)(?::(\w+))?(?:@(\d+))?/g)
    .map(([, not, type, reason = type, at = NOW]) => ({
      type,
      reason,
      status: not ? 'False' : 'True',
      lastTransitionTime: timestamp(at * 1000),
    }));
  return { metadata: { creationTimestamp: timestamp(0) }, spec: {}, status: { conditions: [...parsed], ...status } };
}

const RUNS = 'QuotaReserved@10 Admitted@20';
const evictions = (count) => ({
  schedulingStats: { evictions: [{ reason: 'Deactivated', underlyingCause: 'AdmissionCheck', count }] },
});

test.each([
  { name: 'a change of reason is nothing', from: '!QuotaReserved:A', to: '!QuotaReserved:B', want: [] },
  {
    name: 'an admission waits from the last requeueing',
    from: 'Requeued@70',
    to: 'Requeued@70 QuotaReserved Admitted',
    want: [
      'quota_reserved_workloads_total',
      'quota_reserved_wait_time_seconds 30',
      'admitted_workloads_total',
      'cohort_subtree_admitted_workloads_total',
      'admission_wait_time_seconds 30',
    ],
  },
  {
    name: 'checks are timed from the reservation',
    from: 'QuotaReserved@60',
    to: 'QuotaReserved@60 Admitted',
    status: { admissionChecks: [{}] },
    want: [
      'admitted_workloads_total',
      'cohort_subtree_admitted_workloads_total',
      'admission_wait_time_seconds 100',
      'admission_checks_wait_time_seconds 40',
    ],
  },
  {
    name: 'ready Pods are timed twice',
    from: RUNS,
    to: `${RUNS} PodsReady`,
    want: ['ready_wait_time_seconds 100', 'admitted_until_ready_wait_time_seconds 80'],
  },
  {
    name: 'a recovery adds nothing to the waits for readiness',
    from: `${RUNS} !PodsReady:WaitForRecovery@95`,
    to: `${RUNS} PodsReady:Recovered`,
    want: ['workload_recovery_wait_time_seconds 5'],
  },
  {
    name: 'a first eviction is counted with its cause',
    from: `${RUNS} PodsReady@40`,
    to: `${RUNS} Evicted:DeactivatedDueToAdmissionCheck`,
    status: evictions(1),
    want: [
      'evicted_workloads_total Deactivated AdmissionCheck',
      'evicted_workloads_once_total Deactivated AdmissionCheck',
      'pods_ready_to_evicted_time_seconds Deactivated AdmissionCheck 60',
    ],
  },
  {
    name: 'a second is not counted as a first',
    from: RUNS,
    to: `${RUNS} Evicted`,
    status: evictions(2),
    want: ['evicted_workloads_total Deactivated AdmissionCheck'],
  },
  { name: 'one that only waited is not evicted', from: '', to: 'Evicted:Deactivated', want: [] },
  {
    name: 'a release is timed from the eviction',
    from: `${RUNS} Evicted:Preempted@88`,
    to: 'Evicted:Preempted@88',
    want: ['workload_eviction_latency_seconds Preempted 12'],
  },
  {
    name: 'the execution time includes earlier runs',
    from: RUNS,
    to: `${RUNS} Finished:WorkloadSliceReplaced`,
    status: { accumulatedPastExecutionTimeSeconds: 7 },
    want: ['finished_workloads_total', 'execution_time_seconds 87', 'replaced_workload_slices_total'],
  },
  { name: 'one that never ran has no execution time', from: '', to: 'Finished', want: ['finished_workloads_total'] },
])('$name', ({ from, to, status, want }) => {
  const counted = [];
  countTransitions(workloadWith(from), workloadWith(to, status), NOW * 1000, ({ name }, labels, value) =>
    counted.push([name.replace('kueue_', ''), ...Object.values(labels), value].filter(Boolean).join(' ')),
  );
  expect(counted).toEqual(want);
});
