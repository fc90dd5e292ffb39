# Like a bootstrapped cluster's root, this applies Flux and itself.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: { name: root, namespace: fleet }
spec: { path: root, prune: true }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: flux
  namespace: fleet
spec:
  selector:
    matchLabels: { app: flux }
  template:
    metadata:
      labels: { app: flux }
    spec:
      containers:
        - { name: main, image: simulated-controller }
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: { name: infrastructure, namespace: fleet }
spec: { path: infrastructure, prune: true }
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: { name: apps, namespace: fleet }
spec: { path: apps, prune: true, dependsOn: [{ name: platform }] }
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: { name: platform, namespace: fleet }
spec: { path: platform, prune: true, dependsOn: [{ name: infrastructure }] }
