finalizers:
  - name: gateway-exists-finalizer.gateway.networking.k8s.io
    class: guarding
    owner: the GatewayClass's controller
    leaks: the load balancers of the Gateways that still use the class
    source: https://github.com/kubernetes-sigs/gateway-api/blob/main/apis/v1/gatewayclass_types.go

kinds:
  - kinds: [gateways.gateway.networking.k8s.io]
    effect: frees_infrastructure
    cloud_ids: [{ type: load_balancer_address, at: status.addresses.*.value }]
  - kinds: [gatewayclasses.gateway.networking.k8s.io, "*routes.gateway.networking.k8s.io"]
    effect: frees_infrastructure

# Istio, Cilium, kgateway and NGINX Gateway Fabric make a Gateway the owner of its Service, so they need no tie.
ties:
  - { kinds: [gateways.gateway.networking.k8s.io], tie: needs, targets: [gatewayclasses.gateway.networking.k8s.io], at: [spec.gatewayClassName] }
  # The AWS Load Balancer Controller before 3.0, and VPC Lattice's, keep a Gateway that has a route.
  - { kinds: ["*routes.gateway.networking.k8s.io"], tie: blocks, targets: [gateways.gateway.networking.k8s.io], at: [spec.parentRefs.*] }
  - { kinds: ["*routes.gateway.networking.k8s.io"], tie: kept_with, targets: [gateways.gateway.networking.k8s.io], at: [spec.parentRefs.*] }
  - { kinds: ["*routes.gateway.networking.k8s.io"], tie: needs, targets: [services], at: [spec.rules.*.backendRefs.*] }

entry_points: [gateways.gateway.networking.k8s.io]
addresses: ["status.addresses.*.value"]
dns_names: ["spec.listeners.*.hostname", "spec.hostnames.*"]
in_use_finalizers: [gateway-exists-finalizer.gateway.networking.k8s.io]
