# Its four Pods fill one rack: ranks 0 and 1 on one node, 2 and 3 on the other.
apiVersion: batch/v1
kind: Job
metadata:
  namespace: default
  name: one-rack
  labels:
    kueue.x-k8s.io/queue-name: training
spec:
  parallelism: 4
  completions: 4
  completionMode: Indexed
  template:
    metadata:
      annotations:
        kueue.x-k8s.io/podset-required-topology: cloud.provider.com/topology-rack
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: busybox:1.37
          command: [sleep, '60']
          resources:
            limits:
              nvidia.com/gpu: 2
---
# No rack holds five such Pods, so this one waits with the reason TopologyPlacementFailed.
apiVersion: batch/v1
kind: Job
metadata:
  namespace: default
  name: too-wide
  labels:
    kueue.x-k8s.io/queue-name: training
spec:
  parallelism: 5
  completions: 5
  completionMode: Indexed
  template:
    metadata:
      annotations:
        kueue.x-k8s.io/podset-required-topology: cloud.provider.com/topology-rack
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: busybox:1.37
          command: [sleep, '60']
          resources:
            limits:
              nvidia.com/gpu: 2
