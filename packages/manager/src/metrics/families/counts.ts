import { bothQueues, cohort, counter, doubling, histogram, queue, type Family } from './family.ts';

const waits = (count: number): number[] => [1, ...doubling(2.5, count - 1)];
const PROMETHEUS_DEFAULT = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10];
const CLASS = 'priority_class';

const wait = (name: string, help: string): Family<typeof CLASS> =>
  histogram(name, [CLASS], help, { ...bothQueues, bounds: waits(14) });
const byWorker = (name: string, help: string): Family<'cluster'> => counter(name, ['cluster'], help, queue);

/** Counted by the leader as things happen. */
export const counts = {
  attempts: counter(
    'kueue_admission_attempts_total',
    ['result'],
    'Scheduling cycles: `success` if one gave quota, else `inadmissible`.',
  ),
  attemptTime: histogram('kueue_admission_attempt_duration_seconds', ['result'], 'The time of a scheduling cycle.', {
    bounds: PROMETHEUS_DEFAULT,
  }),
  reserved: counter('kueue_quota_reserved_workloads_total', [CLASS], 'Times that a Workload got quota.', bothQueues),
  admitted: counter('kueue_admitted_workloads_total', [CLASS], 'Admissions.', {
    ...queue,
    local: { byWorkload: true },
  }),
  subtreeAdmitted: counter(
    'kueue_cohort_subtree_admitted_workloads_total',
    [CLASS],
    'Admissions in the subtree.',
    cohort,
  ),
  finished: counter('kueue_finished_workloads_total', [CLASS], 'Workloads that have finished.', bothQueues),
  reservationWait: wait('kueue_quota_reserved_wait_time_seconds', 'From creation or requeueing to quota.'),
  admissionWait: histogram('kueue_admission_wait_time_seconds', [CLASS], 'From creation or requeueing to admission.', {
    ...queue,
    bounds: waits(16),
    local: { bounds: waits(14), byWorkload: true },
  }),
  checksWait: wait(
    'kueue_admission_checks_wait_time_seconds',
    'From quota to admission, where there are admission checks.',
  ),
  readyWait: wait('kueue_ready_wait_time_seconds', 'From creation or requeueing until the Pods are ready.'),
  startWait: wait('kueue_admitted_until_ready_wait_time_seconds', 'From admission until the Pods are ready.'),
  recoveryWait: wait(
    'kueue_workload_recovery_wait_time_seconds',
    'From the loss of a ready Pod until all are ready again.',
  ),
  executionTime: histogram(
    'kueue_execution_time_seconds',
    [CLASS],
    'How long a finished Workload was admitted, over all its runs.',
    { ...bothQueues, bounds: waits(16) },
  ),
  evicted: counter('kueue_evicted_workloads_total', [CLASS, 'reason', 'underlying_cause'], 'Evictions.', bothQueues),
  evictedOnce: counter(
    'kueue_evicted_workloads_once_total',
    [CLASS, 'reason', 'underlying_cause'],
    'Evictions, once for each Workload and cause.',
    queue,
  ),
  readyUntilEvicted: histogram(
    'kueue_pods_ready_to_evicted_time_seconds',
    ['reason', 'underlying_cause'],
    'How long the Pods had been ready at an eviction.',
    { ...queue, bounds: waits(14) },
  ),
  evictionLatency: histogram(
    'kueue_workload_eviction_latency_seconds',
    ['reason'],
    'From an eviction until the quota is released.',
    { ...queue, bounds: waits(14) },
  ),
  preempted: counter(
    'kueue_preempted_workloads_total',
    ['reason'],
    "Preemptions, by the preemptor's ClusterQueue.",
    queue,
  ),
  recomputations: counter(
    'kueue_preemption_target_recomputations_total',
    ['result'],
    'Times that a head looked for other victims within a cycle: `new_targets`, `deferred_fit` or `skipped`.',
    queue,
  ),
  replacedSlices: counter(
    'kueue_replaced_workload_slices_total',
    [],
    'Workloads of elastic jobs that gave way to a larger one.',
    queue,
  ),
  creationLatency: histogram(
    'kueue_workload_creation_latency_seconds',
    ['job_kind'],
    'From the creation of a job to that of its Workload.',
    { bounds: doubling(0.01, 11) },
  ),
  gateRemoval: histogram(
    'kueue_pod_scheduling_gate_removal_seconds',
    ['name', 'is_group'],
    "From admission until a Pod's scheduling gate is removed.",
    { ...queue, bounds: PROMETHEUS_DEFAULT },
  ),
  dispatched: byWorker('multikueue_workloads_dispatched_total', 'Copies of Workloads made on a worker cluster.'),
  admittedOnWorker: byWorker('multikueue_workloads_admitted_total', 'Admissions to a worker cluster.'),
  evictedOnWorker: counter(
    'multikueue_workloads_evicted_total',
    ['cluster', 'reason'],
    'Copies that a worker cluster has evicted.',
    queue,
  ),
};
