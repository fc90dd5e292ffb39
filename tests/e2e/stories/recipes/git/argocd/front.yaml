apiVersion: v1
kind: ConfigMap
metadata:
  name: front
  namespace: hub
