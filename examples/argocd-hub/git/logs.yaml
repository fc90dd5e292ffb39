apiVersion: v1
kind: ConfigMap
metadata:
  name: logs
  namespace: argocd
