apiVersion: apps/v1
kind: Deployment
metadata: { name: "{{ .Release.Name }}" }
spec:
  selector:
    matchLabels: { app: "{{ .Release.Name }}" }
  template:
    metadata:
      labels: { app: "{{ .Release.Name }}" }
    spec:
      nodeSelector: { karpenter.sh/nodepool: general }
      containers:
        - { name: main, image: "registry.example.test/web:1" }
---
apiVersion: v1
kind: Service
metadata: { name: "{{ .Release.Name }}" }
spec:
  selector: { app: "{{ .Release.Name }}" }
  ports: [{ port: 80 }]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: { name: "{{ .Release.Name }}" }
spec:
  ingressClassName: alb
  defaultBackend:
    service: { name: "{{ .Release.Name }}", port: { number: 80 } }
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: { name: "{{ .Release.Name }}" }
spec:
  scaleTargetRef: { name: "{{ .Release.Name }}" }
