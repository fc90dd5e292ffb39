# What a team runs on the cluster, made outside Terraform.
apiVersion: v1
kind: Namespace
metadata:
  name: shop
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: web
  namespace: shop
  annotations: { alb.ingress.kubernetes.io/scheme: internet-facing }
spec:
  ingressClassName: alb
  defaultBackend:
    service: { name: api, port: { number: 80 } }
---
apiVersion: v1
kind: Service
metadata:
  name: api
  namespace: shop
  annotations: { service.beta.kubernetes.io/aws-load-balancer-scheme: internet-facing }
spec:
  type: LoadBalancer
  loadBalancerClass: service.k8s.aws/nlb
  ports: [{ port: 80 }]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: database, namespace: shop }
spec:
  selector:
    matchLabels: { app: database }
  template:
    metadata:
      labels: { app: database }
    spec:
      containers:
        - { name: main, image: database }
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        storageClassName: gp3
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 10Gi }
