apiVersion: v1
kind: Namespace
metadata: { name: telemetry }
---
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: broker, namespace: telemetry }
spec:
  selector:
    matchLabels: { app: broker }
  template:
    metadata:
      labels: { app: broker }
    spec:
      nodeSelector: { karpenter.sh/nodepool: stateful }
      containers:
        - { name: main, image: "registry.example.test/broker:1" }
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        storageClassName: gp3
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 10Gi }
---
apiVersion: v1
kind: Service
metadata: { name: mqtt, namespace: telemetry }
spec:
  type: LoadBalancer
  selector: { app: broker }
  ports: [{ port: 8883 }]
---
# Registers the pods with a target group that something else owns.
apiVersion: elbv2.k8s.aws/v1beta1
kind: TargetGroupBinding
metadata: { name: legacy, namespace: telemetry }
spec:
  serviceRef: { name: mqtt, port: 8883 }
  targetGroupARN: arn:aws:elasticloadbalancing:eu-west-1:000000000000:targetgroup/legacy
---
# Nothing mounts it.
apiVersion: v1
kind: PersistentVolumeClaim
metadata: { name: scratch, namespace: telemetry }
spec:
  storageClassName: gp3
  accessModes: [ReadWriteOnce]
  resources:
    requests: { storage: 100Gi }
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata: { name: queue, namespace: telemetry }
---
apiVersion: keda.sh/v1alpha1
kind: ScaledJob
metadata: { name: ingest, namespace: telemetry }
spec:
  triggers: [{ type: aws-sqs-queue, authenticationRef: { name: queue } }]
---
apiVersion: v1
kind: Namespace
metadata: { name: orders }
---
apiVersion: postgresql.cnpg.io/v1
kind: Cluster
metadata: { name: orders, namespace: orders }
spec:
  instances: 1
  storage: { storageClass: gp3, size: 50Gi }
  affinity:
    nodeSelector: { karpenter.sh/nodepool: stateful }
  managed:
    services:
      additional:
        - selectorType: rw
          serviceTemplate:
            metadata: { name: orders-external }
            spec: { type: LoadBalancer }
---
apiVersion: postgresql.cnpg.io/v1
kind: Database
metadata: { name: ledger, namespace: orders }
spec:
  name: ledger
  owner: app
  cluster: { name: orders }
---
# The backup.
apiVersion: snapshot.storage.k8s.io/v1
kind: VolumeSnapshot
metadata: { name: orders-nightly, namespace: orders }
spec:
  source: { persistentVolumeClaimName: orders-1 }
---
apiVersion: mail.example.test/v1
kind: Mailbox
metadata: { name: support, namespace: orders }
---
apiVersion: s3.services.k8s.aws/v1alpha1
kind: Bucket
metadata: { name: invoices, namespace: orders }
spec: { name: invoices }
