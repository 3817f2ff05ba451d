import { bothQueues, cohort, gauge, localQueue, queue, type Family } from './family.ts';

const resources = { ...queue, needs: 'metrics.enableClusterQueueResources' };
const PLACE = ['parent_cohort', 'root_cohort', 'dynamic_quota_orchestrator'] as const;

const quota = (name: string, help: string): Family<'cohort' | 'flavor' | 'resource'> =>
  gauge(name, ['cohort', 'flavor', 'resource'], help, resources);
const localQuota = (name: string, help: string): Family<'flavor' | 'resource'> =>
  gauge(name, ['flavor', 'resource'], help, localQueue);

/** Read from the manager's state at each scrape. */
export const gauges = {
  pending: gauge(
    'kueue_pending_workloads',
    ['status'],
    'Pending Workloads: `active`, or `inadmissible` until something changes.',
    { ...queue, byWorkload: true, local: { byWorkload: false } },
  ),
  shapes: gauge('kueue_pending_scheduling_hashes', ['status'], 'Distinct shapes among the pending Workloads.', queue),
  unadmitted: gauge(
    'kueue_unadmitted_workloads',
    ['reason', 'underlying_cause'],
    'Unfinished Workloads that are not admitted, by the reasons of their `Admitted` and `QuotaReserved` conditions.',
    queue,
  ),
  localUnadmitted: gauge(
    'kueue_local_queue_unadmitted_workloads',
    ['cluster_queue', 'reason', 'underlying_cause'],
    'Unfinished Workloads that are not admitted.',
    localQueue,
  ),
  reserving: gauge('kueue_reserving_active_workloads', [], 'Workloads that hold quota.', bothQueues),
  admitted: gauge('kueue_admitted_active_workloads', [], 'Admitted Workloads that hold quota.', {
    ...bothQueues,
    byWorkload: true,
  }),
  finished: gauge('kueue_finished_workloads', [], 'Finished Workloads that still exist.', bothQueues),
  preemptionSkips: gauge(
    'kueue_admission_cycle_preemption_skips',
    [],
    'Heads that could not preempt in the last cycle, because another took the same victims or quota.',
    queue,
  ),
  status: gauge('kueue_cluster_queue_status', ['status'], '1 for one of `pending`, `active` and `terminating`.', queue),
  localStatus: gauge('kueue_local_queue_status', ['active'], '1 for one of `True`, `False` and `Unknown`.', localQueue),
  info: gauge('kueue_cluster_queue_info', PLACE, 'Always 1. It places a ClusterQueue in its tree.', queue),
  cohortInfo: gauge('kueue_cohort_info', PLACE, 'Always 1. It places a Cohort in its tree.', cohort),
  nominalQuota: quota('kueue_cluster_queue_nominal_quota', 'The nominal quota.'),
  borrowingLimit: quota('kueue_cluster_queue_borrowing_limit', 'The borrowing limit, or +Inf.'),
  lendingLimit: quota('kueue_cluster_queue_lending_limit', 'The lending limit, or +Inf.'),
  reservation: quota('kueue_cluster_queue_resource_reservation', 'Quota that Workloads hold.'),
  usage: quota('kueue_cluster_queue_resource_usage', 'Quota that admitted Workloads hold.'),
  demand: gauge('kueue_cluster_queue_resource_pending', ['resource'], 'What the pending Workloads ask for.', resources),
  share: gauge(
    'kueue_cluster_queue_weighted_share',
    ['cohort'],
    'With fair sharing, the weighted share. NaN when it borrows at weight 0.',
    resources,
  ),
  localReservation: localQuota('kueue_local_queue_resource_reservation', 'Quota that Workloads hold.'),
  localUsage: localQuota('kueue_local_queue_resource_usage', 'Quota that admitted Workloads hold.'),
  pastUsage: gauge(
    'kueue_local_queue_admission_fair_sharing_usage',
    ['cluster_queue'],
    'The weighted past usage that orders LocalQueues.',
    { ...localQueue, needs: 'admissionFairSharing' },
  ),
  cohortShare: gauge('kueue_cohort_weighted_share', [], 'The weighted share. NaN when it borrows at weight 0.', {
    ...cohort,
    needs: 'fairSharing',
  }),
  subtreeQuota: gauge(
    'kueue_cohort_subtree_quota',
    ['flavor', 'resource'],
    'The quota of a Cohort, with all that its subtree lends to it.',
    cohort,
  ),
  subtreeReservations: gauge(
    'kueue_cohort_subtree_resource_reservations',
    ['flavor', 'resource'],
    'Quota that Workloads hold in the subtree.',
    cohort,
  ),
  subtreeAdmitted: gauge(
    'kueue_cohort_subtree_admitted_active_workloads',
    [],
    'Admitted Workloads in the subtree that hold quota.',
    cohort,
  ),
  build: gauge(
    'kueue_build_info',
    ['git_version', 'git_commit', 'build_date', 'go_version', 'compiler', 'platform'],
    "Always 1. `git_version` is Sluice's version, and `go_version` Node's.",
  ),
  workerStatus: gauge(
    'multikueue_cluster_status',
    ['cluster', 'active'],
    "1 for the status of a worker cluster's condition `Active`.",
    queue,
  ),
};
