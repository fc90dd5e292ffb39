apiVersion: v1
kind: ConfigMap
metadata:
  name: metrics
  namespace: argocd
