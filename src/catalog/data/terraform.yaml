# The Kubernetes provider's typed resources for these kinds fail their delete if the object has gone.

left_to_terraform:
  # The annotation wins over the field, and the next apply removes it. A field that an admission plugin
  # had filled in would keep our value, and the AWS Load Balancer Controller refuses a class that does not exist.
  - kind: ingresses.networking.k8s.io
    patch:
      metadata:
        annotations: { kubernetes.io/ingress.class: teardown-none, external-dns.alpha.kubernetes.io/hostname: null }
      spec:
        defaultBackend: { resource: null, service: { name: teardown-none, port: { name: null, number: 80 } } }
        rules: null
        tls: null
    stand_in: { ingressClassName: teardown-none }
    source: https://github.com/hashicorp/terraform-provider-kubernetes/blob/main/kubernetes/resource_kubernetes_ingress_v1.go
  - kind: cronjobs.batch
    patch: { spec: { suspend: true } }
    source: https://github.com/hashicorp/terraform-provider-kubernetes/blob/main/kubernetes/resource_kubernetes_cron_job_v1.go
