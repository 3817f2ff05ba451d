# Generated from the schemas in src/kueue. To update it, run `npm run crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: queuepolicies.sluice.dev
spec:
  group: sluice.dev
  names:
    kind: QueuePolicy
    listKind: QueuePolicyList
    plural: queuepolicies
    singular: queuepolicy
    shortNames:
      - qp
  scope: Cluster
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Kind
          jsonPath: .spec.targetRef.kind
          type: string
        - name: Target
          jsonPath: .spec.targetRef.name
          type: string
        - name: Active
          jsonPath: .status.conditions[?(@.type=='Active')].status
          type: string
        - name: Budget Spent
          jsonPath: .status.conditions[?(@.type=='BudgetSpent')].status
          type: string
        - name: Age
          jsonPath: .metadata.creationTimestamp
          type: date
      schema:
        openAPIV3Schema:
          description: A QueuePolicy adds time limits, backfill, budgets, limits for users and more to a ClusterQueue or Cohort.
          type: object
          required:
            - spec
          properties:
            apiVersion:
              description: "The version of this schema: sluice.dev/v1alpha1."
              type: string
            kind:
              description: "The kind of this object: QueuePolicy."
              type: string
            metadata:
              type: object
            spec:
              description: The target and its settings.
              type: object
              required:
                - targetRef
              properties:
                targetRef:
                  description: What the policy applies to. The settings of a Cohort pass down its tree, and the nearest one wins.
                  type: object
                  required:
                    - kind
                    - name
                  properties:
                    kind:
                      description: Whether it is a ClusterQueue or a Cohort.
                      type: string
                      enum:
                        - ClusterQueue
                        - Cohort
                    name:
                      description: Its name.
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                backfill:
                  description: Reserve a start for the first Workload that does not fit, and let only those pass that cannot delay it.
                  type: boolean
                runtime:
                  description: Time limits.
                  type: object
                  x-kubernetes-validations:
                    - rule: "!has(self.default) || !has(self.max) || duration(self.default) <= duration(self.max)"
                      message: default must not be longer than max
                  properties:
                    default:
                      description: The time limit of a Workload that states none. Unset means max.
                      type: string
                      minLength: 2
                      maxLength: 20
                      pattern: ^([0-9]{1,6}h)?([0-9]{1,7}m)?([0-9]{1,9}s)?$
                      x-kubernetes-validations:
                        - rule: duration(self) > duration('0s')
                          message: must be longer than 0s
                    max:
                      description: A Workload that asks for more time than this is not admitted.
                      type: string
                      minLength: 2
                      maxLength: 20
                      pattern: ^([0-9]{1,6}h)?([0-9]{1,7}m)?([0-9]{1,9}s)?$
                      x-kubernetes-validations:
                        - rule: duration(self) > duration('0s')
                          message: must be longer than 0s
                minRuntime:
                  description: How long a Workload runs before it may be preempted.
                  type: object
                  properties:
                    withinQueue:
                      description: Before a Workload of the same ClusterQueue may preempt it.
                      type: string
                      minLength: 2
                      maxLength: 20
                      pattern: ^([0-9]{1,6}h)?([0-9]{1,7}m)?([0-9]{1,9}s)?$
                    reclaim:
                      description: Before a Workload of another ClusterQueue may preempt it.
                      type: string
                      minLength: 2
                      maxLength: 20
                      pattern: ^([0-9]{1,6}h)?([0-9]{1,7}m)?([0-9]{1,9}s)?$
                budget:
                  description: Shared by all queues under the target. A Workload waits while it does not cover what that may spend.
                  type: object
                  required:
                    - period
                    - hours
                  properties:
                    period:
                      description: Periods begin at midnight UTC, and weeks on Monday.
                      type: string
                      enum:
                        - Day
                        - Week
                        - Month
                    hours:
                      description: The resource-hours that may be spent in each period, by resource.
                      type: object
                      additionalProperties:
                        anyOf:
                          - type: integer
                          - type: string
                        x-kubernetes-int-or-string: true
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                history:
                  description: Makes fair sharing weigh what was borrowed in the past.
                  type: object
                  required:
                    - halfLife
                  properties:
                    halfLife:
                      description: After this long, past borrowing counts half.
                      type: string
                      minLength: 2
                      maxLength: 20
                      pattern: ^([0-9]{1,6}h)?([0-9]{1,7}m)?([0-9]{1,9}s)?$
                      x-kubernetes-validations:
                        - rule: duration(self) > duration('0s')
                          message: must be longer than 0s
                perUser:
                  description: Limits and turns for each user, counted over all queues under the target.
                  type: object
                  properties:
                    maxRunning:
                      description: How many Workloads of one user may hold quota at once.
                      type: integer
                      minimum: 1
                      format: int32
                    resources:
                      description: How much one user may hold at once, by resource, over all flavors.
                      type: object
                      additionalProperties:
                        anyOf:
                          - type: integer
                          - type: string
                        x-kubernetes-int-or-string: true
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    takeTurns:
                      description: Among equal priorities in a ClusterQueue, the user who holds least goes first.
                      type: boolean
            status:
              description: What the policy has counted and reserved.
              type: object
              properties:
                conditions:
                  description: Active, and for a policy with a budget, BudgetSpent.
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
                budget:
                  description: What has been spent.
                  type: object
                  required:
                    - periodStart
                    - countedUntil
                    - spent
                  properties:
                    periodStart:
                      description: When the period began.
                      type: string
                      format: date-time
                    countedSince:
                      description: Since when use is counted. It is after periodStart if the budget was set later.
                      type: string
                      format: date-time
                    countedUntil:
                      description: All use up to this time is in spent, and none after it.
                      type: string
                      format: date-time
                    spent:
                      description: The resource-hours used in the period, by resource.
                      type: object
                      additionalProperties:
                        anyOf:
                          - type: integer
                          - type: string
                        x-kubernetes-int-or-string: true
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    totals:
                      description: The use of all resources in this day, week and month, from which an edited budget goes on.
                      type: array
                      x-kubernetes-list-type: atomic
                      items:
                        type: object
                        required:
                          - since
                          - spent
                        properties:
                          since:
                            description: When this count began.
                            type: string
                            format: date-time
                          spent:
                            description: The resource-hours used from then until countedUntil, by resource.
                            type: object
                            additionalProperties:
                              anyOf:
                                - type: integer
                                - type: string
                              x-kubernetes-int-or-string: true
                              pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                history:
                  description: What each ClusterQueue and Cohort has borrowed in the past.
                  type: array
                  x-kubernetes-list-type: atomic
                  items:
                    type: object
                    required:
                      - kind
                      - name
                      - average
                      - inForce
                    properties:
                      kind:
                        description: Whether it is a ClusterQueue or a Cohort.
                        type: string
                        enum:
                          - ClusterQueue
                          - Cohort
                      name:
                        description: Its name.
                        type: string
                      average:
                        description: Its decayed borrowing, in thousandths of what its Cohort can lend.
                        type: number
                      inForce:
                        description: The average as of its last revision, which is what fair sharing weighs.
                        type: number
                reservedStarts:
                  description: The starts that backfill has reserved.
                  type: array
                  x-kubernetes-list-type: atomic
                  items:
                    type: object
                    required:
                      - clusterQueue
                      - workload
                    properties:
                      clusterQueue:
                        description: Where the Workload waits.
                        type: string
                      workload:
                        description: Its namespace and name.
                        type: string
                      time:
                        description: When it starts at the latest. Unset if it waits for Workloads with no limit.
                        type: string
                        format: date-time
                perUser:
                  description: The users that perUser counts.
                  type: object
                  required:
                    - users
                    - atLimit
                  properties:
                    users:
                      description: How many users hold quota under the target.
                      type: integer
                      format: int32
                    atLimit:
                      description: How many of them have reached a limit.
                      type: integer
                      format: int32
