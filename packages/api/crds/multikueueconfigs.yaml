# Generated from the schemas in src/kueue. To update it, run `npm run crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: multikueueconfigs.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  names:
    kind: MultiKueueConfig
    listKind: MultiKueueConfigList
    plural: multikueueconfigs
    singular: multikueueconfig
    shortNames:
      - mkconf
  scope: Cluster
  versions:
    - name: v1beta2
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          description: A MultiKueueConfig lists the worker clusters of a MultiKueue AdmissionCheck.
          type: object
          properties:
            apiVersion:
              description: "The version of this schema: kueue.x-k8s.io/v1beta2."
              type: string
            kind:
              description: "The kind of this object: MultiKueueConfig."
              type: string
            metadata:
              type: object
            spec:
              description: The workers to choose from.
              type: object
              required:
                - clusters
              properties:
                clusters:
                  description: The names of the MultiKueueClusters, in order of preference.
                  type: array
                  minItems: 1
                  maxItems: 20
                  x-kubernetes-list-type: atomic
                  x-kubernetes-validations:
                    - rule: self.all(a, self.exists_one(b, a == b))
                      message: clusters must be unique
                  items:
                    type: string
                    maxLength: 256
                quotaManagement:
                  description: Automated derives the quota of the ClusterQueue from the workers. Manual, or unset, leaves it to you.
                  type: string
                  enum:
                    - Manual
                    - Automated
