# Deployed to the second cluster.
apiVersion: apps/v1
kind: Deployment
metadata: { name: storefront, namespace: storefront }
spec:
  selector:
    matchLabels: { app: storefront }
  template:
    metadata:
      labels: { app: storefront }
    spec:
      containers:
        - { name: main, image: "registry.example.test/storefront:1" }
---
apiVersion: v1
kind: Service
metadata: { name: storefront, namespace: storefront }
spec:
  type: LoadBalancer
  selector: { app: storefront }
  ports: [{ port: 443 }]
