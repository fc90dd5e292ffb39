# An uninstall deletes these all at once. Kubernetes may then make an aggregated role again, since it
# applies the role's new rules from its cache:
# https://github.com/kubernetes/kubernetes/blob/v1.34.3/pkg/controller/clusterroleaggregation/clusterroleaggregation_controller.go
{{- range $audience := list "admin" "user" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $.Release.Name }}-batch-{{ $audience }}-role
aggregationRule:
  clusterRoleSelectors:
    - matchLabels:
        rbac.kueue.x-k8s.io/batch-{{ $audience }}: "true"
{{- range $.Values.kinds }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $.Release.Name }}-{{ .plural }}-{{ $audience }}-role
  labels:
    rbac.kueue.x-k8s.io/batch-{{ $audience }}: "true"
rules:
  - apiGroups: [kueue.x-k8s.io]
    resources: [{{ .plural }}]
    verbs: [get, list, watch]
{{- end }}
{{- end }}
