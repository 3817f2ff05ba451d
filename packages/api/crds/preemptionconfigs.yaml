# Generated from the schemas in src/kueue. To update it, run `npm run crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: preemptionconfigs.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  names:
    kind: PreemptionConfig
    listKind: PreemptionConfigList
    plural: preemptionconfigs
    singular: preemptionconfig
    shortNames:
      - preempcfg
  scope: Cluster
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          description: A PreemptionConfig adds victims to those that a ClusterQueue's own preemption settings allow.
          type: object
          properties:
            apiVersion:
              description: "The version of this schema: kueue.x-k8s.io/v1alpha1."
              type: string
            kind:
              description: "The kind of this object: PreemptionConfig."
              type: string
            metadata:
              type: object
            spec:
              description: Who may preempt whom.
              type: object
              properties:
                rules:
                  description: Each rule adds candidates for preemption.
                  type: array
                  maxItems: 64
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - name
                  items:
                    type: object
                    required:
                      - name
                      - activationPolicy
                    properties:
                      name:
                        description: The name of the rule.
                        type: string
                        minLength: 1
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      preemptorSelector:
                        description: The labels that a Workload must have to use the rule.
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
                      preemptorPriorityClassSelector:
                        description: The priority classes that may use it.
                        type: object
                        properties:
                          matchNames:
                            description: If any is listed, its priority class must be one of these.
                            type: array
                            maxItems: 32
                            x-kubernetes-list-type: set
                            items:
                              type: string
                              minLength: 1
                              maxLength: 253
                          notMatchNames:
                            description: Its priority class must be none of these.
                            type: array
                            maxItems: 32
                            x-kubernetes-list-type: set
                            items:
                              type: string
                              minLength: 1
                              maxLength: 253
                      activationPolicy:
                        description: When the rule adds its candidates.
                        type: object
                        required:
                          - trigger
                        properties:
                          trigger:
                            description: What the preemptor must still lack, once the earlier candidates are taken.
                            type: string
                            enum:
                              - Always
                              - InsufficientQuota
                              - QuotaFeasibleAndInsufficientTopology
                      candidateSelectors:
                        description: A candidate must match any one of these.
                        type: array
                        maxItems: 32
                        x-kubernetes-list-type: atomic
                        items:
                          type: object
                          required:
                            - scope
                          properties:
                            scope:
                              description: How near to the preemptor a candidate must be.
                              type: string
                              enum:
                                - WithinLocalQueue
                                - WithinClusterQueue
                                - WithinParentCohort
                                - WithinCohortTree
                                - AnyClusterQueue
                            clusterQueueSelector:
                              description: The labels that a candidate's ClusterQueue must have.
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
                            labelSelector:
                              description: The labels that a candidate must have.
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
                            numericLabels:
                              description: Tests of labels that hold numbers. All must pass.
                              type: array
                              maxItems: 32
                              x-kubernetes-list-type: atomic
                              items:
                                type: object
                                required:
                                  - key
                                x-kubernetes-validations:
                                  - rule: "!has(self.minValue) || !has(self.maxValue) || self.minValue <= self.maxValue"
                                    message: minValue cannot exceed maxValue
                                properties:
                                  key:
                                    description: The label of the Workload that holds an integer.
                                    type: string
                                    minLength: 1
                                    maxLength: 316
                                  fallbackValue:
                                    description: The value of a Workload without one. If unset, that never matches.
                                    type: integer
                                    format: int32
                                  comparison:
                                    description: How the candidate's value must compare with the preemptor's.
                                    type: string
                                    enum:
                                      - LessThan
                                      - GreaterThan
                                      - LessThanOrEqual
                                      - GreaterThanOrEqual
                                  minValue:
                                    description: The least value that a candidate may have.
                                    type: integer
                                    minimum: 0
                                    format: int32
                                  maxValue:
                                    description: The greatest value that a candidate may have.
                                    type: integer
                                    minimum: 0
                                    format: int32
                            priority:
                              description: A test of the candidate's priority.
                              type: object
                              x-kubernetes-validations:
                                - rule: has(self.mode) == has(self.comparison)
                                  message: mode and comparison must be set together
                              properties:
                                mode:
                                  description: Whether priorities are compared without or with their boost.
                                  type: string
                                  enum:
                                    - Base
                                    - Boosted
                                comparison:
                                  description: How the candidate's priority must compare with the preemptor's.
                                  type: string
                                  enum:
                                    - LessThan
                                    - GreaterThan
                                    - LessThanOrEqual
                                    - GreaterThanOrEqual
                                matchNames:
                                  description: If any is listed, its priority class must be one of these.
                                  type: array
                                  maxItems: 32
                                  x-kubernetes-list-type: set
                                  items:
                                    type: string
                                    minLength: 1
                                    maxLength: 253
                                notMatchNames:
                                  description: Its priority class must be none of these.
                                  type: array
                                  maxItems: 32
                                  x-kubernetes-list-type: set
                                  items:
                                    type: string
                                    minLength: 1
                                    maxLength: 253
