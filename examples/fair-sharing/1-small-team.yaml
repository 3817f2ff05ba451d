# While it is alone, the small team gets all 16 GPUs.
apiVersion: batch/v1
kind: Job
metadata:
  name: small-1
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: small-team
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
  name: small-2
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: small-team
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
  name: small-3
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: small-team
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
  name: small-4
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: small-team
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
