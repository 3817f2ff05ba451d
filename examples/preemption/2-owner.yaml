# It fits in the quota of "production", so grid-search is preempted. That starts again when this one ends.
apiVersion: batch/v1
kind: Job
metadata:
  name: retrain
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: production
spec:
  parallelism: 2
  completions: 2
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: busybox:1.37
          command: [sleep, '30']
          resources:
            limits: { nvidia.com/gpu: 4 }
