/** What docs/configuration.md says of each field. An entry for a block or list also stands for all within it. */
export const meanings = {
  namespace: "Where the manager's Secret and Lease are. In a Pod the default is its own namespace.",
  pprofBindAddress: 'Serves [profiles](observing.md#profiles). `0` is off.',
  'health.healthProbeBindAddress': "Serves the kubelet's probes. `0` is off.",
  'health.livenessEndpointName':
    "The path that answers unless the leader's [scheduler has stalled](architecture.md#leading).",
  'health.readinessEndpointName':
    'The path that answers while the webhooks are served, and every kind that deciding needs can be listed.',
  'webhook.host': 'Where the webhooks listen. By default on all interfaces.',
  'webhook.port': 'Their port.',
  'webhook.certDir':
    "Holds `tls.crt` and `tls.key` when `internalCertManagement` is off. `$TMPDIR` is the system's temporary folder.",
  'visibilityServer.bindAddress': 'Where the [visibility API](observing.md#the-visibility-api) listens.',
  'visibilityServer.bindPort': 'Its port.',
  'metrics.bindAddress': 'Serves the [metrics](metrics.md). `0` is off.',
  'metrics.enableClusterQueueResources': 'Adds quota and usage by ClusterQueue, flavor and resource.',
  'metrics.localQueueMetrics.enable': 'Adds series by LocalQueue. It is false if the block is there and leaves it out.',
  'metrics.localQueueMetrics.localQueueSelector':
    'A label selector for the LocalQueues that get series. By default all do.',
  'metrics.customLabels':
    'With the gate `CustomMetricLabels`, up to 20 of `name`, `sourceKind` (ClusterQueue, LocalQueue, Cohort or Workload), `sourceLabelKey` or `sourceAnnotationKey`, and `trackedValues`. At most 2 may come from Workloads, and those need 1 to 12 tracked values.',
  'tls.minVersion': '`VersionTLS12` or `VersionTLS13`, for all servers.',
  'tls.cipherSuites': 'IANA names. They cannot be chosen for TLS 1.3.',
  'tls.curvePreferences': 'IANA numbers, such as 29 for X25519.',
  'internalCertManagement.enable':
    'Makes and rotates the certificate. When it is off, certificates come from `webhook.certDir`, `/etc/kueue/metrics/certs` and `/visibility`.',
  'internalCertManagement.webhookServiceName': 'The Service that the certificate is for.',
  'internalCertManagement.webhookSecretName': 'The Secret that holds it.',
  'leaderElection.leaderElect': 'Turn it off only where no second manager can ever run.',
  'leaderElection.resourceName': "The Lease. It is Kueue's, so the two never lead at once.",
  'leaderElection.resourceNamespace': 'Its namespace. By default `namespace`.',
  'leaderElection.resourceLock': 'Only `leases`.',
  'leaderElection.leaseDuration': 'How long a follower waits after the last renewal that it saw.',
  'leaderElection.renewDeadline':
    'How long a renewal lets the leader write. Without another, it exits a `retryPeriod` later.',
  'leaderElection.retryPeriod': 'The time between renewals.',
  'controller.groupKindConcurrency': 'No effect: Sluice has no workers to count.',
  'controller.cacheSyncTimeout':
    'How long the list of a kind, at the start or after an election, may bring nothing new. After that the manager exits and names the kind, or goes on without it if it is a job kind. `0s` waits for ever.',
  'clientConnection.qps': 'Requests a second, without watches and the Lease. There is no limit unless it is above 0.',
  'clientConnection.burst': 'Requests that may go at once, above that rate.',
  manageJobsWithoutQueueName: 'Also holds back jobs that name no queue.',
  managedJobsNamespaceSelector:
    'A label selector for the namespaces whose jobs are managed. It must not match `kube-system` or `namespace`, and by default matches all others.',
  'integrations.frameworks': 'The [job kinds](integrations.md) to manage.',
  'integrations.externalFrameworks':
    'Kinds, as `Kind.version.group`, whose Workloads another controller makes. Their children are left alone.',
  'integrations.labelKeysToCopy': 'Labels that a Workload takes from its job.',
  'waitForPodsReady.timeout': 'How long the Pods of an admitted Workload have to get ready, before it is evicted.',
  'waitForPodsReady.recoveryTimeout':
    'The same after a Pod has stopped being ready. By default `timeout`; `0s` is off.',
  'waitForPodsReady.maxTimeoutOnWorkload':
    'With the gate `WorkloadLevelWaitForPodsReady`, the longest timeout that a job may ask for in the annotation `kueue.x-k8s.io/wait-for-pods-ready`, such as `{"timeoutSeconds": 600, "recoveryTimeoutSeconds": 60}`. It is read when the Workload is made.',
  'waitForPodsReady.unscheduledTimeout':
    'With the gate `WaitForPodsReadyUnscheduledTimeout`, how long after its admission [a Pod may be without a node](queues.md#pods-that-get-no-node). At most `timeout`; `0s` is off.',
  'waitForPodsReady.blockAdmission': 'Admits nothing while the Pods of an admitted Workload are not ready.',
  'waitForPodsReady.requeuingStrategy.timestamp':
    'Whether an evicted Workload queues by its `Eviction` or its `Creation`.',
  'waitForPodsReady.requeuingStrategy.backoffLimitCount':
    'How often it is requeued before it is deactivated. By default without end.',
  'waitForPodsReady.requeuingStrategy.backoffBaseSeconds':
    'The first wait before it is requeued. Each further one doubles.',
  'waitForPodsReady.requeuingStrategy.backoffMaxSeconds': 'The longest such wait.',
  fairSharing:
    'Turns [fair sharing](fair-sharing.md) on. Its `preemptionStrategies` must list `LessThanOrEqualToFinalShare`, `LessThanInitialShare`, or both in that order.',
  'admissionFairSharing.usageHalfLifeTime':
    "How fast a LocalQueue's past usage fades. With `0s` none is recorded. Any `admissionFairSharing` block turns it on.",
  'admissionFairSharing.usageSamplingInterval': 'How often that usage is sampled.',
  'admissionFairSharing.resourceWeights':
    'By resource. One that is not listed weighs 1, or 1 for each GiB if it is measured in bytes.',
  'resources.excludeResourcePrefixes': 'Resources that need no quota.',
  'resources.transformations':
    'Each charges `outputs` for every unit of `input`, times `multiplyBy`. Its `strategy` is `Retain` or `Replace`.',
  'resources.deviceClassMappings':
    'Each charges the quota `name` for claims of `deviceClassNames`, by devices or by `sources`.',
  'resources.quotaCheckStrategy':
    'Under `IgnoreUndeclared`, a resource that a ClusterQueue does not cover needs no quota.',
  'multiKueue.gcInterval': 'How often leftovers on worker clusters are deleted. `0s` is off.',
  'multiKueue.origin': 'Marks what this hub has made on them.',
  'multiKueue.workerLostTimeout': 'How long a worker may be out of reach before its Workloads are queued again.',
  'multiKueue.dispatcherName': 'Who chooses the workers that are offered a Workload.',
  'multiKueue.incrementalDispatcherConfig.stepSize':
    'How many more workers the incremental dispatcher adds in each round.',
  'multiKueue.externalFrameworks': 'Further kinds to dispatch, each with a `name` of the form `Kind.version.group`.',
  'multiKueue.clusterProfile':
    'Its `accessProviders` each have a `name` and the `execConfig` of a [credential plugin](multikueue.md#workers-from-clusterprofiles).',
  'objectRetentionPolicies.workloads.afterFinished': 'When a finished Workload is deleted. By default never.',
  'objectRetentionPolicies.workloads.afterDeactivatedByKueue':
    'When a job that the manager deactivated is deleted. By default never.',
  featureGates: 'See below.',
};
