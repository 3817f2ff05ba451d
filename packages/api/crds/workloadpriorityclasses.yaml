# Generated from the schemas in src/kueue. To update it, run `npm run crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workloadpriorityclasses.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  names:
    kind: WorkloadPriorityClass
    listKind: WorkloadPriorityClassList
    plural: workloadpriorityclasses
    singular: workloadpriorityclass
    shortNames:
      - wpc
  scope: Cluster
  versions:
    - name: v1beta2
      served: true
      storage: true
      additionalPrinterColumns:
        - name: Value
          jsonPath: .value
          type: integer
      schema:
        openAPIV3Schema:
          description: A WorkloadPriorityClass sets the priority of a job in its queue, and leaves that of its Pods alone. Jobs
            name it in the label kueue.x-k8s.io/priority-class.
          type: object
          required:
            - value
          properties:
            apiVersion:
              description: "The version of this schema: kueue.x-k8s.io/v1beta2."
              type: string
            kind:
              description: "The kind of this object: WorkloadPriorityClass."
              type: string
            metadata:
              type: object
            value:
              description: The priority. Higher goes first. A change reaches every Workload of this class.
              type: integer
              format: int32
            description:
              description: When to use this class.
              type: string
              maxLength: 2048
