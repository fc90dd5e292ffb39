ties:
  # The provisioner sets no owner, and deletes these once the Gateway has gone.
  # https://github.com/projectcontour/contour/blob/main/internal/provisioner/controller/gateway.go
  - kinds: [services, deployments.apps, daemonsets.apps]
    tie: made_by
    targets: [gateways.gateway.networking.k8s.io]
    label: projectcontour.io/owning-gateway-name
