apiVersion: v1
kind: Namespace
metadata: { name: wiki }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: wiki, namespace: wiki }
spec:
  selector:
    matchLabels: { app: wiki }
  template:
    metadata:
      labels: { app: wiki }
    spec:
      nodeSelector: { karpenter.sh/nodepool: general }
      containers:
        - { name: main, image: "registry.example.test/wiki:1" }
---
apiVersion: v1
kind: Service
metadata: { name: wiki, namespace: wiki }
spec:
  selector: { app: wiki }
  ports: [{ port: 80 }]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: { name: wiki, namespace: wiki }
spec:
  ingressClassName: alb
  defaultBackend:
    service: { name: wiki, port: { number: 80 } }
