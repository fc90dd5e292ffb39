{{- range .Values.kinds }}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: {{ .plural }}.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  scope: {{ .scope }}
  names:
    kind: {{ .kind }}
    plural: {{ .plural }}
  versions:
    - name: v1beta2
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-preserve-unknown-fields: true
{{- end }}
