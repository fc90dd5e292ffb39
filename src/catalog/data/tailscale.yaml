controllers:
  - name: the Tailscale operator
    charts: [tailscale-operator]
    images: [k8s-operator]
    ingress_controllers: [tailscale.com/ts-ingress]
    defines: ["*.tailscale.com"]
    kinds: [services, ingresses.networking.k8s.io]
    finalizers: [tailscale.com/finalizer, tailscale.com/*-finalizer, tailscale.com/dns-records-reconciler]
    source: https://github.com/tailscale/tailscale/tree/main/cmd/k8s-operator/deploy/chart

finalizers:
  - name: tailscale.com/finalizer
    class: guarding
    owner: the Tailscale operator
    leaks: its devices in the tailnet, if it has any
    cloud_id: ['status.devices.*.hostname', 'status.loadBalancer.ingress.*.hostname']
    source: https://github.com/tailscale/tailscale/blob/main/cmd/k8s-operator/sts.go
  # Those of an Ingress, a Service and the API server's proxy, on a ProxyGroup.
  - name: tailscale.com/*-finalizer
    class: guarding
    owner: the Tailscale operator
    leaks: the Tailscale Service, or this cluster's share in it
    cloud_id: ['status.loadBalancer.ingress.*.hostname']
    source: https://github.com/tailscale/tailscale/blob/main/cmd/k8s-operator/ingress-for-pg.go
  - name: tailscale.com/dns-records-reconciler
    class: harmless
    owner: the Tailscale operator
    leaks: a record in the ConfigMap of the cluster's own name server
    source: https://github.com/tailscale/tailscale/blob/main/k8s-operator/reconciler/dnsrecords/dnsrecords.go
  - name: tailscale.com/acme-account-protection
    class: guarding
    owner: nobody, since the Tailscale operator only adds it
    leaks: nothing, but the account keys that renew the tailnet's certificates are lost
    source: https://github.com/tailscale/tailscale/blob/main/kube/kubetypes/types.go

kinds:
  - kinds: ["*.tailscale.com"]
    effect: frees_infrastructure
    source: https://github.com/tailscale/tailscale/tree/main/cmd/k8s-operator/deploy/crds
  # These may be the way to a whole network, or this run's own way to the API server.
  - kinds: [connectors.tailscale.com]
    effect: reaches_outside
    holds_data: false
    source: https://github.com/tailscale/tailscale/blob/main/k8s-operator/apis/v1alpha1/types_connector.go
  - kinds: [proxygroups.tailscale.com]
    fields: spec.type=kube-apiserver
    effect: reaches_outside
    holds_data: false
    source: https://github.com/tailscale/tailscale/blob/main/k8s-operator/apis/v1alpha1/types_proxygroup.go

ties:
  # The operator skips these, even to delete them, once their ProxyGroup is gone.
  - kinds: [services, ingresses.networking.k8s.io]
    tie: needs
    targets: [proxygroups.tailscale.com]
    at: ['metadata.annotations.tailscale\.com/proxy-group']
    source: https://github.com/tailscale/tailscale/blob/main/cmd/k8s-operator/svc-for-pg.go
  # A Tailnet has the credentials that remove the devices.
  - { kinds: ["*.tailscale.com"], tie: needs, targets: [tailnets.tailscale.com], at: [spec.tailnet] }
  - { kinds: ["*.tailscale.com"], tie: needs, targets: [proxyclasses.tailscale.com], at: [spec.proxyClass] }
  - kinds: [services, ingresses.networking.k8s.io]
    tie: needs
    targets: [proxyclasses.tailscale.com]
    at: ['metadata.annotations.tailscale\.com/proxy-class', 'metadata.labels.tailscale\.com/proxy-class']
  # A proxy's own Service is in the operator's namespace, so only labels name its parent.
  - kinds: [services]
    fields: metadata.labels.tailscale\.com/parent-resource-type=svc
    tie: made_by
    targets: [services]
    label: tailscale.com/parent-resource
    namespace: tailscale.com/parent-resource-ns
    source: https://github.com/tailscale/tailscale/blob/main/cmd/k8s-operator/svc.go
  - kinds: [services]
    fields: metadata.labels.tailscale\.com/parent-resource-type=ingress
    tie: made_by
    targets: [ingresses.networking.k8s.io]
    label: tailscale.com/parent-resource
    namespace: tailscale.com/parent-resource-ns

in_use_finalizers: [tailscale.com/acme-account-protection]
