apiVersion: apps/v1
kind: Deployment
metadata:
  name: cloudnative-pg
  labels:
    helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
spec:
  selector:
    matchLabels: { app: cloudnative-pg }
  template:
    metadata:
      labels: { app: cloudnative-pg }
    spec:
      serviceAccountName: cloudnative-pg
      containers:
        - { name: main, image: "ghcr.io/cloudnative-pg/cloudnative-pg:1.26.0" }
---
apiVersion: v1
kind: ServiceAccount
metadata: { name: cloudnative-pg }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: cloudnative-pg }
rules:
  - apiGroups: [postgresql.cnpg.io]
    resources: [clusters, databases]
    verbs: [get, list, watch, update, patch, create, delete]
  - apiGroups: [""]
    resources: [pods, persistentvolumeclaims, services]
    verbs: [get, list, watch, update, patch, create, delete]
  - apiGroups: [snapshot.storage.k8s.io]
    resources: [volumesnapshots]
    verbs: [get, list, watch, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: cloudnative-pg }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cloudnative-pg }
subjects:
  - kind: ServiceAccount
    name: cloudnative-pg
    namespace: {{ .Release.Namespace }}
