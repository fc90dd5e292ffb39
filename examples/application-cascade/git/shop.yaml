apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: storefront
  namespace: gitops
  finalizers: [resources-finalizer.argocd.argoproj.io]
spec:
  project: default
  source: { repoURL: "https://git.example.test/platform", path: storefront }
  destination: { server: "https://kubernetes.default.svc", namespace: shop }
  syncPolicy:
    automated: { selfHeal: true }
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: catalog
  namespace: shop
