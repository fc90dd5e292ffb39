apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: { name: shop, namespace: fleet }
spec: { serviceAccountName: shop }
---
apiVersion: v1
kind: ServiceAccount
metadata: { name: shop, namespace: fleet }
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  namespace: fleet
