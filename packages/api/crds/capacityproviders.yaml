# Generated from the schemas in src/kueue. To update it, run `npm run crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: capacityproviders.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  names:
    kind: CapacityProvider
    listKind: CapacityProviderList
    plural: capacityproviders
    singular: capacityprovider
    shortNames:
      - cp
  scope: Cluster
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Synchronized
          jsonPath: .status.conditions[?(@.type=='CapacitySynchronized')].status
          type: string
        - name: Age
          jsonPath: .metadata.creationTimestamp
          type: date
      schema:
        openAPIV3Schema:
          description: A CapacityProvider is where a controller of your own reports how much of some flavors exists.
          type: object
          properties:
            apiVersion:
              description: "The version of this schema: kueue.x-k8s.io/v1alpha1."
              type: string
            kind:
              description: "The kind of this object: CapacityProvider."
              type: string
            metadata:
              type: object
            spec:
              description: Who reports, and on which flavors.
              type: object
              required:
                - controllerName
                - orchestratedFlavors
              properties:
                controllerName:
                  description: The controller that writes the status. It cannot be changed.
                  type: string
                  minLength: 1
                  maxLength: 253
                  x-kubernetes-validations:
                    - rule: self == oldSelf
                      message: controllerName is immutable
                orchestratedFlavors:
                  description: The flavors that it speaks for. Any other in the status is ignored.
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
                        description: The ResourceFlavor.
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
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
                  description: The capacity counts only while CapacitySynchronized is True for the current generation.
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
                capacity:
                  description: What there is now.
                  type: object
                  required:
                    - flavors
                  properties:
                    flavors:
                      description: The capacity by flavor.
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
