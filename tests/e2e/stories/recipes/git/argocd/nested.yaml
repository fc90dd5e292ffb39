apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: stores
  namespace: hub
spec:
  generators:
    - list:
        elements: [{ app: database, wave: "1" }, { app: cache, wave: "2" }]
  template:
    metadata:
      name: "{{app}}"
      annotations: { argocd.argoproj.io/sync-wave: "{{wave}}" }
    spec:
      source: { path: "{{app}}" }
      syncPolicy:
        automated: { selfHeal: true }
