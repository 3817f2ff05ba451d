# Generated from the schemas in src/kueue. To update it, run `npm run crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workloads.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  names:
    kind: Workload
    listKind: WorkloadList
    plural: workloads
    singular: workload
    shortNames:
      - kwl
      - kueueworkload
      - kueueworkloads
  scope: Namespaced
  versions:
    - name: v1beta2
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Queue
          jsonPath: .spec.queueName
          type: string
        - name: Reserved in
          jsonPath: .status.admission.clusterQueue
          type: string
        - name: Admitted
          jsonPath: .status.conditions[?(@.type=='Admitted')].status
          type: string
        - name: Finished
          jsonPath: .status.conditions[?(@.type=='Finished')].status
          type: string
        - name: Age
          jsonPath: .metadata.creationTimestamp
          type: date
      selectableFields:
        - jsonPath: .status.admission.clusterQueue
      schema:
        openAPIV3Schema:
          description: A Workload is the request of one job for quota. The job starts once its Workload is admitted.
          type: object
          properties:
            apiVersion:
              description: "The version of this schema: kueue.x-k8s.io/v1beta2."
              type: string
            kind:
              description: "The kind of this object: Workload."
              type: string
            metadata:
              type: object
            spec:
              description: What the job needs, and where it waits.
              type: object
              x-kubernetes-validations:
                - rule: "!has(self.priorityClassRef) || has(self.priority)"
                  message: priorityClassRef needs a priority
              properties:
                podSets:
                  description: The groups of like Pods that are admitted together. While quota is held, only a count may fall.
                  type: array
                  minItems: 1
                  maxItems: 18
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - name
                  items:
                    type: object
                    required:
                      - template
                    x-kubernetes-validations:
                      - rule: "!has(self.minCount) || self.minCount <= self.count"
                        message: minCount must not exceed count
                    properties:
                      name:
                        description: The name of the pod set, such as driver or workers.
                        type: string
                        default: main
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      count:
                        description: How many Pods it has.
                        type: integer
                        default: 1
                        minimum: 0
                        format: int32
                      minCount:
                        description: The fewest Pods with which it can run, if not all of them fit. Only one pod set may have this.
                        type: integer
                        minimum: 0
                        format: int32
                      template:
                        description: What each Pod looks like, as in the template of a Job.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        x-kubernetes-map-type: atomic
                      topologyRequest:
                        description: How close together the Pods must be.
                        type: object
                        properties:
                          required:
                            description: The level of which one domain must hold all the Pods.
                            type: string
                            maxLength: 63
                          preferred:
                            description: The level of which one domain should hold all the Pods. If none can, wider levels are tried.
                            type: string
                            maxLength: 63
                          unconstrained:
                            description: The Pods may go anywhere, and fill the gaps that others leave.
                            type: boolean
                          podIndexLabel:
                            description: The Pod label that holds the index by which Pods are ranked.
                            type: string
                            maxLength: 317
                          subGroupIndexLabel:
                            description: The Pod label that holds the index of its subgroup, such as its Job in a JobSet.
                            type: string
                            maxLength: 317
                          subGroupCount:
                            description: How many subgroups there are.
                            type: integer
                            minimum: 0
                            format: int32
                          podSetGroupName:
                            description: A leader and its workers that share this name are placed as one.
                            type: string
                            maxLength: 256
                          podSetSliceRequiredTopology:
                            description: The level of which one domain must hold each slice.
                            type: string
                            maxLength: 63
                          podSetSliceSize:
                            description: How many Pods make a slice.
                            type: integer
                            minimum: 1
                            format: int32
                          podsetSliceRequiredTopologyConstraints:
                            description: Slices within slices, the outermost first.
                            type: array
                            maxItems: 3
                            x-kubernetes-list-type: atomic
                            items:
                              type: object
                              required:
                                - topology
                                - size
                              properties:
                                topology:
                                  description: The level of which one domain must hold each slice.
                                  type: string
                                  minLength: 1
                                  maxLength: 63
                                size:
                                  description: How many Pods make a slice.
                                  type: integer
                                  minimum: 1
                                  format: int32
                queueName:
                  description: The LocalQueue to wait in. It cannot change while quota is held.
                  type: string
                  maxLength: 253
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                priority:
                  description: Higher priorities are admitted first and preempted last. Unset means 0.
                  type: integer
                  format: int32
                priorityClassRef:
                  description: The class that the priority comes from.
                  type: object
                  required:
                    - group
                    - kind
                    - name
                  x-kubernetes-validations:
                    - rule: (self.group == 'kueue.x-k8s.io') == (self.kind == 'WorkloadPriorityClass')
                      message: kind must be WorkloadPriorityClass in kueue.x-k8s.io, and PriorityClass in scheduling.k8s.io
                  properties:
                    group:
                      description: The API group of the class.
                      type: string
                      enum:
                        - kueue.x-k8s.io
                        - scheduling.k8s.io
                    kind:
                      description: The kind of the class.
                      type: string
                      enum:
                        - WorkloadPriorityClass
                        - PriorityClass
                    name:
                      description: The name of the class.
                      type: string
                      minLength: 1
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                active:
                  description: Set this to false to evict the Workload and keep it out of its queue, and to true to put it back.
                  type: boolean
                  default: true
                maximumExecutionTimeSeconds:
                  description: The Workload is deactivated once it has been admitted for this long, over all its runs.
                  type: integer
                  minimum: 1
                  format: int32
                preemptionGates:
                  description: The Workload preempts nothing until each of these gates is Open in its status.
                  type: array
                  maxItems: 8
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - name
                  items:
                    type: object
                    required:
                      - name
                    properties:
                      name:
                        description: The name of the gate.
                        type: string
                        minLength: 1
                        maxLength: 63
            status:
              description: What it was given, or why it waits.
              type: object
              x-kubernetes-validations:
                - rule: "!has(self.clusterName) || !has(oldSelf.clusterName) || self.clusterName == oldSelf.clusterName"
                  message: clusterName is immutable once it is set
                - rule: "!has(self.clusterName) || !has(self.nominatedClusterNames) || size(self.nominatedClusterNames) == 0"
                  message: clusterName and nominatedClusterNames are mutually exclusive
              properties:
                conditions:
                  description: QuotaReserved says whether it holds quota, and if not, why. Admitted says that it may run, and Finished
                    that it is over. Evicted, Requeued and PodsReady tell the rest.
                  type: array
                  maxItems: 16
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                  items:
                    type: object
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - lastTransitionTime
                    x-kubernetes-map-type: atomic
                    properties:
                      type:
                        description: What the condition is about.
                        type: string
                        maxLength: 316
                        pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      status:
                        description: Whether it holds.
                        type: string
                        enum:
                          - "True"
                          - "False"
                          - Unknown
                      reason:
                        description: The cause as one CamelCase word, for programs.
                        type: string
                        minLength: 1
                        maxLength: 1024
                        pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      message:
                        description: The cause, for people.
                        type: string
                        maxLength: 32768
                      lastTransitionTime:
                        description: When the status last changed.
                        type: string
                        format: date-time
                      observedGeneration:
                        description: The metadata.generation that this was decided from.
                        type: integer
                        minimum: 0
                        format: int64
                admission:
                  description: The quota that the Workload was given.
                  type: object
                  x-kubernetes-map-type: atomic
                  properties:
                    clusterQueue:
                      description: The ClusterQueue that gave the quota.
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    podSetAssignments:
                      description: What each pod set got.
                      type: array
                      maxItems: 18
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys:
                        - name
                      items:
                        type: object
                        properties:
                          name:
                            description: The pod set.
                            type: string
                            default: main
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          count:
                            description: How many Pods the quota is for. Unset means the count in the spec.
                            type: integer
                            minimum: 0
                            format: int32
                          flavors:
                            description: The flavor of each resource.
                            type: object
                            additionalProperties:
                              type: string
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          resourceUsage:
                            description: The quota reserved for all these Pods together.
                            type: object
                            additionalProperties:
                              anyOf:
                                - type: integer
                                - type: string
                              x-kubernetes-int-or-string: true
                              pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          topologyAssignment:
                            description: Where the Pods go.
                            type: object
                            required:
                              - levels
                              - slices
                            x-kubernetes-validations:
                              - rule: self.slices.all(s, size(s.valuesPerLevel) == size(self.levels))
                                message: valuesPerLevel must have one entry for each of the levels
                            properties:
                              levels:
                                description: The node labels that name a domain, widest first.
                                type: array
                                minItems: 1
                                maxItems: 16
                                x-kubernetes-list-type: atomic
                                items:
                                  type: string
                                  maxLength: 317
                              slices:
                                description: The domains and their Pod counts, in runs that state what they have in common once.
                                type: array
                                maxItems: 1000
                                x-kubernetes-list-type: atomic
                                items:
                                  type: object
                                  required:
                                    - domainCount
                                    - valuesPerLevel
                                    - podCounts
                                  x-kubernetes-validations:
                                    - rule: "!has(self.podCounts.individual) || size(self.podCounts.individual) == self.domainCount"
                                      message: podCounts.individual must have domainCount entries
                                    - rule: self.valuesPerLevel.all(v, !has(v.individual) || size(v.individual.roots) == self.domainCount)
                                      message: individual.roots must have domainCount entries at every level
                                  properties:
                                    domainCount:
                                      description: How many domains this slice describes.
                                      type: integer
                                      minimum: 1
                                      format: int32
                                    valuesPerLevel:
                                      description: The label values of the domains, for each of the levels.
                                      type: array
                                      minItems: 1
                                      maxItems: 16
                                      x-kubernetes-list-type: atomic
                                      items:
                                        type: object
                                        x-kubernetes-validations:
                                          - rule: has(self.universal) != has(self.individual)
                                            message: exactly one of universal and individual must be set
                                        properties:
                                          universal:
                                            description: The value that all the domains share.
                                            type: string
                                            maxLength: 63
                                          individual:
                                            description: "A value for each domain: the prefix, its root and the suffix."
                                            type: object
                                            required:
                                              - roots
                                            properties:
                                              prefix:
                                                description: What every value begins with.
                                                type: string
                                                maxLength: 63
                                              roots:
                                                description: The part that differs, for each domain.
                                                type: array
                                                minItems: 1
                                                maxItems: 100000
                                                x-kubernetes-list-type: atomic
                                                items:
                                                  type: string
                                                  maxLength: 63
                                              suffix:
                                                description: What every value ends with.
                                                type: string
                                                maxLength: 63
                                    podCounts:
                                      description: How many Pods go to each domain.
                                      type: object
                                      x-kubernetes-validations:
                                        - rule: has(self.universal) != has(self.individual)
                                          message: exactly one of universal and individual must be set
                                      properties:
                                        universal:
                                          description: The count that all the domains share.
                                          type: integer
                                          minimum: 1
                                          format: int32
                                        individual:
                                          description: A count for each domain.
                                          type: array
                                          minItems: 1
                                          maxItems: 100000
                                          x-kubernetes-list-type: atomic
                                          items:
                                            type: integer
                                            minimum: 1
                                            format: int32
                          delayedTopologyRequest:
                            description: Pending while the placement waits for an admission check, such as one that adds nodes. Then Ready.
                            type: string
                            enum:
                              - Pending
                              - Ready
                            maxLength: 7
                admissionChecks:
                  description: The checks that must all be Ready before it is admitted.
                  type: array
                  maxItems: 8
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - name
                  items:
                    type: object
                    required:
                      - name
                      - state
                      - message
                      - lastTransitionTime
                    properties:
                      name:
                        description: The AdmissionCheck.
                        type: string
                        minLength: 1
                        maxLength: 316
                      state:
                        description: Ready passes the check. Retry evicts and requeues the Workload, and Rejected deactivates it.
                        type: string
                        enum:
                          - Pending
                          - Ready
                          - Retry
                          - Rejected
                      message:
                        description: The cause of the state, for people.
                        type: string
                        maxLength: 32768
                      lastTransitionTime:
                        description: When the state last changed.
                        type: string
                        format: date-time
                      requeueAfterSeconds:
                        description: With Retry, how long after lastTransitionTime to requeue.
                        type: integer
                        minimum: 0
                        format: int32
                      retryCount:
                        description: How many times in a row the check has asked for a retry.
                        type: integer
                        minimum: 0
                        format: int32
                      podSetUpdates:
                        description: Additions to the Pod templates, which are made when the job starts.
                        type: array
                        maxItems: 18
                        x-kubernetes-list-type: atomic
                        items:
                          type: object
                          required:
                            - name
                          properties:
                            name:
                              description: The pod set.
                              type: string
                              maxLength: 63
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            labels:
                              description: Labels to add to its Pods.
                              type: object
                              additionalProperties:
                                type: string
                            annotations:
                              description: Annotations to add to its Pods.
                              type: object
                              additionalProperties:
                                type: string
                            nodeSelector:
                              description: Entries to add to the node selector of its Pods.
                              type: object
                              additionalProperties:
                                type: string
                            tolerations:
                              description: Tolerations to add to its Pods.
                              type: array
                              maxItems: 8
                              x-kubernetes-list-type: atomic
                              items:
                                type: object
                                x-kubernetes-validations:
                                  - rule: "!has(self.operator) || self.operator in ['Equal', 'Exists']"
                                    message: operator must be Equal or Exists
                                  - rule: has(self.key) || (has(self.operator) && self.operator == 'Exists')
                                    message: operator must be Exists when there is no key
                                  - rule: "!has(self.value) || !(has(self.operator) && self.operator == 'Exists')"
                                    message: value must be left out when operator is Exists
                                  - rule: "!has(self.effect) || self.effect in ['NoSchedule', 'PreferNoSchedule', 'NoExecute']"
                                    message: effect must be NoSchedule, PreferNoSchedule or NoExecute
                                  - rule: "!has(self.tolerationSeconds) || (has(self.effect) && self.effect == 'NoExecute')"
                                    message: effect must be NoExecute when tolerationSeconds is set
                                properties:
                                  key:
                                    description: The key of the taints to tolerate. Without one, every key matches.
                                    type: string
                                  operator:
                                    description: Equal, the default, compares the value. Exists matches any value.
                                    type: string
                                  value:
                                    description: The value that Equal compares with.
                                    type: string
                                  effect:
                                    description: The effect to tolerate. Without one, every effect matches.
                                    type: string
                                  tolerationSeconds:
                                    description: How long a Pod may stay after a NoExecute taint appears.
                                    type: integer
                                    format: int64
                requeueState:
                  description: The backoff after Pods were not ready in time, or after a check asked for a retry.
                  type: object
                  properties:
                    count:
                      description: How many times it has been requeued with a backoff.
                      type: integer
                      minimum: 0
                      format: int32
                    requeueAt:
                      description: When it returns to its queue.
                      type: string
                      format: date-time
                reclaimablePods:
                  description: Pods whose quota has been given back while the rest run on.
                  type: array
                  maxItems: 18
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - name
                  items:
                    type: object
                    required:
                      - name
                      - count
                    properties:
                      name:
                        description: The pod set.
                        type: string
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      count:
                        description: How many of its Pods are no longer needed.
                        type: integer
                        minimum: 0
                        format: int32
                resourceRequests:
                  description: The quota that it waits for, after defaults and transformations.
                  type: array
                  maxItems: 18
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - name
                  items:
                    type: object
                    required:
                      - name
                    x-kubernetes-map-type: atomic
                    properties:
                      name:
                        description: The pod set.
                        type: string
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      resources:
                        description: What all its Pods need together.
                        type: object
                        additionalProperties:
                          anyOf:
                            - type: integer
                            - type: string
                          x-kubernetes-int-or-string: true
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                accumulatedPastExecutionTimeSeconds:
                  description: How long it was admitted in its earlier runs.
                  type: integer
                  format: int32
                schedulingStats:
                  description: What has happened to it so far.
                  type: object
                  properties:
                    evictions:
                      description: Its evictions, counted by cause.
                      type: array
                      maxItems: 256
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys:
                        - reason
                        - underlyingCause
                      items:
                        type: object
                        required:
                          - reason
                          - underlyingCause
                          - count
                        x-kubernetes-map-type: atomic
                        properties:
                          reason:
                            description: The reason of the Evicted condition.
                            type: string
                            maxLength: 316
                          underlyingCause:
                            description: What lay behind that reason, or an empty string.
                            type: string
                            maxLength: 316
                          count:
                            description: How many such evictions there have been.
                            type: integer
                            minimum: 0
                            format: int32
                nominatedClusterNames:
                  description: The worker clusters to which MultiKueue offers it.
                  type: array
                  maxItems: 20
                  x-kubernetes-list-type: atomic
                  items:
                    type: string
                    maxLength: 256
                clusterName:
                  description: The worker cluster that took it. Only an eviction clears this.
                  type: string
                  maxLength: 256
                unhealthyNodes:
                  description: Nodes of its topology assignment that have failed and need a replacement.
                  type: array
                  maxItems: 8
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - name
                  items:
                    type: object
                    required:
                      - name
                    properties:
                      name:
                        description: The node.
                        type: string
                        maxLength: 63
                preemptionGates:
                  description: The position of each of spec.preemptionGates.
                  type: array
                  maxItems: 8
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - name
                  items:
                    type: object
                    required:
                      - name
                      - position
                      - lastTransitionTime
                    properties:
                      name:
                        description: The gate.
                        type: string
                        minLength: 1
                        maxLength: 63
                      position:
                        description: While it is Closed, the Workload preempts nothing.
                        type: string
                        enum:
                          - Closed
                          - Open
                      lastTransitionTime:
                        description: When the position last changed.
                        type: string
                        format: date-time
