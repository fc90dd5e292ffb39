# Stands for an Argo CD in another cluster.
apiVersion: v1
kind: ConfigMap
metadata: { name: spoke-application-controller, namespace: itself }
---
apiVersion: v1
kind: ConfigMap
metadata: { name: spoke-repo-server, namespace: itself }
