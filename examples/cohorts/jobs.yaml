# "sweep" borrows 8 GPUs: 4 from the Cohort and 4 from speech. "transcribe" still starts, on the 4 that speech kept.
apiVersion: batch/v1
kind: Job
metadata:
  name: sweep
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: vision
spec:
  parallelism: 4
  completions: 4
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
  name: transcribe
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: speech
spec:
  parallelism: 1
  completions: 1
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: busybox:1.37
          command: [sleep, '120']
          resources:
            limits: { nvidia.com/gpu: 4 }
