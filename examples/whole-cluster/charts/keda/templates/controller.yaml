apiVersion: apps/v1
kind: Deployment
metadata:
  name: keda-operator
  labels:
    helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
spec:
  selector:
    matchLabels: { app: keda-operator }
  template:
    metadata:
      labels: { app: keda-operator }
    spec:
      serviceAccountName: keda-operator
      containers:
        - { name: main, image: "ghcr.io/kedacore/keda:2.17.0" }
---
apiVersion: v1
kind: ServiceAccount
metadata: { name: keda-operator }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: keda-operator }
rules:
  - apiGroups: [keda.sh]
    resources: [scaledobjects, scaledjobs, triggerauthentications, clustertriggerauthentications]
    verbs: [get, list, watch, update, patch]
  - apiGroups: [eventing.keda.sh]
    resources: [cloudeventsources, clustercloudeventsources]
    verbs: [get, list, watch, update, patch]
  - apiGroups: [autoscaling, batch]
    resources: [horizontalpodautoscalers, jobs]
    verbs: [get, list, watch, update, patch, create, delete]
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: keda-operator }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: keda-operator }
subjects:
  - kind: ServiceAccount
    name: keda-operator
    namespace: {{ .Release.Namespace }}
