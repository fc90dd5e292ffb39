apiVersion: v1
kind: Namespace
metadata: { name: research }
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: { name: standard }
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: { name: research }
spec:
  resourceGroups:
    - coveredResources: [cpu]
      flavors:
        - name: standard
          resources: [{ name: cpu, nominalQuota: 64 }]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: { name: main, namespace: research }
spec: { clusterQueue: research }
---
apiVersion: batch/v1
kind: Job
metadata:
  name: train
  namespace: research
  labels: { kueue.x-k8s.io/queue-name: main }
spec:
  template:
    spec:
      restartPolicy: Never
      nodeSelector: { karpenter.sh/nodepool: batch }
      containers:
        - { name: main, image: "registry.example.test/train:1" }
