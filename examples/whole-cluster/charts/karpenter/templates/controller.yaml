apiVersion: apps/v1
kind: Deployment
metadata:
  name: karpenter
  labels:
    helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
spec:
  selector:
    matchLabels: { app: karpenter }
  template:
    metadata:
      labels: { app: karpenter }
    spec:
      serviceAccountName: karpenter
      containers:
        - { name: main, image: "public.ecr.aws/karpenter/controller:1.5.0" }
---
apiVersion: v1
kind: ServiceAccount
metadata: { name: karpenter }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: karpenter }
rules:
  - apiGroups: [karpenter.sh]
    resources: [nodeclaims]
    verbs: [get, list, watch, update, patch, create, delete]
  - apiGroups: [karpenter.sh, karpenter.k8s.aws]
    resources: [nodepools, ec2nodeclasses]
    verbs: [get, list, watch, update, patch]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch, update, patch, delete]
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: karpenter }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: karpenter }
subjects:
  - kind: ServiceAccount
    name: karpenter
    namespace: {{ .Release.Namespace }}
