# Generated from the schemas in src/kueue. To update it, run `npm run crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: reservations.sluice.dev
spec:
  group: sluice.dev
  names:
    kind: Reservation
    listKind: ReservationList
    plural: reservations
    singular: reservation
    shortNames:
      - resv
  scope: Cluster
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Target
          jsonPath: .spec.targetRef.name
          type: string
        - name: Policy
          jsonPath: .spec.policy
          type: string
        - name: Start
          jsonPath: .status.nextWindow.start
          type: string
        - name: End
          jsonPath: .status.nextWindow.end
          type: string
        - name: Active
          jsonPath: .status.conditions[?(@.type=='Active')].status
          type: string
        - name: Open
          jsonPath: .status.conditions[?(@.type=='Open')].status
          type: string
        - name: Reason
          jsonPath: .status.conditions[?(@.type=='Active')].reason
          type: string
          priority: 1
        - name: In The Way
          jsonPath: .status.inTheWay.count
          type: integer
          priority: 1
        - name: Waiting
          jsonPath: .status.waiting.count
          type: integer
          priority: 1
      schema:
        openAPIV3Schema:
          description: A Reservation sets quota or nodes aside, once or on a schedule, for some ClusterQueues or for maintenance.
          type: object
          required:
            - spec
          properties:
            apiVersion:
              description: "The version of this schema: sluice.dev/v1alpha1."
              type: string
            kind:
              description: "The kind of this object: Reservation."
              type: string
            metadata:
              type: object
            spec:
              description: What is set aside, when, and for whom.
              type: object
              required:
                - targetRef
                - flavor
                - duration
              properties:
                targetRef:
                  description: The ClusterQueue or Cohort out of whose quota the amount is taken.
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
                flavor:
                  description: The ResourceFlavor of the quota or the nodes.
                  type: string
                  maxLength: 253
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                resources:
                  description: The quota to set aside, by resource. Set this or nodeSelector.
                  type: object
                  additionalProperties:
                    anyOf:
                      - type: integer
                      - type: string
                    x-kubernetes-int-or-string: true
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                nodeSelector:
                  description: The labels of the nodes to set aside. The flavor needs a Topology.
                  type: object
                  additionalProperties:
                    type: string
                start:
                  description: When its only window opens. Set this or schedule.
                  type: string
                  format: date-time
                schedule:
                  description: When its windows open, in the cron format of a CronJob.
                  type: string
                  maxLength: 200
                timeZone:
                  description: The zone of the schedule, such as Europe/Berlin. Unset means UTC.
                  type: string
                  maxLength: 100
                duration:
                  description: How long each window lasts.
                  type: string
                  minLength: 2
                  maxLength: 20
                  pattern: ^([0-9]{1,6}h)?([0-9]{1,7}m)?([0-9]{1,9}s)?$
                  x-kubernetes-validations:
                    - rule: duration(self) > duration('0s')
                      message: must be longer than 0s
                clusterQueues:
                  description: Who may use it. With none it is for maintenance, and nobody may.
                  type: array
                  maxItems: 256
                  x-kubernetes-list-type: set
                  items:
                    type: string
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                policy:
                  description: Drain holds back the Workloads that would be in the way. Evict lets them start, and stops them in time.
                  type: string
                  default: Drain
                  enum:
                    - Drain
                    - Evict
                drainFor:
                  description: Under Drain, for how long before a window Workloads without a time limit are held. Unset means 24h.
                  type: string
                  minLength: 2
                  maxLength: 20
                  pattern: ^([0-9]{1,6}h)?([0-9]{1,7}m)?([0-9]{1,9}s)?$
            status:
              description: Its windows, and the Workloads that they bear on.
              type: object
              properties:
                conditions:
                  description: Active says whether the next window can be met, and Open whether it has begun.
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
                nextWindow:
                  description: The window that is open, or else the next one.
                  type: object
                  required:
                    - start
                    - end
                  properties:
                    start:
                      description: When it opens.
                      type: string
                      format: date-time
                    end:
                      description: When it closes.
                      type: string
                      format: date-time
                windows:
                  description: That window and those after it, up to 32.
                  type: array
                  x-kubernetes-list-type: atomic
                  items:
                    type: object
                    required:
                      - start
                      - end
                    properties:
                      start:
                        description: When it opens.
                        type: string
                        format: date-time
                      end:
                        description: When it closes.
                        type: string
                        format: date-time
                      unmet:
                        description: Why it cannot be met. It then has no effect.
                        type: string
                resources:
                  description: The quota that it sets aside.
                  type: object
                  additionalProperties:
                    anyOf:
                      - type: integer
                      - type: string
                    x-kubernetes-int-or-string: true
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                nodes:
                  description: How many nodes it sets aside.
                  type: integer
                  format: int32
                inTheWay:
                  description: The Workloads that must end for the next window to be met in full.
                  type: object
                  required:
                    - count
                    - workloads
                  properties:
                    count:
                      description: How many there are.
                      type: integer
                      format: int32
                    workloads:
                      description: The first 100, each as namespace/name.
                      type: array
                      x-kubernetes-list-type: atomic
                      items:
                        type: string
                waiting:
                  description: The Workloads that wait because of it.
                  type: object
                  required:
                    - count
                    - workloads
                  properties:
                    count:
                      description: How many there are.
                      type: integer
                      format: int32
                    workloads:
                      description: The first 100, each as namespace/name.
                      type: array
                      x-kubernetes-list-type: atomic
                      items:
                        type: string
