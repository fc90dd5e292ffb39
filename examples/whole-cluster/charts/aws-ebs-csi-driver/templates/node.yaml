apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: ebs-csi-node
  labels:
    helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
spec:
  selector:
    matchLabels: { app: ebs-csi-node }
  template:
    metadata:
      labels: { app: ebs-csi-node }
    spec:
      containers:
        - { name: main, image: "public.ecr.aws/ebs-csi-driver/aws-ebs-csi-driver:v1.45.0" }
