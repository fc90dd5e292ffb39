apiVersion: v1
kind: ConfigMap
metadata:
  name: database
  namespace: hub
