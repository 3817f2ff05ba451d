# Generated from the schemas in src/kueue. To update it, run `npm run crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: localqueues.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  names:
    kind: LocalQueue
    listKind: LocalQueueList
    plural: localqueues
    singular: localqueue
    shortNames:
      - queue
      - queues
      - lq
  scope: Namespaced
  versions:
    - name: v1beta2
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: ClusterQueue
          jsonPath: .spec.clusterQueue
          type: string
        - name: Pending Workloads
          jsonPath: .status.pendingWorkloads
          type: integer
        - name: Admitted Workloads
          jsonPath: .status.admittedWorkloads
          type: integer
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
          description: A LocalQueue is the way into a ClusterQueue from one namespace. Jobs name it in the label
            kueue.x-k8s.io/queue-name.
          type: object
          properties:
            apiVersion:
              description: "The version of this schema: kueue.x-k8s.io/v1beta2."
              type: string
            kind:
              description: "The kind of this object: LocalQueue."
              type: string
            metadata:
              type: object
            spec:
              description: Where the queue leads, and whether it is open.
              type: object
              properties:
                clusterQueue:
                  description: The ClusterQueue whose quota the Workloads of this queue use. It cannot be changed.
                  type: string
                  maxLength: 253
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                  x-kubernetes-validations:
                    - rule: self == oldSelf
                      message: clusterQueue is immutable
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
            status:
              description: What waits in the queue and what its Workloads hold.
              type: object
              properties:
                conditions:
                  description: Active says whether Workloads in this queue can be admitted, and if not, why.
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
                    admissionFairSharingStatus:
                      description: The recent use that admission fair sharing orders queues by.
                      type: object
                      required:
                        - consumedResources
                        - lastUpdate
                      properties:
                        consumedResources:
                          description: The average use of each resource, in which older use counts less.
                          type: object
                          additionalProperties:
                            anyOf:
                              - type: integer
                              - type: string
                            x-kubernetes-int-or-string: true
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        lastUpdate:
                          description: When the use was last sampled.
                          type: string
                          format: date-time
