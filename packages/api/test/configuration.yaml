apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration
namespace: queueing
health:
  healthProbeBindAddress: :8081
leaderElection:
  leaderElect: true
controller:
  groupKindConcurrency:
    Job.batch: 5
clientConnection:
  qps: 300
integrations:
  frameworks:
    - batch/job
    - pod
waitForPodsReady:
  timeout: 10m
  blockAdmission: true
resources:
  transformations:
    - input: nvidia.com/mig-1g.5gb
      strategy: Replace
      outputs:
        example.com/gpu-memory: 5Gi
featureGates:
  PriorityBoost: true
