apiVersion: v1
kind: ConfigMap
metadata:
  name: csi-driver
  namespace: argocd
