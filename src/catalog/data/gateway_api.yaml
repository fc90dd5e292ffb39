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

entry_points: [gateways.gateway.networking.k8s.io]
addresses: ["status.addresses.*.value", "spec.listeners.*.hostname"]
in_use_finalizers: [gateway-exists-finalizer.gateway.networking.k8s.io]
