# Generated from the schemas in src/kueue. To update it, run `npm run crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: resourceflavors.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  names:
    kind: ResourceFlavor
    listKind: ResourceFlavorList
    plural: resourceflavors
    singular: resourceflavor
    shortNames:
      - flavor
      - flavors
      - rf
  scope: Cluster
  versions:
    - name: v1beta2
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          description: A ResourceFlavor is a kind of node that has its own quota, such as one GPU model or spot capacity.
          type: object
          properties:
            apiVersion:
              description: "The version of this schema: kueue.x-k8s.io/v1beta2."
              type: string
            kind:
              description: "The kind of this object: ResourceFlavor."
              type: string
            metadata:
              type: object
            spec:
              description: Which nodes the flavor stands for. An empty spec stands for any node.
              type: object
              x-kubernetes-validations:
                - rule: "!has(self.topologyName) || (has(self.nodeLabels) && size(self.nodeLabels) > 0)"
                  message: topologyName needs at least one of nodeLabels
                - rule: "!has(oldSelf.topologyName) || (has(self.topologyName) && self.topologyName == oldSelf.topologyName)"
                  message: topologyName is immutable once it is set
              properties:
                nodeLabels:
                  description: The labels of the nodes of this flavor. Pods that rule them out do not get the flavor, and Pods that get it
                    have them added to their node selector.
                  type: object
                  maxProperties: 8
                  x-kubernetes-map-type: atomic
                  additionalProperties:
                    type: string
                nodeTaints:
                  description: The taints of those nodes. Only Pods that tolerate the NoSchedule and NoExecute ones get the flavor.
                  type: array
                  maxItems: 8
                  x-kubernetes-list-type: atomic
                  items:
                    type: object
                    required:
                      - key
                      - effect
                    x-kubernetes-validations:
                      - rule: self.effect in ['NoSchedule', 'PreferNoSchedule', 'NoExecute']
                        message: effect must be NoSchedule, PreferNoSchedule or NoExecute
                    properties:
                      key:
                        description: The key of the taint.
                        type: string
                      value:
                        description: The value of the taint.
                        type: string
                      effect:
                        description: NoSchedule, PreferNoSchedule or NoExecute.
                        type: string
                      timeAdded:
                        description: When the taint was put on the node.
                        type: string
                        format: date-time
                tolerations:
                  description: Tolerations that are added to the Pods that get this flavor.
                  type: array
                  maxItems: 8
                  x-kubernetes-list-type: atomic
                  items:
                    type: object
                    x-kubernetes-validations:
                      - rule: "!has(self.operator) || self.operator in ['Equal', 'Exists']"
                        message: operator must be Equal or Exists
                      - rule: has(self.key) || (has(self.operator) && self.operator == 'Exists')
                        message: operator must be Exists when there is no key
                      - rule: "!has(self.value) || !(has(self.operator) && self.operator == 'Exists')"
                        message: value must be left out when operator is Exists
                      - rule: "!has(self.effect) || self.effect in ['NoSchedule', 'PreferNoSchedule', 'NoExecute']"
                        message: effect must be NoSchedule, PreferNoSchedule or NoExecute
                      - rule: "!has(self.tolerationSeconds) || (has(self.effect) && self.effect == 'NoExecute')"
                        message: effect must be NoExecute when tolerationSeconds is set
                    properties:
                      key:
                        description: The key of the taints to tolerate. Without one, every key matches.
                        type: string
                      operator:
                        description: Equal, the default, compares the value. Exists matches any value.
                        type: string
                      value:
                        description: The value that Equal compares with.
                        type: string
                      effect:
                        description: The effect to tolerate. Without one, every effect matches.
                        type: string
                      tolerationSeconds:
                        description: How long a Pod may stay after a NoExecute taint appears.
                        type: integer
                        format: int64
                topologyName:
                  description: The Topology by which Pods are placed on the nodes. It needs nodeLabels, and once set it stays.
                  type: string
                  maxLength: 253
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
