# Kong's operator. The ingress controller alone sets no finalizers.

controllers:
  - name: the Kong operator
    charts: [kong-operator]
    images: [kong-operator]
    defines: ["*.gateway-operator.konghq.com"]
    kinds: [gateways.gateway.networking.k8s.io]
    finalizers: [gateway-operator.konghq.com/*, gateway.konghq.com/*, konnect.konghq.com/*, kong-operator.konghq.com/*]
    source: https://github.com/Kong/kong-operator/tree/main/charts/kong-operator

finalizers:
  - name: gateway-operator.konghq.com/wait-for-owner
    class: harmless
    owner: the Kong operator
    source: https://github.com/Kong/kong-operator/blob/main/controller/dataplane/owned_finalizer_controller.go
  - name: gateway-operator.konghq.com/hybrid-*
    class: guarding
    owner: the Kong operator
    leaks: the routes, services and certificates that it made in Konnect
    source: https://github.com/Kong/kong-operator/blob/main/controller/hybridgateway/const/finalizers/finalizers.go
  - name: gateway-operator.konghq.com/*
    class: guarding
    owner: the Kong operator
    leaks: the control plane, and the data plane with its load balancer
    source: https://github.com/Kong/kong-operator/blob/main/controller/gateway/controller_consts.go
  - name: gateway.konghq.com/konnect-cleanup
    class: guarding
    owner: the Kong operator
    leaks: the entity in Konnect, which may be a hosted gateway or network
    cloud_id: [status.id, status.konnect.id]
    source: https://github.com/Kong/kong-operator/blob/main/controller/konnect/reconciler_generic.go
  - name: gateway.konghq.com/*
    class: guarding
    owner: the Kong operator
    leaks: the entities in Konnect that refer to it
    source: https://github.com/Kong/kong-operator/blob/main/pkg/consts/konnect.go
  - name: konnect.konghq.com/konnectapiauth-in-use
    class: guarding
    owner: the Kong operator
    leaks: the entities in Konnect that only this token can delete
    source: https://github.com/Kong/kong-operator/blob/main/controller/konnect/reconciler_konnectapiauth.go
  - name: kong-operator.konghq.com/mcp-server-signal-cleanup
    class: guarding
    owner: the Kong operator
    leaks: a stale position in the operator's polling of Konnect
    source: https://github.com/Kong/kong-operator/blob/main/controller/mcpserver/mcpserver_signal_controller.go

kinds:
  - kinds: [dataplanes.gateway-operator.konghq.com, controlplanes.gateway-operator.konghq.com]
    effect: frees_infrastructure
  # Konnect is Kong's hosted service, and other clusters may share what is in it.
  - kinds: ["*.konghq.com"]
    fields: metadata.finalizers.*=gateway.konghq.com/konnect-cleanup
    effect: reaches_outside
  - kinds: [gateways.gateway.networking.k8s.io, "*routes.gateway.networking.k8s.io"]
    fields: metadata.finalizers.*~=gateway-operator.konghq.com/hybrid-*
    effect: reaches_outside
    holds_data: false

ties:
  - { kinds: [dataplanes.gateway-operator.konghq.com, controlplanes.gateway-operator.konghq.com], tie: needs, targets: [konnectextensions.konnect.konghq.com], at: [spec.extensions.*] }
  - kinds: ["*.konghq.com"]
    tie: needs
    targets: [konnectgatewaycontrolplanes.konnect.konghq.com]
    at: [spec.controlPlaneRef.konnectNamespacedRef, spec.konnect.controlPlane.ref.konnectNamespacedRef]
  - { kinds: ["*.konnect.konghq.com"], tie: needs, targets: [konnectapiauthconfigurations.konnect.konghq.com], at: [spec.konnect.authRef] }

in_use_finalizers:
  - gateway-operator.konghq.com/extension-in-use
  - gateway.konghq.com/plugin-in-use
  - gateway.konghq.com/secret-in-use*
  - konnect.konghq.com/konnectapiauth-in-use
