{{- if .Values.hook.enabled }}
apiVersion: nodes.teardown.test/v1
kind: Setting
metadata:
  name: deletion-confirmed
value: {{ .Values.hook.deletionConfirmed }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: uninstall
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: uninstall
rules:
  - apiGroups: [nodes.teardown.test]
    resources: [settings]
    verbs: [get]
  - apiGroups: [nodes.teardown.test]
    resources: [widgets]
    verbs: [list, deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: uninstall
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: uninstall }
subjects:
  - { kind: ServiceAccount, name: uninstall, namespace: {{ .Release.Namespace }} }
---
apiVersion: batch/v1
kind: Job
metadata:
  name: uninstall
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 0
  template:
    spec:
      serviceAccountName: uninstall
      restartPolicy: Never
      containers:
        - name: uninstall
          image: {{ .Values.image }}
          command: [python, /code/uninstall.py]
          volumeMounts:
            - { name: code, mountPath: /code }
      volumes:
        - name: code
          configMap: { name: code }
{{- end }}
