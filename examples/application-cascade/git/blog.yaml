apiVersion: v1
kind: ConfigMap
metadata:
  name: blog
  namespace: shop
