# Generated from the schemas in src/kueue. To update it, run `npm run crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: admissionchecks.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  names:
    kind: AdmissionCheck
    listKind: AdmissionCheckList
    plural: admissionchecks
    singular: admissioncheck
    shortNames:
      - ac
  scope: Cluster
  versions:
    - name: v1beta2
      served: true
      storage: true
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          description: An AdmissionCheck lets another controller approve each Workload between getting quota and starting.
          type: object
          properties:
            apiVersion:
              description: "The version of this schema: kueue.x-k8s.io/v1beta2."
              type: string
            kind:
              description: "The kind of this object: AdmissionCheck."
              type: string
            metadata:
              type: object
            spec:
              description: Who answers the check.
              type: object
              required:
                - controllerName
              properties:
                controllerName:
                  description: The controller that answers this check, such as kueue.x-k8s.io/multikueue. It cannot be changed.
                  type: string
                  minLength: 1
                  maxLength: 253
                  x-kubernetes-validations:
                    - rule: self == oldSelf
                      message: controllerName is immutable
                parameters:
                  description: An object that holds settings for the controller.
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
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
            status:
              description: What the controller reports.
              type: object
              properties:
                conditions:
                  description: A ClusterQueue that uses this check admits nothing until Active is True.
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
