apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: teams
  namespace: hub
spec:
  generators:
    - list:
        elements: [{ app: nested, wave: "0" }, { app: front, wave: "3" }]
  template:
    metadata:
      name: "{{app}}"
      annotations: { argocd.argoproj.io/sync-wave: "{{wave}}" }
    spec:
      source: { path: "{{app}}" }
      syncPolicy:
        automated: { selfHeal: true }
