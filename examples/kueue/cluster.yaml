# What users make, outside Terraform.
apiVersion: v1
kind: Namespace
metadata:
  name: research
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata:
  name: main
  namespace: research
spec:
  clusterQueue: research
---
apiVersion: batch/v1
kind: Job
metadata:
  name: train
  namespace: research
  labels:
    kueue.x-k8s.io/queue-name: main
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - { name: main, image: train }
---
apiVersion: batch/v1
kind: Job
metadata:
  name: evaluate
  namespace: research
  labels:
    kueue.x-k8s.io/queue-name: main
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - { name: main, image: evaluate }
---
apiVersion: batch/v1
kind: Job
metadata:
  name: unqueued
  namespace: research
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - { name: main, image: unqueued }
