{{- range .Values.widgets }}
---
apiVersion: nodes.teardown.test/v1
kind: Widget
metadata:
  name: {{ . }}
{{- end }}
