apiVersion: apps/v1
kind: Deployment
metadata:
  name: ebs-csi-controller
  labels:
    helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
spec:
  selector:
    matchLabels: { app: ebs-csi-controller }
  template:
    metadata:
      labels: { app: ebs-csi-controller }
    spec:
      serviceAccountName: ebs-csi-controller
      containers:
        - { name: main, image: "public.ecr.aws/ebs-csi-driver/aws-ebs-csi-driver:v1.45.0" }
---
apiVersion: v1
kind: ServiceAccount
metadata: { name: ebs-csi-controller }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: ebs-csi-controller }
rules:
  - apiGroups: [""]
    resources: [persistentvolumes]
    verbs: [get, list, watch, update, patch, create, delete]
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [get, list, watch, update, patch]
  - apiGroups: [storage.k8s.io]
    resources: [volumeattachments]
    verbs: [get, list, watch, update, patch]
  - apiGroups: [snapshot.storage.k8s.io]
    resources: [volumesnapshotcontents]
    verbs: [get, list, watch, update, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: ebs-csi-controller }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: ebs-csi-controller }
subjects:
  - kind: ServiceAccount
    name: ebs-csi-controller
    namespace: {{ .Release.Namespace }}
