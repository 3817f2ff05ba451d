# The values have Kueue's names, so that this chart can upgrade a release of Kueue's. An unknown name is refused.

# The label app.kubernetes.io/name. It is part of the Deployment's selector, which no upgrade can change.
nameOverride: '' # kueue
# What the objects' names begin with.
fullnameOverride: '' # the release's name, and "-kueue" unless it has that in it; shortened if no Service could have it

managerConfig:
  # The manager's Configuration. RBAC and webhooks are rendered for the integrations that it enables, and no other.
  # These are the ones that Kueue's chart enables. An integration whose CRD is missing waits for it.
  controllerManagerConfigYaml: |-
    apiVersion: config.kueue.x-k8s.io/v1beta2
    kind: Configuration
    integrations:
      frameworks:
      - batch/job
      - jobset.x-k8s.io/jobset
      - kubeflow.org/mpijob
      - ray.io/raycluster
      - ray.io/rayjob
      - ray.io/rayservice
      - trainer.kubeflow.org/trainjob
      - workload.codeflare.dev/appwrapper
      - pod
      - deployment
      - statefulset
      - leaderworkerset.x-k8s.io/leaderworkerset
  # Fields to lay over that text, as in --set 'managerConfig.settings.integrations.frameworks={batch/job,pod}'.
  # A list replaces the text's list, and null removes a field.
  settings: {}

# The RBAC and webhooks of adapters that are not bundled, as `sluice manifests --helm-values` prints them.
# Each is enabled, whether or not the Configuration lists it.
adapters: {}

controllerManager:
  # One replica leads. The others serve webhooks, metrics and the aggregated APIs, and stand by.
  replicas: 1
  podDisruptionBudget:
    enabled: false
    # Set one of the two, as a number or a percentage. One replica may always be evicted, so no drain is blocked.
    minAvailable: 1
    maxUnavailable: null
  # Such as [{ name: PartialAdmission, enabled: false }].
  featureGates: []
  manager:
    image:
      repository: sluice
      tag: '' # the chart's appVersion. Quote one that looks like a number, such as '1.0'.
      digest: '' # such as sha256:0123..., which pins the image whatever its tag
      pullPolicy: IfNotPresent
    # 0 has start-up and errors, 2 every change of state, and 3 to 6 add reasons.
    logLevel: 2
    # Node's heap gets three quarters of the memory limit, and leaves at least 128Mi. Where a request would be above
    # its limit, the one that you have not set follows the other.
    resources:
      limits:
        cpu: '2'
        memory: 1Gi
      requests:
        cpu: 500m
        memory: 1Gi
    priorityClassName: ''
    podAnnotations: {}
    podSecurityContext:
      runAsNonRoot: true
      seccompProfile:
        type: RuntimeDefault
    containerSecurityContext:
      allowPrivilegeEscalation: false
      readOnlyRootFilesystem: true
      capabilities:
        drop: [ALL]
  readinessProbe:
    initialDelaySeconds: 1
    periodSeconds: 5
    timeoutSeconds: 5
    failureThreshold: 3
    successThreshold: 1
  livenessProbe:
    initialDelaySeconds: 15
    periodSeconds: 20
    timeoutSeconds: 5
    failureThreshold: 3
    successThreshold: 1
  imagePullSecrets: []
  nodeSelector: {}
  tolerations: []
  # If this is empty, replicas prefer different nodes.
  affinity: {}
  topologySpreadConstraints: []
  strategy: {}
  hostNetwork: false
  dnsPolicy: ''

# Add the CRDs of kueue.x-k8s.io/v1alpha1, which DynamicQuotaOrchestration and ConfigurablePreemptions need.
enableAlphaAPIs: false

# Take certificates from cert-manager instead of the built-in authority.
enableCertManager: false
certManager:
  # If this is empty, the chart has cert-manager keep an authority for the release.
  issuerRef: {}
kubernetesClusterDomain: cluster.local

# Add a ServiceMonitor, and the rights that Prometheus needs to find and scrape the manager.
enablePrometheus: false
metrics:
  prometheusNamespace: monitoring
  prometheusServiceAccount: prometheus-k8s
  serviceMonitor:
    # For Prometheus' serviceMonitorSelector, such as { release: kube-prometheus-stack }.
    labels: {}
    # If this is empty, Prometheus checks the certificate from cert-manager, or without cert-manager checks none.
    tlsConfig: {}
  # Add Sluice's alerts as a PrometheusRule.
  prometheusRule:
    enabled: false
    # For Prometheus' ruleSelector.
    labels: {}

metricsService:
  type: ClusterIP
  # A targetPort that is left out follows the Configuration.
  ports:
    - { name: https, port: 8443, protocol: TCP }
  labels: {}
  annotations: {}

webhookService:
  type: ClusterIP
  ports:
    - { port: 443, protocol: TCP }
  ipDualStack:
    enabled: false
    ipFamilies: [IPv6, IPv4]
    ipFamilyPolicy: PreferDualStack

mutatingWebhook:
  # With Never, a later webhook can add the queue label to a job that is then not held back at creation.
  reinvocationPolicy: IfNeeded

# Give requests to the visibility and query APIs a priority level of their own in the API server.
enableVisibilityAPF: false
# Turn this off if you bind the manager to kube-system's extension-apiserver-authentication-reader yourself.
enableVisibilityAuthReaderRoleBinding: true

# Record every run, for `sluice history`, `sluice usage` and the dashboard.
history:
  # Keep it in SQLite, on a volume that outlives the release. That allows one replica.
  enabled: false
  size: 10Gi
  storageClassName: '' # the cluster's default
  # Or keep it in PostgreSQL: the name of a Secret with the key url and, unless the URL has it, the key password.
  postgres: ''
  # How long to keep a run after its end, such as 400d.
  retention: '' # for ever

# Run `sluice populate`, which creates a LocalQueue in every namespace that a ClusterQueue selects.
populator:
  enabled: false
  # Such as { localQueueName: main }. managedJobsNamespaceSelector defaults to the manager's.
  config: {}
  resources:
    limits:
      memory: 512Mi
    requests:
      cpu: 50m
      memory: 256Mi

# Run `sluice dashboard` behind a Service. It asks every visitor for a token.
dashboard:
  enabled: false
  ingress:
    enabled: false
    host: ''
    ingressClassName: ''
    # The Ingress always asks for TLS. Without a Secret, the ingress controller shows its default certificate.
    tlsSecretName: ''
    annotations: {}
  # Each defaults to the manager's, which meets the restricted profile.
  podSecurityContext: {}
  containerSecurityContext: {}
  resources:
    limits:
      memory: 1Gi
    requests:
      cpu: 100m
      memory: 256Mi

# Kueue's chart has these. Turning either on is refused, and kueueViz has no effect while it is off.
enableMutatingAdmissionPolicy: false
enableKueueViz: false
kueueViz: {}
