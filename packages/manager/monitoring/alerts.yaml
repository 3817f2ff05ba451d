# For the Prometheus Operator. Plain Prometheus takes what is under "spec" as a rule file.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: sluice
  namespace: kueue-system
spec:
  groups:
    - name: sluice-manager
      rules:
        - alert: SluiceHasNoLeader
          expr: absent(kueue_build_info) or max(leader_election_master_status and on (job, instance) kueue_build_info) == 0
          for: 5m
          labels: { severity: critical }
          annotations:
            summary: No manager is deciding, so no queued job starts.
            description: Run "sluice doctor", and read the manager's log.
        - alert: SluiceWritesAreStuck
          expr: >-
            min_over_time(sluice_writes_waiting{lane=~"act|admit"}[5m]) > 0
            and ignoring (outcome) rate(sluice_writes_total{outcome="stored"}[5m]) == 0
          labels: { severity: critical }
          annotations:
            summary: Writes that start and stop jobs have waited for 5 minutes, and none was stored.
            description: The API server is unreachable or is throttling the manager.
        - alert: SluiceWritesAreFailing
          expr: sum by (outcome) (rate(sluice_writes_total{outcome=~"refused|unknown", lane!="events"}[10m])) > 0
          for: 20m
          labels: { severity: warning }
          annotations:
            summary: 'Writes keep ending as {{ $labels.outcome }}.'
            description: Look for WriteRefused Events, and for a webhook of another operator that is down.
        - alert: SluiceSchedulerIsFailing
          expr: increase(sluice_scheduler_faults_total[10m]) > 0
          labels: { severity: critical }
          annotations:
            summary: The scheduler had an internal error, and was rebuilt.
            description: The manager's log has the stack. Please report it.
        - alert: SluiceClusterQueueIsHeld
          expr: max by (cluster_queue) (sluice_cluster_queue_held_after_fault) > 0
          labels: { severity: critical }
          annotations:
            summary: 'The cohort tree of {{ $labels.cluster_queue }} admits nothing, after repeated internal errors.'
            description: The manager's log has the stack. Please report it. Editing the ClusterQueue ends the hold.
        - alert: SluiceIsSlowToAnswer
          expr: histogram_quantile(0.99, rate(sluice_event_loop_lag_seconds_bucket[5m])) > 1
          for: 10m
          labels: { severity: warning }
          annotations:
            summary: Webhooks wait more than a second for the manager.
            description: Raise its CPU request and limit, or take a CPU profile.
        - alert: SluiceHeapIsNearlyFull
          expr: >-
            min_over_time(nodejs_heap_size_used_bytes[10m]) / nodejs_heap_size_limit_bytes > 0.8
            and on (job, instance) kueue_build_info
          labels: { severity: warning }
          annotations:
            summary: The manager's heap is more than 80% full.
            description: Raise its memory limit, or set objectRetentionPolicies so that finished Workloads go.
        - alert: SluiceCertificateExpiresSoon
          expr: sluice_certificate_expiry_timestamp_seconds - time() < 7 * 86400
          for: 1h
          labels: { severity: warning }
          annotations:
            summary: The webhooks' certificate expires within a week, and no queued job can be created after that.
            description: Run "sluice doctor".
        - alert: SluiceCannotListAKind
          expr: max by (kind) (sluice_list_failing) == 1
          for: 5m
          labels: { severity: warning }
          annotations:
            summary: 'The manager cannot list the kind {{ $labels.kind }}, so it starts and stops nothing that rests on it.'
            description: Its log has the cause, under "Cannot watch a resource".
        - alert: SluiceDropsEvents
          expr: increase(sluice_events_dropped_total[15m]) > 0
          labels: { severity: info }
          annotations:
            summary: Kubernetes Events were dropped.
            description: Jobs are not affected, but "kubectl describe" shows less of their history.
        - alert: SluiceHistoryIsNotWritten
          expr: sluice_history_failing == 1
          for: 5m
          labels: { severity: warning }
          annotations:
            summary: The history's database cannot be written.
            description: Decisions go on, and up to 50,000 runs wait in memory. "sluice doctor" has the cause.
    - name: sluice-queues
      rules:
        - alert: SluiceQueueIsInactive
          expr: >-
            max by (cluster_queue) (kueue_cluster_queue_status{status="pending"}) == 1
            and max by (cluster_queue) (kueue_pending_workloads) > 0
          for: 15m
          labels: { severity: warning }
          annotations:
            summary: 'Workloads wait in ClusterQueue {{ $labels.cluster_queue }}, which admits nothing.'
            description: Its Active condition says why.
        - alert: SluiceWorkloadsCannotRun
          expr: >-
            max by (cluster_queue, underlying_cause)
            (kueue_unadmitted_workloads{underlying_cause=~"Misconfigured|ExceedsMaxQuota"}) > 0
          for: 1h
          labels: { severity: info }
          annotations:
            summary: 'Workloads in {{ $labels.cluster_queue }} cannot run however long they wait ({{ $labels.underlying_cause }}).'
            description: Their QuotaReserved condition says what to change.
