apiVersion: sluice.dev/v1alpha1
kind: QueuePolicy
metadata: { name: backfill }
spec:
  targetRef: { kind: ClusterQueue, name: cluster }
  backfill: true
