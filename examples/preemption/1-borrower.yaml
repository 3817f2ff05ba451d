# It takes all 16 GPUs of the cohort, 8 of them borrowed.
apiVersion: batch/v1
kind: Job
metadata:
  name: grid-search
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: experiments
spec:
  parallelism: 4
  completions: 4
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: busybox:1.37
          command: [sleep, '600']
          resources:
            limits: { nvidia.com/gpu: 4 }
