# Each Job needs 6 of the 8 CPUs, so one waits until the other has finished. The label is all that a Job needs.
apiVersion: batch/v1
kind: Job
metadata:
  name: first
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: main
spec:
  parallelism: 3
  completions: 3
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: busybox:1.37
          command: [sleep, '20']
          resources:
            requests: { cpu: 2, memory: 4Gi }
---
apiVersion: batch/v1
kind: Job
metadata:
  name: second
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: main
spec:
  parallelism: 3
  completions: 3
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: busybox:1.37
          command: [sleep, '20']
          resources:
            requests: { cpu: 2, memory: 4Gi }
