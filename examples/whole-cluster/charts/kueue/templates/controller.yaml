apiVersion: apps/v1
kind: Deployment
metadata:
  name: kueue
  labels:
    helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
spec:
  selector:
    matchLabels: { app: kueue }
  template:
    metadata:
      labels: { app: kueue }
    spec:
      serviceAccountName: kueue
      containers:
        - { name: main, image: "registry.k8s.io/kueue/kueue:v0.19.2" }
---
apiVersion: v1
kind: ServiceAccount
metadata: { name: kueue }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: kueue }
rules:
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads, localqueues, clusterqueues, resourceflavors, admissionchecks, topologies]
    verbs: [get, list, watch, update, patch, create, delete]
  - apiGroups: ["", batch]
    resources: [pods, jobs]
    verbs: [get, list, watch, update, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: kueue }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kueue }
subjects:
  - kind: ServiceAccount
    name: kueue
    namespace: {{ .Release.Namespace }}
