apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: storefront
  namespace: gitops
  finalizers: [resources-finalizer.argocd.argoproj.io]
spec:
  source: { path: storefront }
  syncPolicy:
    automated: { selfHeal: true }
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: catalog
  namespace: shop
