# It preempts grid-search by its priority, in the same queue.
apiVersion: batch/v1
kind: Job
metadata:
  name: deadline
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: experiments
    kueue.x-k8s.io/priority-class: urgent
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
