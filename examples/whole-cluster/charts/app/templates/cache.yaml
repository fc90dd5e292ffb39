apiVersion: apps/v1
kind: StatefulSet
metadata: { name: "{{ .Release.Name }}-cache" }
spec:
  selector:
    matchLabels: { app: "{{ .Release.Name }}-cache" }
  template:
    metadata:
      labels: { app: "{{ .Release.Name }}-cache" }
    spec:
      nodeSelector: { karpenter.sh/nodepool: stateful }
      containers:
        - { name: main, image: "registry.example.test/cache:1" }
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        storageClassName: gp3
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 10Gi }
