# Three of these preempt a Job of the small team each, and the fourth waits: 12 GPUs against 4.
apiVersion: batch/v1
kind: Job
metadata:
  name: large-1
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: large-team
spec:
  parallelism: 1
  completions: 1
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: busybox:1.37
          command: [sleep, '600']
          resources:
            limits: { nvidia.com/gpu: 4 }
---
apiVersion: batch/v1
kind: Job
metadata:
  name: large-2
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: large-team
spec:
  parallelism: 1
  completions: 1
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: busybox:1.37
          command: [sleep, '600']
          resources:
            limits: { nvidia.com/gpu: 4 }
---
apiVersion: batch/v1
kind: Job
metadata:
  name: large-3
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: large-team
spec:
  parallelism: 1
  completions: 1
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: busybox:1.37
          command: [sleep, '600']
          resources:
            limits: { nvidia.com/gpu: 4 }
---
apiVersion: batch/v1
kind: Job
metadata:
  name: large-4
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: large-team
spec:
  parallelism: 1
  completions: 1
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: busybox:1.37
          command: [sleep, '600']
          resources:
            limits: { nvidia.com/gpu: 4 }
