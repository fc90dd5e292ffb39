{{- range .Values.widgets }}
---
apiVersion: demo.teardown.test/v1
kind: Widget
metadata:
  name: {{ . }}
{{- end }}
