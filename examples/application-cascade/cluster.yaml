# Argo CD and two Applications, made outside Terraform.
apiVersion: v1
kind: Namespace
metadata:
  name: gitops
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: argocd
  namespace: gitops
spec:
  selector:
    matchLabels: { app: argocd }
  template:
    metadata:
      labels: { app: argocd }
    spec:
      containers:
        - { name: main, image: simulated-controller }
---
apiVersion: v1
kind: Namespace
metadata:
  name: shop
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop
  namespace: gitops
spec:
  project: default
  source: { repoURL: "https://git.example.test/platform", path: shop }
  destination: { server: "https://kubernetes.default.svc", namespace: shop }
  syncPolicy:
    automated: { selfHeal: true }
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: blog
  namespace: gitops
  finalizers: [resources-finalizer.argocd.argoproj.io]
spec:
  project: default
  source: { repoURL: "https://git.example.test/platform", path: blog }
  destination: { server: "https://kubernetes.default.svc", namespace: shop }
  syncPolicy:
    automated: { selfHeal: true }
