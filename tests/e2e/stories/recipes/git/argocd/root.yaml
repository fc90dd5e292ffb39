apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: platform
  namespace: hub
  finalizers: [resources-finalizer.argocd.argoproj.io]
spec:
  source: { path: platform }
  syncPolicy:
    automated: { selfHeal: true }
