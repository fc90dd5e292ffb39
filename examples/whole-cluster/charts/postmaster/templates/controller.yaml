apiVersion: apps/v1
kind: Deployment
metadata:
  name: postmaster
  labels:
    helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
spec:
  selector:
    matchLabels: { app: postmaster }
  template:
    metadata:
      labels: { app: postmaster }
    spec:
      serviceAccountName: postmaster
      containers:
        - { name: main, image: "registry.example.test/postmaster:3" }
---
apiVersion: v1
kind: ServiceAccount
metadata: { name: postmaster }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: postmaster }
rules:
  - apiGroups: [mail.example.test]
    resources: [mailboxes]
    verbs: [get, list, watch, update, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: postmaster }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: postmaster }
subjects:
  - kind: ServiceAccount
    name: postmaster
    namespace: {{ .Release.Namespace }}
