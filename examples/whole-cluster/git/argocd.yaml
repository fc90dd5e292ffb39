# Argo CD itself. It is applied by hand once, and then the Application `argocd` takes it over.
apiVersion: v1
kind: Namespace
metadata: { name: argocd }
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: applications.argoproj.io
spec:
  group: argoproj.io
  scope: Namespaced
  names: { kind: Application, plural: applications }
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema: { openAPIV3Schema: { type: object, x-kubernetes-preserve-unknown-fields: true } }
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: applicationsets.argoproj.io
spec:
  group: argoproj.io
  scope: Namespaced
  names: { kind: ApplicationSet, plural: applicationsets }
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema: { openAPIV3Schema: { type: object, x-kubernetes-preserve-unknown-fields: true } }
---
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: argocd-application-controller, namespace: argocd }
spec:
  selector:
    matchLabels: { app: argocd-application-controller }
  template:
    metadata:
      labels: { app: argocd-application-controller }
    spec:
      serviceAccountName: argocd-application-controller
      containers:
        - { name: main, image: "quay.io/argoproj/argocd:v3.0.0" }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: argocd-repo-server, namespace: argocd }
spec:
  selector:
    matchLabels: { app: argocd-repo-server }
  template:
    metadata:
      labels: { app: argocd-repo-server }
    spec:
      containers:
        - { name: main, image: "quay.io/argoproj/argocd:v3.0.0" }
---
apiVersion: v1
kind: ServiceAccount
metadata: { name: argocd-application-controller, namespace: argocd }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: argocd-application-controller }
rules:
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: ["*"]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: argocd-application-controller }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: argocd-application-controller }
subjects:
  - kind: ServiceAccount
    name: argocd-application-controller
    namespace: argocd
