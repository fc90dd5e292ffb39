apiVersion: v1
kind: ConfigMap
metadata:
  name: manual
  namespace: hub
