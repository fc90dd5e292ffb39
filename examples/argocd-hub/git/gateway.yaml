apiVersion: v1
kind: ConfigMap
metadata:
  name: gateway
  namespace: argocd
