# For the manager, not for kubectl: sluice sandbox --config examples/fair-sharing/configuration.yaml
apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration
fairSharing:
  preemptionStrategies: [LessThanOrEqualToFinalShare, LessThanInitialShare]
