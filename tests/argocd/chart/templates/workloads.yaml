{{- range $name, $kind := dict "application-controller" "StatefulSet" "repo-server" "Deployment" "applicationset-controller" "Deployment" }}
---
apiVersion: apps/v1
kind: {{ $kind }}
metadata: { name: argocd-{{ $name }} }
spec:
  selector:
    matchLabels: { app: argocd-{{ $name }} }
  template:
    metadata:
      labels: { app: argocd-{{ $name }} }
    spec:
      containers:
        - { name: main, image: argocd }
{{- end }}
