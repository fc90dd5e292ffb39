apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    app: {{ .Release.Name }}
  ports:
    - port: 9443
{{- define "webhook" -}}
admissionReviewVersions: [v1]
sideEffects: None
failurePolicy: Fail
namespaceSelector:
  matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: In
      values: {{ toJson .Values.managedNamespaces }}
# The controller adds the CA bundle once it runs.
clientConfig:
  service:
    namespace: {{ .Release.Namespace }}
    name: {{ .Release.Name }}
    port: 9443
{{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: {{ .Release.Name }}
webhooks:
  - name: jobs.kueue.x-k8s.io
    {{- include "webhook" . | nindent 4 }}
        path: /mutate
    rules:
      - apiGroups: ["", batch, apps]
        apiVersions: [v1]
        resources: [pods, jobs, deployments, statefulsets]
        operations: [CREATE]
---
# It covers updates, so while Kueue is down nobody can remove a finalizer from any of these.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: {{ .Release.Name }}
webhooks:
  - name: queues.kueue.x-k8s.io
    {{- include "webhook" . | nindent 4 }}
    rules:
      - apiGroups: [kueue.x-k8s.io]
        apiVersions: [v1beta2]
        resources: [clusterqueues, resourceflavors, workloads]
        operations: [CREATE, UPDATE]
      - apiGroups: ["", batch, apps]
        apiVersions: [v1]
        resources: [pods, jobs, deployments, statefulsets]
        operations: [CREATE, UPDATE]
