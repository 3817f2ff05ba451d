# Generated from the schemas in src/kueue. To update it, run `npm run crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: multikueueclusters.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  names:
    kind: MultiKueueCluster
    listKind: MultiKueueClusterList
    plural: multikueueclusters
    singular: multikueuecluster
    shortNames:
      - mkc
  scope: Cluster
  versions:
    - name: v1beta2
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Connected
          jsonPath: .status.conditions[?(@.type=='Active')].status
          type: string
        - name: Age
          jsonPath: .metadata.creationTimestamp
          type: date
      schema:
        openAPIV3Schema:
          description: A MultiKueueCluster is a worker cluster to which jobs can be sent.
          type: object
          properties:
            apiVersion:
              description: "The version of this schema: kueue.x-k8s.io/v1beta2."
              type: string
            kind:
              description: "The kind of this object: MultiKueueCluster."
              type: string
            metadata:
              type: object
            spec:
              description: How to reach the cluster.
              type: object
              required:
                - clusterSource
              properties:
                clusterSource:
                  description: Where the address and the credentials come from.
                  type: object
                  x-kubernetes-validations:
                    - rule: has(self.kubeConfig) != has(self.clusterProfileRef)
                      message: exactly one of kubeConfig and clusterProfileRef must be set
                  properties:
                    kubeConfig:
                      description: A kubeconfig for the cluster.
                      type: object
                      required:
                        - location
                      properties:
                        location:
                          description: The name of a Secret beside the manager, with the key "kubeconfig", or the path of a file.
                          type: string
                          minLength: 1
                          maxLength: 256
                        locationType:
                          description: Which of the two the location is.
                          type: string
                          default: Secret
                          enum:
                            - Secret
                            - Path
                    clusterProfileRef:
                      description: A ClusterProfile that describes the cluster.
                      type: object
                      required:
                        - name
                      properties:
                        name:
                          description: Its name, in the namespace of the manager.
                          type: string
                          minLength: 1
                          maxLength: 256
            status:
              description: The state of the connection.
              type: object
              properties:
                conditions:
                  description: Active says whether the cluster is connected, and if not, why.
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
