# Deploys the other Applications.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: root
  namespace: argocd
  finalizers: [resources-finalizer.argocd.argoproj.io]
spec:
  project: default
  source: { repoURL: "https://git.example.test/platform", path: applications }
  destination: { server: "https://kubernetes.default.svc", namespace: argocd }
  syncPolicy:
    automated: { prune: true, selfHeal: true }
