# Generated from the schemas in src/kueue. To update it, run `npm run crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: dynamicquotaorchestrators.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  names:
    kind: DynamicQuotaOrchestrator
    listKind: DynamicQuotaOrchestratorList
    plural: dynamicquotaorchestrators
    singular: dynamicquotaorchestrator
    shortNames:
      - dqo
  scope: Cluster
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Capacity
          jsonPath: .status.conditions[?(@.type=='EffectiveCapacityComputed')].reason
          type: string
        - name: Distribution
          jsonPath: .status.conditions[?(@.type=='Distributed')].reason
          type: string
        - name: Age
          jsonPath: .metadata.creationTimestamp
          type: date
      schema:
        openAPIV3Schema:
          description: A DynamicQuotaOrchestrator makes the quotas of some queues follow the capacity that exists.
          type: object
          properties:
            apiVersion:
              description: "The version of this schema: kueue.x-k8s.io/v1alpha1."
              type: string
            kind:
              description: "The kind of this object: DynamicQuotaOrchestrator."
              type: string
            metadata:
              type: object
            spec:
              description: Whose capacity goes to whom.
              type: object
              required:
                - capacityDiscovery
              properties:
                capacityDiscovery:
                  description: Where the capacity comes from.
                  type: object
                  required:
                    - providers
                  properties:
                    providers:
                      description: Their capacities are added up.
                      type: array
                      minItems: 1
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
                            description: The CapacityProvider.
                            type: string
                            minLength: 1
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          effectiveCapacityMultiplier:
                            description: Its capacity is multiplied by this, such as "0.9" to leave headroom. It must not be negative.
                            default: 1
                            anyOf:
                              - type: integer
                              - type: string
                            x-kubernetes-int-or-string: true
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                capacityDistribution:
                  description: Who gets the capacity. If this is unset, it is only reported.
                  type: object
                  required:
                    - subtreeRootQuotaRef
                  properties:
                    subtreeRootQuotaRef:
                      description: The queue, or the cohort with all below it, that shares the capacity in proportion to nominalQuota.
                      type: object
                      required:
                        - kind
                        - name
                      properties:
                        kind:
                          description: Its kind.
                          type: string
                          enum:
                            - ClusterQueue
                            - Cohort
                        name:
                          description: Its name.
                          type: string
                          minLength: 1
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
            status:
              description: What was found, and whether it was handed out.
              type: object
              properties:
                conditions:
                  description: EffectiveCapacityComputed says whether the capacity is known, and Distributed whether the queues have it.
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
                effectiveCapacity:
                  description: The sum over the providers, after their multipliers. It is unset while one of them is not ready.
                  type: object
                  required:
                    - flavors
                  properties:
                    flavors:
                      description: The capacity by flavor.
                      type: array
                      minItems: 1
                      maxItems: 128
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
                            description: The ResourceFlavor.
                            type: string
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          resources:
                            description: How much there is of each resource. Of one that is not listed there is none.
                            type: object
                            maxProperties: 64
                            additionalProperties:
                              anyOf:
                                - type: integer
                                - type: string
                              x-kubernetes-int-or-string: true
                              pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
