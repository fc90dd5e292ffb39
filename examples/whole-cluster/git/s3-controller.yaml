apiVersion: v1
kind: Namespace
metadata: { name: ack-system }
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: buckets.s3.services.k8s.aws
spec:
  group: s3.services.k8s.aws
  scope: Namespaced
  names: { kind: Bucket, plural: buckets }
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema: { openAPIV3Schema: { type: object, x-kubernetes-preserve-unknown-fields: true } }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: ack-s3-controller, namespace: ack-system }
spec:
  selector:
    matchLabels: { app: ack-s3-controller }
  template:
    metadata:
      labels: { app: ack-s3-controller }
    spec:
      serviceAccountName: ack-s3-controller
      containers:
        - { name: main, image: "public.ecr.aws/aws-controllers-k8s/s3-controller:1.0.33" }
---
apiVersion: v1
kind: ServiceAccount
metadata: { name: ack-s3-controller, namespace: ack-system }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: ack-s3-controller }
rules:
  - apiGroups: [s3.services.k8s.aws]
    resources: [buckets]
    verbs: [get, list, watch, update, patch, create, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: ack-s3-controller }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: ack-s3-controller }
subjects:
  - kind: ServiceAccount
    name: ack-s3-controller
    namespace: ack-system
