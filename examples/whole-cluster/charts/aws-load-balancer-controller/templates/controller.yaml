apiVersion: apps/v1
kind: Deployment
metadata:
  name: aws-load-balancer-controller
  labels:
    helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
spec:
  selector:
    matchLabels: { app: aws-load-balancer-controller }
  template:
    metadata:
      labels: { app: aws-load-balancer-controller }
    spec:
      serviceAccountName: aws-load-balancer-controller
      containers:
        - { name: main, image: "public.ecr.aws/eks/aws-load-balancer-controller:v2.13.0" }
---
apiVersion: v1
kind: ServiceAccount
metadata: { name: aws-load-balancer-controller }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: aws-load-balancer-controller }
rules:
  - apiGroups: [elbv2.k8s.aws]
    resources: [targetgroupbindings]
    verbs: [get, list, watch, update, patch, create, delete]
  - apiGroups: ["", networking.k8s.io]
    resources: [services, ingresses]
    verbs: [get, list, watch, update, patch]
  - apiGroups: [""]
    resources: [nodes, pods, endpoints]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: aws-load-balancer-controller }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: aws-load-balancer-controller }
subjects:
  - kind: ServiceAccount
    name: aws-load-balancer-controller
    namespace: {{ .Release.Namespace }}
