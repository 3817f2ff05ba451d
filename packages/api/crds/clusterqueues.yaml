# Generated from the schemas in src/kueue. To update it, run `npm run crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusterqueues.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  names:
    kind: ClusterQueue
    listKind: ClusterQueueList
    plural: clusterqueues
    singular: clusterqueue
    shortNames:
      - cq
  scope: Cluster
  versions:
    - name: v1beta2
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Cohort
          jsonPath: .spec.cohortName
          type: string
        - name: Strategy
          jsonPath: .spec.queueingStrategy
          type: string
          priority: 1
        - name: Pending Workloads
          jsonPath: .status.pendingWorkloads
          type: integer
        - name: Admitted Workloads
          jsonPath: .status.admittedWorkloads
          type: integer
          priority: 1
        - name: Active
          jsonPath: .status.conditions[?(@.type=='Active')].status
          type: string
          priority: 1
        - name: Reason
          jsonPath: .status.conditions[?(@.type=='Active')].reason
          type: string
          priority: 1
      schema:
        openAPIV3Schema:
          description: A ClusterQueue is a pool of quota and the Workloads that wait for it. LocalQueues point to it.
          type: object
          properties:
            apiVersion:
              description: "The version of this schema: kueue.x-k8s.io/v1beta2."
              type: string
            kind:
              description: "The kind of this object: ClusterQueue."
              type: string
            metadata:
              type: object
            spec:
              description: The quota and the rules for handing it out.
              type: object
              x-kubernetes-validations:
                - rule: has(self.cohortName) || !has(self.resourceGroups) || self.resourceGroups.all(g, g.flavors.all(f,
                    f.resources.all(r, !has(r.borrowingLimit))))
                  message: borrowingLimit needs a cohortName
              properties:
                resourceGroups:
                  description: The quota, by resource and flavor. Each resource and each flavor belongs to one group.
                  type: array
                  maxItems: 16
                  x-kubernetes-list-type: atomic
                  items:
                    type: object
                    required:
                      - coveredResources
                      - flavors
                    x-kubernetes-validations:
                      - rule: self.flavors.all(f, size(f.resources) == size(self.coveredResources))
                        message: every flavor must list as many resources as coveredResources
                    properties:
                      coveredResources:
                        description: The resources that a pod set must get from one flavor, such as cpu and memory.
                        type: array
                        minItems: 1
                        maxItems: 64
                        x-kubernetes-list-type: atomic
                        items:
                          type: string
                      flavors:
                        description: The flavors that supply these resources, in the order in which they are tried.
                        type: array
                        minItems: 1
                        maxItems: 64
                        x-kubernetes-list-type: map
                        x-kubernetes-list-map-keys:
                          - name
                        items:
                          type: object
                          required:
                            - name
                            - resources
                          properties:
                            name:
                              description: The ResourceFlavor. A queue is inactive while one of its flavors does not exist.
                              type: string
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            resources:
                              description: The quota in this flavor for each of coveredResources, in the same order.
                              type: array
                              minItems: 1
                              maxItems: 64
                              x-kubernetes-list-type: map
                              x-kubernetes-list-map-keys:
                                - name
                              items:
                                type: object
                                required:
                                  - name
                                  - nominalQuota
                                properties:
                                  name:
                                    description: The resource, such as cpu or nvidia.com/gpu.
                                    type: string
                                  nominalQuota:
                                    description: The amount that belongs to this queue or cohort. It must not be negative.
                                    anyOf:
                                      - type: integer
                                      - type: string
                                    x-kubernetes-int-or-string: true
                                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                  borrowingLimit:
                                    description: The most that may be borrowed on top of nominalQuota. Unset means no limit. It needs a cohort to borrow
                                      from.
                                    anyOf:
                                      - type: integer
                                      - type: string
                                    x-kubernetes-int-or-string: true
                                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                  lendingLimit:
                                    description: The most that others may borrow of the unused quota. Unset means all of it. It needs a cohort to lend to.
                                    anyOf:
                                      - type: integer
                                      - type: string
                                    x-kubernetes-int-or-string: true
                                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                cohortName:
                  description: The cohort whose members lend each other unused quota. No Cohort object needs to exist.
                  type: string
                  maxLength: 253
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                queueingStrategy:
                  description: Workloads wait by priority, then age. Under StrictFIFO one that does not fit blocks those behind it. Under
                    BestEffortFIFO they may pass it.
                  type: string
                  default: BestEffortFIFO
                  enum:
                    - StrictFIFO
                    - BestEffortFIFO
                namespaceSelector:
                  description: The namespaces whose Workloads may be admitted. {} selects all of them, and leaving it out selects none.
                  type: object
                  x-kubernetes-map-type: atomic
                  properties:
                    matchLabels:
                      description: Labels that must all be present with these values.
                      type: object
                      additionalProperties:
                        type: string
                    matchExpressions:
                      description: Tests that must all pass.
                      type: array
                      x-kubernetes-list-type: atomic
                      items:
                        type: object
                        required:
                          - key
                          - operator
                        properties:
                          key:
                            description: The label to test.
                            type: string
                          operator:
                            description: In, NotIn, Exists or DoesNotExist.
                            type: string
                          values:
                            description: The values for In and NotIn. The other operators take none.
                            type: array
                            x-kubernetes-list-type: atomic
                            items:
                              type: string
                flavorFungibility:
                  description: When to stop at a flavor, and when to try the next.
                  type: object
                  default: {}
                  x-kubernetes-validations:
                    - rule: "!has(self.preference) || (self.whenCanBorrow == 'TryNextFlavor' && self.whenCanPreempt == 'TryNextFlavor')"
                      message: preference needs both whenCanBorrow and whenCanPreempt to be TryNextFlavor
                  properties:
                    whenCanBorrow:
                      description: Whether to take a flavor that fits only by borrowing (MayStopSearch), or to look at the next one first.
                      type: string
                      default: MayStopSearch
                      enum:
                        - MayStopSearch
                        - TryNextFlavor
                    whenCanPreempt:
                      description: Whether to take a flavor that fits only by preempting (MayStopSearch), or to look at the next one first.
                      type: string
                      default: TryNextFlavor
                      enum:
                        - MayStopSearch
                        - TryNextFlavor
                    preference:
                      description: Which to choose when every flavor needs borrowing or preemption. Unset prefers borrowing.
                      type: string
                      enum:
                        - BorrowingOverPreemption
                        - PreemptionOverBorrowing
                preemption:
                  description: What may be evicted to make room for a waiting Workload.
                  type: object
                  default: {}
                  x-kubernetes-validations:
                    - rule: self.reclaimWithinCohort != 'Never' || !has(self.borrowWithinCohort) || self.borrowWithinCohort.policy == 'Never'
                      message: borrowWithinCohort.policy must be Never while reclaimWithinCohort is Never
                  properties:
                    withinClusterQueue:
                      description: Which Workloads of this queue may be preempted for one that does not fit.
                      type: string
                      default: Never
                      enum:
                        - Never
                        - LowerPriority
                        - LowerOrNewerEqualPriority
                    reclaimWithinCohort:
                      description: Which Workloads of borrowing queues may be preempted to get the nominal quota of this queue back.
                      type: string
                      default: Never
                      enum:
                        - Never
                        - LowerPriority
                        - Any
                    borrowWithinCohort:
                      description: Whether a Workload that needs to borrow may preempt in other queues. Fair sharing does not use it.
                      type: object
                      default: {}
                      properties:
                        policy:
                          description: Which Workloads of other borrowing queues it may preempt.
                          type: string
                          default: Never
                          enum:
                            - Never
                            - LowerPriority
                        maxPriorityThreshold:
                          description: Workloads above this priority are spared.
                          type: integer
                          format: int32
                admissionChecksStrategy:
                  description: The checks that a Workload must pass after it gets quota and before it is admitted.
                  type: object
                  required:
                    - admissionChecks
                  properties:
                    admissionChecks:
                      description: The checks, and the flavors that each applies to.
                      type: array
                      minItems: 1
                      maxItems: 64
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys:
                        - name
                      items:
                        type: object
                        required:
                          - name
                        properties:
                          name:
                            description: The AdmissionCheck.
                            type: string
                            minLength: 1
                            maxLength: 316
                          onFlavors:
                            description: It applies only to Workloads that get one of these flavors. Empty means all.
                            type: array
                            maxItems: 64
                            x-kubernetes-list-type: set
                            items:
                              type: string
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                stopPolicy:
                  description: Hold admits nothing new and lets admitted Workloads finish. HoldAndDrain also evicts them. None runs the
                    queue.
                  type: string
                  default: None
                  enum:
                    - None
                    - Hold
                    - HoldAndDrain
                fairSharing:
                  description: How this competes with its siblings under fair sharing.
                  type: object
                  properties:
                    weight:
                      description: Usage is divided by this before it is compared, so twice the weight earns twice the share. With 0, everyone
                        else comes first.
                      default: 1
                      anyOf:
                        - type: integer
                        - type: string
                      x-kubernetes-int-or-string: true
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                admissionScope:
                  description: How the LocalQueues that point to this queue share it.
                  type: object
                  required:
                    - admissionMode
                  properties:
                    admissionMode:
                      description: UsageBasedAdmissionFairSharing serves first the LocalQueue that has used the least of late.
                      type: string
                      enum:
                        - UsageBasedAdmissionFairSharing
                        - NoAdmissionFairSharing
                concurrentAdmissionPolicy:
                  description: Tries a Workload in several flavors at once. It needs the ConcurrentAdmission feature gate, and cannot be
                    changed.
                  type: object
                  required:
                    - migration
                  properties:
                    migration:
                      description: Whether a running Workload moves to a better flavor.
                      type: object
                      required:
                        - mode
                      properties:
                        mode:
                          description: TryPreferredFlavors moves it when an earlier flavor admits it. RetainFirstAdmission never does.
                          type: string
                          enum:
                            - TryPreferredFlavors
                            - RetainFirstAdmission
                          maxLength: 253
                        constraints:
                          description: Limits on where it moves.
                          type: object
                          properties:
                            lastAcceptableFlavorName:
                              description: It moves to no flavor after this one.
                              type: string
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
            status:
              description: What waits in the queue and what it has handed out.
              type: object
              properties:
                conditions:
                  description: Active says whether the queue can admit Workloads, and if not, why.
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
                pendingWorkloads:
                  description: How many Workloads wait for quota.
                  type: integer
                  format: int32
                reservingWorkloads:
                  description: How many Workloads hold quota, admitted or not.
                  type: integer
                  format: int32
                admittedWorkloads:
                  description: How many Workloads are admitted and unfinished.
                  type: integer
                  format: int32
                flavorsReservation:
                  description: The quota that Workloads hold, admitted or not, by flavor.
                  type: array
                  maxItems: 64
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - name
                  items:
                    type: object
                    required:
                      - name
                      - resources
                    x-kubernetes-map-type: atomic
                    properties:
                      name:
                        description: The flavor.
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      resources:
                        description: The use of each resource in this flavor.
                        type: array
                        maxItems: 64
                        x-kubernetes-list-type: map
                        x-kubernetes-list-map-keys:
                          - name
                        items:
                          type: object
                          required:
                            - name
                          properties:
                            name:
                              description: The resource.
                              type: string
                            total:
                              description: The amount in use, including what is borrowed.
                              anyOf:
                                - type: integer
                                - type: string
                              x-kubernetes-int-or-string: true
                              pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            borrowed:
                              description: The part of the total that is above the nominal quota.
                              anyOf:
                                - type: integer
                                - type: string
                              x-kubernetes-int-or-string: true
                              pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                flavorsUsage:
                  description: The quota that admitted Workloads hold, by flavor.
                  type: array
                  maxItems: 64
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - name
                  items:
                    type: object
                    required:
                      - name
                      - resources
                    x-kubernetes-map-type: atomic
                    properties:
                      name:
                        description: The flavor.
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      resources:
                        description: The use of each resource in this flavor.
                        type: array
                        maxItems: 64
                        x-kubernetes-list-type: map
                        x-kubernetes-list-map-keys:
                          - name
                        items:
                          type: object
                          required:
                            - name
                          properties:
                            name:
                              description: The resource.
                              type: string
                            total:
                              description: The amount in use, including what is borrowed.
                              anyOf:
                                - type: integer
                                - type: string
                              x-kubernetes-int-or-string: true
                              pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            borrowed:
                              description: The part of the total that is above the nominal quota.
                              anyOf:
                                - type: integer
                                - type: string
                              x-kubernetes-int-or-string: true
                              pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                fairSharing:
                  description: The standing under fair sharing.
                  type: object
                  required:
                    - weightedShare
                  properties:
                    weightedShare:
                      description: The largest fraction borrowed of any resource, in thousandths, divided by the weight. The lowest share is
                        served first.
                      type: integer
                      format: int64
                effectiveQuotas:
                  description: Quotas that an orchestrator has set in place of those in the spec.
                  type: object
                  required:
                    - orchestratorRef
                    - resourceGroups
                  properties:
                    orchestratorRef:
                      description: The object that manages these quotas.
                      type: object
                      required:
                        - apiGroup
                        - kind
                        - name
                      properties:
                        apiGroup:
                          description: Its API group.
                          type: string
                          minLength: 1
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        kind:
                          description: Its kind.
                          type: string
                          minLength: 1
                          maxLength: 63
                          pattern: ^(?i)[a-z]([-a-z0-9]*[a-z0-9])?$
                        name:
                          description: Its name.
                          type: string
                          minLength: 1
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    resourceGroups:
                      description: The quotas in force, in the form of spec.resourceGroups.
                      type: array
                      maxItems: 16
                      x-kubernetes-list-type: atomic
                      items:
                        type: object
                        required:
                          - coveredResources
                          - flavors
                        x-kubernetes-validations:
                          - rule: self.flavors.all(f, size(f.resources) == size(self.coveredResources))
                            message: every flavor must list as many resources as coveredResources
                        properties:
                          coveredResources:
                            description: The resources that a pod set must get from one flavor, such as cpu and memory.
                            type: array
                            minItems: 1
                            maxItems: 64
                            x-kubernetes-list-type: atomic
                            items:
                              type: string
                          flavors:
                            description: The flavors that supply these resources, in the order in which they are tried.
                            type: array
                            minItems: 1
                            maxItems: 64
                            x-kubernetes-list-type: map
                            x-kubernetes-list-map-keys:
                              - name
                            items:
                              type: object
                              required:
                                - name
                                - resources
                              properties:
                                name:
                                  description: The ResourceFlavor. A queue is inactive while one of its flavors does not exist.
                                  type: string
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                resources:
                                  description: The quota in this flavor for each of coveredResources, in the same order.
                                  type: array
                                  minItems: 1
                                  maxItems: 64
                                  x-kubernetes-list-type: map
                                  x-kubernetes-list-map-keys:
                                    - name
                                  items:
                                    type: object
                                    required:
                                      - name
                                      - nominalQuota
                                    properties:
                                      name:
                                        description: The resource, such as cpu or nvidia.com/gpu.
                                        type: string
                                      nominalQuota:
                                        description: The amount that belongs to this queue or cohort. It must not be negative.
                                        anyOf:
                                          - type: integer
                                          - type: string
                                        x-kubernetes-int-or-string: true
                                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                      borrowingLimit:
                                        description: The most that may be borrowed on top of nominalQuota. Unset means no limit. It needs a cohort to borrow
                                          from.
                                        anyOf:
                                          - type: integer
                                          - type: string
                                        x-kubernetes-int-or-string: true
                                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                      lendingLimit:
                                        description: The most that others may borrow of the unused quota. Unset means all of it. It needs a cohort to lend to.
                                        anyOf:
                                          - type: integer
                                          - type: string
                                        x-kubernetes-int-or-string: true
                                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
