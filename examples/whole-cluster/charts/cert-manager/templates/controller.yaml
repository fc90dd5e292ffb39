apiVersion: apps/v1
kind: Deployment
metadata:
  name: cert-manager
  labels:
    helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
spec:
  selector:
    matchLabels: { app: cert-manager }
  template:
    metadata:
      labels: { app: cert-manager }
    spec:
      serviceAccountName: cert-manager
      containers:
        - { name: main, image: "quay.io/jetstack/cert-manager-controller:v1.18.0" }
---
apiVersion: v1
kind: ServiceAccount
metadata: { name: cert-manager }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: cert-manager }
rules:
  - apiGroups: [cert-manager.io]
    resources: [issuers, certificates, certificaterequests]
    verbs: [get, list, watch, update, patch, create, delete]
  - apiGroups: [acme.cert-manager.io]
    resources: [orders, challenges]
    verbs: [get, list, watch, update, patch, create, delete]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch, update, patch, create, delete]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses]
    verbs: [get, list, watch, update, create, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: cert-manager }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cert-manager }
subjects:
  - kind: ServiceAccount
    name: cert-manager
    namespace: {{ .Release.Namespace }}
