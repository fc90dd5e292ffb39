apiVersion: v1
kind: ConfigMap
metadata:
  name: theme
  namespace: shop
---
# Its load balancer controller is gone, so nothing clears this finalizer.
apiVersion: v1
kind: Service
metadata:
  name: checkout
  namespace: shop
  finalizers: [service.k8s.aws/resources]
spec:
  type: LoadBalancer
  ports:
    - port: 443
