# Its cascade would stop the controller that must finish it.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: argocd
  namespace: argocd
  finalizers: [resources-finalizer.argocd.argoproj.io]
spec:
  project: default
  source: { repoURL: "https://git.example.test/platform", path: argocd }
  destination: { server: "https://kubernetes.default.svc", namespace: argocd }
  syncPolicy:
    automated: { prune: true, selfHeal: true }
---
# Its cascade would empty a cluster that lives on.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: edge
  namespace: argocd
  finalizers: [resources-finalizer.argocd.argoproj.io]
spec:
  project: default
  source: { repoURL: "https://git.example.test/platform", path: edge }
  destination: { server: "https://edge.example.test", namespace: storefront }
  syncPolicy:
    automated: { prune: true, selfHeal: true }
---
# It must outlive every Bucket.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: s3-controller
  namespace: argocd
  finalizers: [resources-finalizer.argocd.argoproj.io]
spec:
  project: default
  source: { repoURL: "https://git.example.test/platform", path: s3-controller }
  destination: { server: "https://kubernetes.default.svc", namespace: ack-system }
  syncPolicy:
    automated: { prune: true, selfHeal: true }
---
# It puts back an Ingress that is deleted.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: wiki
  namespace: argocd
  finalizers: [resources-finalizer.argocd.argoproj.io]
spec:
  project: default
  source: { repoURL: "https://git.example.test/platform", path: wiki }
  destination: { server: "https://kubernetes.default.svc", namespace: wiki }
  syncPolicy:
    automated: { prune: true, selfHeal: true }
