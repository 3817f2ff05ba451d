# Generated from the schemas in src/kueue. To update it, run `npm run crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: topologies.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  names:
    kind: Topology
    listKind: TopologyList
    plural: topologies
    singular: topology
    shortNames:
      - topo
  scope: Cluster
  versions:
    - name: v1beta2
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          description: A Topology says how nodes are grouped, so that the Pods of a job can be placed close together.
          type: object
          properties:
            apiVersion:
              description: "The version of this schema: kueue.x-k8s.io/v1beta2."
              type: string
            kind:
              description: "The kind of this object: Topology."
              type: string
            metadata:
              type: object
            spec:
              description: How the nodes are grouped.
              type: object
              required:
                - levels
              properties:
                levels:
                  description: The levels from the widest to the narrowest, such as block, rack and host.
                  type: array
                  minItems: 1
                  maxItems: 16
                  x-kubernetes-list-type: atomic
                  x-kubernetes-validations:
                    - rule: self.all(a, self.exists_one(b, a == b))
                      message: levels must be unique
                    - rule: self[size(self) - 1].nodeLabel == 'kubernetes.io/hostname' || self.all(l, l.nodeLabel != 'kubernetes.io/hostname')
                      message: kubernetes.io/hostname can only be the lowest level
                    - rule: self == oldSelf || (self[size(self) - 1].nodeLabel == 'kubernetes.io/hostname' && oldSelf[size(oldSelf) -
                        1].nodeLabel == 'kubernetes.io/hostname')
                      message: levels are immutable unless kubernetes.io/hostname is the lowest level before and after
                  items:
                    type: object
                    required:
                      - nodeLabel
                    properties:
                      nodeLabel:
                        description: The node label whose values name the domains of this level.
                        type: string
                        minLength: 1
                        maxLength: 316
                        pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
