# Generated from the schemas in src/kueue. To update it, run `npm run crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: provisioningrequestconfigs.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  names:
    kind: ProvisioningRequestConfig
    listKind: ProvisioningRequestConfigList
    plural: provisioningrequestconfigs
    singular: provisioningrequestconfig
    shortNames:
      - prc
  scope: Cluster
  versions:
    - name: v1beta2
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          description: A ProvisioningRequestConfig says how an AdmissionCheck asks an autoscaler for the nodes of a Workload.
          type: object
          properties:
            apiVersion:
              description: "The version of this schema: kueue.x-k8s.io/v1beta2."
              type: string
            kind:
              description: "The kind of this object: ProvisioningRequestConfig."
              type: string
            metadata:
              type: object
            spec:
              description: What to ask the autoscaler for.
              type: object
              required:
                - provisioningClassName
              properties:
                provisioningClassName:
                  description: The class of the requests, which tells the autoscaler what to do.
                  type: string
                  minLength: 1
                  maxLength: 253
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                parameters:
                  description: Parameters of that class, which are copied to each request.
                  type: object
                  maxProperties: 100
                  additionalProperties:
                    type: string
                    maxLength: 255
                managedResources:
                  description: Only pod sets that request one of these resources are provisioned. Empty means all pod sets.
                  type: array
                  maxItems: 100
                  x-kubernetes-list-type: set
                  items:
                    type: string
                retryStrategy:
                  description: What happens after a request fails.
                  type: object
                  default:
                    backoffLimitCount: 3
                    backoffBaseSeconds: 60
                    backoffMaxSeconds: 1800
                  properties:
                    backoffLimitCount:
                      description: How many times to retry before the Workload is deactivated.
                      type: integer
                      default: 3
                      format: int32
                    backoffBaseSeconds:
                      description: The wait before the first retry. It doubles each time.
                      type: integer
                      default: 60
                      format: int32
                    backoffMaxSeconds:
                      description: The longest wait before a retry.
                      type: integer
                      default: 1800
                      format: int32
                podSetUpdates:
                  description: Changes that steer the Pods to the provisioned nodes.
                  type: object
                  properties:
                    nodeSelector:
                      description: Entries to add to the node selector of the Pods.
                      type: array
                      maxItems: 8
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys:
                        - key
                      items:
                        type: object
                        required:
                          - key
                          - valueFromProvisioningClassDetail
                        properties:
                          key:
                            description: The node label to select by.
                            type: string
                            minLength: 1
                            maxLength: 317
                            pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                          valueFromProvisioningClassDetail:
                            description: The entry of status.provisioningClassDetails in the request that holds the value.
                            type: string
                            minLength: 1
                            maxLength: 32768
                podSetMergePolicy:
                  description: Which pod sets are requested as one. Unset merges none.
                  type: string
                  enum:
                    - IdenticalPodTemplates
                    - IdenticalWorkloadSchedulingRequirements
