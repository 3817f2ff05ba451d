# "careful" gets the reserved nodes. "thrifty" is too large for them, and tolerates spot nodes.
apiVersion: batch/v1
kind: Job
metadata:
  name: careful
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: training
spec:
  parallelism: 2
  completions: 2
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: busybox:1.37
          command: [sleep, '120']
          resources:
            limits: { nvidia.com/gpu: 4 }
---
apiVersion: batch/v1
kind: Job
metadata:
  name: thrifty
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: training
spec:
  parallelism: 3
  completions: 3
  template:
    spec:
      restartPolicy: Never
      tolerations:
        - key: example.com/spot
          operator: Exists
      containers:
        - name: main
          image: busybox:1.37
          command: [sleep, '120']
          resources:
            limits: { nvidia.com/gpu: 4 }
