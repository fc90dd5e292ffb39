apiVersion: v1
kind: ConfigMap
metadata:
  name: guarded
  namespace: approval
  annotations: { argocd.argoproj.io/sync-options: Delete=confirm }
