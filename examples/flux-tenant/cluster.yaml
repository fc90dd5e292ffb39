# Flux and four tenants, made outside Terraform.
apiVersion: v1
kind: Namespace
metadata:
  name: flux-system
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: helm-controller
  namespace: flux-system
spec:
  selector:
    matchLabels: { app: helm-controller }
  template:
    metadata:
      labels: { app: helm-controller }
    spec:
      containers:
        - { name: main, image: simulated-controller }
---
apiVersion: v1
kind: Namespace
metadata:
  name: tenants
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: red
  namespace: tenants
  labels: { toolkit.fluxcd.io/tenant: red }
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: red-shop
  namespace: tenants
  labels: { toolkit.fluxcd.io/tenant: red }
spec:
  serviceAccountName: red
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: green
  namespace: tenants
  labels: { toolkit.fluxcd.io/tenant: green }
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: green-shop
  namespace: tenants
  labels: { toolkit.fluxcd.io/tenant: green }
spec:
  serviceAccountName: green
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: blue
  namespace: tenants
  labels: { toolkit.fluxcd.io/tenant: blue }
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: blue-shop
  namespace: tenants
  labels: { toolkit.fluxcd.io/tenant: blue }
spec:
  serviceAccountName: blue
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: grey
  namespace: tenants
  labels: { toolkit.fluxcd.io/tenant: grey }
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: grey-shop
  namespace: tenants
  labels: { toolkit.fluxcd.io/tenant: grey }
spec:
  serviceAccountName: grey
