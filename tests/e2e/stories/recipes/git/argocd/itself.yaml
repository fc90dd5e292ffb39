apiVersion: apps/v1
kind: Deployment
metadata: { name: argocd-application-controller, namespace: itself }
spec:
  selector:
    matchLabels: { app: argocd }
  template:
    metadata:
      labels: { app: argocd }
    spec:
      containers:
        - { name: main, image: simulated-controller }
---
apiVersion: v1
kind: ServiceAccount
metadata: { name: argocd-repo-server, namespace: itself }
