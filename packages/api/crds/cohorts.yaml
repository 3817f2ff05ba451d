# Generated from the schemas in src/kueue. To update it, run `npm run crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: cohorts.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  names:
    kind: Cohort
    listKind: CohortList
    plural: cohorts
    singular: cohort
    shortNames:
      - co
  scope: Cluster
  versions:
    - name: v1beta2
      served: true
      storage: true
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          description: A Cohort is a group of ClusterQueues and other Cohorts that lend each other unused quota.
          type: object
          properties:
            apiVersion:
              description: "The version of this schema: kueue.x-k8s.io/v1beta2."
              type: string
            kind:
              description: "The kind of this object: Cohort."
              type: string
            metadata:
              type: object
            spec:
              description: The place in the tree, and the shared quota.
              type: object
              properties:
                parentName:
                  description: The cohort above this one. If parents form a cycle, no queue under them admits anything.
                  type: string
                  maxLength: 253
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                resourceGroups:
                  description: Quota that the members share on top of their own, and limits on what they borrow and lend as a whole.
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
              description: How the cohort stands among its siblings.
              type: object
              properties:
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
