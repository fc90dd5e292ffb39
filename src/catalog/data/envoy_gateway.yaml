ties:
  # https://github.com/envoyproxy/gateway/blob/main/internal/gatewayapi/translator.go
  - kinds: [services, deployments.apps, daemonsets.apps]
    tie: made_by
    targets: [gateways.gateway.networking.k8s.io]
    label: gateway.envoyproxy.io/owning-gateway-name
    namespace: gateway.envoyproxy.io/owning-gateway-namespace
