apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: storage
  namespace: argocd
  annotations: { argocd.argoproj.io/sync-wave: "-1" }
spec:
  generators:
    - list:
        elements: [{ app: csi-driver }]
  template:
    metadata:
      name: "{{app}}"
    spec:
      project: default
      source: { repoURL: "https://git.example.test/platform", path: "{{app}}" }
      destination: { server: "https://kubernetes.default.svc", namespace: argocd }
      syncPolicy:
        automated: { selfHeal: true }
---
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: ingress
  namespace: argocd
spec:
  generators:
    - list:
        elements: [{ app: gateway }]
  template:
    metadata:
      name: "{{app}}"
    spec:
      project: default
      source: { repoURL: "https://git.example.test/platform", path: "{{app}}" }
      destination: { server: "https://kubernetes.default.svc", namespace: argocd }
      syncPolicy:
        automated: { selfHeal: true }
---
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: gpu
  namespace: argocd
  annotations: { argocd.argoproj.io/sync-wave: "5" }
spec:
  generators:
    - list:
        elements: []
  template:
    metadata:
      name: "{{app}}"
    spec:
      project: default
      source: { repoURL: "https://git.example.test/platform", path: "{{app}}" }
      destination: { server: "https://kubernetes.default.svc", namespace: argocd }
      syncPolicy:
        automated: { selfHeal: true }
---
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: monitoring
  namespace: argocd
  annotations: { argocd.argoproj.io/sync-wave: "10" }
spec:
  generators:
    - list:
        elements: [{ app: metrics }, { app: logs }]
  template:
    metadata:
      name: "{{app}}"
    spec:
      project: default
      source: { repoURL: "https://git.example.test/platform", path: "{{app}}" }
      destination: { server: "https://kubernetes.default.svc", namespace: argocd }
      syncPolicy:
        automated: { selfHeal: true }
