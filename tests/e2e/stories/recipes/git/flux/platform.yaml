apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: { name: database, namespace: fleet }
