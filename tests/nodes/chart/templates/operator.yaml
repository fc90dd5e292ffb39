apiVersion: v1
kind: ServiceAccount
metadata:
  name: operator
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: widget-operator
rules:
  - apiGroups: [nodes.teardown.test]
    resources: [widgets]
    verbs: [get, list, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: widget-operator
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: widget-operator }
subjects:
  - { kind: ServiceAccount, name: operator, namespace: {{ .Release.Namespace }} }
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: code
data:
  {{- (.Files.Glob "files/*.py").AsConfig | nindent 2 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: operator
spec:
  selector:
    matchLabels: { app: operator }
  template:
    metadata:
      labels: { app: operator }
    spec:
      serviceAccountName: operator
      containers:
        - name: operator
          image: {{ .Values.image }}
          command: [python, -m, kopf, run, --standalone, --all-namespaces, /code/handlers.py]
          # kopf asks for the user's name, and the image has no /etc/passwd.
          env: [{ name: USER, value: operator }]
          volumeMounts:
            - { name: code, mountPath: /code }
            - { name: cloud, mountPath: /cloud }
      volumes:
        - name: code
          configMap: { name: code }
        - name: cloud
          hostPath: { path: {{ .Values.cloud }} }
