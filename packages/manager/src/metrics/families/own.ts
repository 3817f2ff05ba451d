import { counter, doubling, gauge, histogram } from './family.ts';

/** What Kueue has no series for, or gets from Go and controller-runtime. */
export const own = {
  resourceSeconds: counter(
    'sluice_resource_seconds_total',
    ['cluster_queue', 'namespace', 'local_queue', 'flavor', 'resource'],
    'Quota held, times the time for which it was held. For chargeback.',
  ),
  workloadsHeldForPods: gauge(
    'sluice_workloads_held_for_pods',
    ['cluster_queue', 'reason'],
    'Workloads whose run is over, and which hold quota for Pods that are `Stopping` or `LeftOver`.',
  ),
  quotaHeldForPods: gauge(
    'sluice_quota_held_for_pods',
    ['cluster_queue', 'reason', 'flavor', 'resource'],
    'The quota that they hold. It has a series only while they do.',
  ),
  waitingForDependencies: gauge(
    'sluice_workloads_waiting_for_dependencies',
    ['cluster_queue', 'reason'],
    'Workloads with the reason `WaitingForDependency`, `DependencyFailed`, `DependencyUnknown` or `DependencyCycle`. It has a series only while there are any.',
  ),
  budgetHours: gauge(
    'sluice_budget_hours',
    ['policy', 'resource'],
    'The resource-hours that a QueuePolicy allows in each period.',
  ),
  budgetSpentHours: gauge('sluice_budget_spent_hours', ['policy', 'resource'], 'Those that are spent in this period.'),
  users: gauge('sluice_users', ['policy'], 'The users that hold quota under a QueuePolicy with `perUser`.'),
  usersAtLimit: gauge('sluice_users_at_limit', ['policy'], 'Those of them that have reached one of its limits.'),
  reservedStart: gauge(
    'sluice_reserved_start_timestamp_seconds',
    ['cluster_queue'],
    'The start that backfill has reserved. It is +Inf while no time limit gives one.',
  ),
  pastShare: gauge(
    'sluice_past_share',
    ['kind', 'name'],
    'What fair sharing adds to the share of a borrower for its past.',
  ),
  reservationActive: gauge(
    'sluice_reservation_active',
    ['reservation', 'reason'],
    '1 if the next window of a Reservation can be met, and otherwise 0.',
  ),
  reservationOpen: gauge('sluice_reservation_open', ['reservation'], '1 while its window is open, and otherwise 0.'),
  reservationWindow: gauge(
    'sluice_reservation_window_timestamp_seconds',
    ['reservation', 'edge'],
    'The `start` and `end` of the window that is open, or else of the next.',
  ),
  reservationQuota: gauge('sluice_reservation_quota', ['reservation', 'flavor', 'resource'], 'What it sets aside.'),
  reservationWorkloads: gauge(
    'sluice_reservation_workloads',
    ['reservation', 'state'],
    'The Workloads that are `waiting` because of it, or are `in_the_way` of that window.',
  ),
  unplanned: gauge(
    'sluice_unplanned_objects',
    [],
    'Objects that have changed, and whose next write has yet to be worked out.',
  ),
  adopted: gauge(
    'sluice_adopted_mismatched_jobs',
    [],
    'Running jobs that did not match their Workload when this manager took over, and keep their quota all the same.',
  ),
  unlisted: gauge(
    'sluice_list_failing',
    ['api_version', 'kind'],
    '1 while a kind cannot be listed or watched, and otherwise 0. A kind whose CRD is not installed is empty, and does not fail.',
  ),
  writesWaiting: gauge(
    'sluice_writes_waiting',
    ['lane'],
    'Writes that wait for their turn in `act`, `admit`, `report` or `events`.',
  ),
  writesInFlight: gauge('sluice_writes_in_flight', ['lane'], 'Writes that are being sent.'),
  writes: counter(
    'sluice_writes_total',
    ['lane', 'outcome'],
    'Writes, by whether they were `stored`, met a `conflict`, were `refused` or `deferred`, or ended `unknown`.',
  ),
  droppedEvents: counter('sluice_events_dropped_total', [], 'Kubernetes Events that were given up.'),
  historyWaiting: gauge(
    'sluice_history_runs_waiting',
    [],
    'Runs that are new or have changed, and are not in the database yet.',
    { needs: '--history' },
  ),
  historyDropped: counter(
    'sluice_history_runs_dropped_total',
    [],
    'Runs that ended while too many waited. Those whose Workload is gone before the database is back are lost or estimated, and lie in a gap of the history.',
    { needs: '--history' },
  ),
  historyFailing: gauge('sluice_history_failing', [], '1 while the database cannot be written, and otherwise 0.', {
    needs: '--history',
  }),
  passTime: histogram(
    'sluice_scheduling_pass_seconds',
    [],
    'From a change until the scheduler has nothing more to decide, with any wait for writes.',
    { bounds: doubling(0.001, 18) },
  ),
  schedulerFaults: counter(
    'sluice_scheduler_faults_total',
    [],
    'Internal errors of the scheduler. It then stops deciding, lets its writes settle, and is rebuilt from the cache.',
  ),
  heldAfterFault: gauge(
    'sluice_cluster_queue_held_after_fault',
    ['cluster_queue'],
    '1 while its cohort tree admits nothing, because the scheduler failed on it twice within 10 minutes. A hold lasts a minute, doubling to 30, or until the ClusterQueue is edited.',
  ),
  eventLoopLag: histogram(
    'sluice_event_loop_lag_seconds',
    [],
    'How late a timer runs, sampled ten times a second. A webhook waits as long.',
    { bounds: doubling(0.001, 14) },
  ),
  certificateExpiry: gauge(
    'sluice_certificate_expiry_timestamp_seconds',
    [],
    "When the webhooks' certificate expires.",
  ),
  leading: gauge(
    'leader_election_master_status',
    ['name'],
    '1 on the replica that holds the Lease, and 0 on the others.',
    { needs: 'leaderElection.leaderElect' },
  ),
  cpu: counter('process_cpu_seconds_total', [], 'CPU time.'),
  memory: gauge('process_resident_memory_bytes', [], 'Resident memory.'),
  startTime: gauge('process_start_time_seconds', [], 'When the process started.'),
  heapUsed: gauge('nodejs_heap_size_used_bytes', [], 'JavaScript heap in use.'),
  heapLimit: gauge('nodejs_heap_size_limit_bytes', [], 'The heap size at which the process would end.'),
};
