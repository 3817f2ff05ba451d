apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: { name: standard }
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: { name: cluster }
spec:
  namespaceSelector: {}
  resourceGroups:
    - coveredResources: [cpu]
      flavors:
        - name: standard
          resources: [{ name: cpu, nominalQuota: 256 }]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: { name: main, namespace: default }
spec: { clusterQueue: cluster }
