# Two kinds of node in one queue, tried in this order. The labels are those of the nodes in `sluice sandbox`.
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  name: reserved
spec:
  nodeLabels:
    cloud.provider.com/topology-block: block-1
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  name: spot
spec:
  nodeLabels:
    cloud.provider.com/topology-block: block-2
  # Only a Job that tolerates this can get the flavor.
  nodeTaints:
    - key: example.com/spot
      effect: NoSchedule
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: training
spec:
  namespaceSelector: {}
  resourceGroups:
    - coveredResources: [nvidia.com/gpu]
      flavors:
        - name: reserved
          resources:
            - name: nvidia.com/gpu
              nominalQuota: 8
        - name: spot
          resources:
            - name: nvidia.com/gpu
              nominalQuota: 16
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata:
  name: training
  namespace: default
spec:
  clusterQueue: training
