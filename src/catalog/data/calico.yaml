controllers:
  - name: Calico
    charts: [tigera-operator]
    defines: ["*.operator.tigera.io"]
    finalizers: [tigera.io/*, operator.tigera.io/*]
    # Its Deployment has no chart label, and its image is only called "operator".
    may_run_outside: true
    # https://github.com/tigera/operator/blob/master/cmd/main.go
    pre_delete_hook: deletes the default Installation, APIServer, Whisker and Goldmane, and waits up to five minutes for the Installation
    source: https://github.com/projectcalico/calico/tree/master/charts/tigera-operator

finalizers:
  - name: tigera.io/operator-cleanup
    class: guarding
    owner: the Tigera operator
    leaks: Calico's configuration on the nodes; pods may be unable to start or stop
    source: https://github.com/tigera/operator/blob/master/pkg/render/finalizers.go
  - name: operator.tigera.io/*
    class: guarding
    owner: the Tigera operator
    leaks: Calico's configuration on the nodes; pods may be unable to start or stop
    source: https://github.com/tigera/operator/blob/master/pkg/render/finalizers.go
  - name: tigera.io/cni-protector
    class: guarding
    owner: the Tigera operator
    leaks: pods that cannot stop, since the network plugin loses its permissions
    source: https://github.com/tigera/operator/blob/master/pkg/render/node.go
  - name: tigera.io/eck-cleanup
    class: guarding
    owner: the Tigera operator
    leaks: the Elasticsearch and Kibana that hold Calico's logs
    source: https://github.com/tigera/operator/blob/master/pkg/controller/logstorage/elastic/elastic_controller.go
  - name: tigera.io/es-user-cleanup
    class: guarding
    owner: the Tigera operator
    leaks: the tenant's users in Elasticsearch
    source: https://github.com/tigera/operator/blob/master/pkg/controller/logstorage/users/users_controller.go
  - name: projectcalico.org/ippool-finalizer
    class: guarding
    owner: calico-kube-controllers
    leaks: the pool's address blocks, which pods may still use
    source: https://github.com/projectcalico/calico/blob/master/kube-controllers/pkg/controllers/ippool/pool_controller.go
  - name: projectcalico.org/tier-controller
    class: guarding
    owner: calico-kube-controllers
    leaks: policies whose tier is gone
    source: https://github.com/projectcalico/calico/blob/master/kube-controllers/pkg/controllers/tier/tier_controller.go

kinds:
  # Its delete uninstalls the pods' network, which later uninstalls still need.
  - kinds: [installations.operator.tigera.io]
    effect: reaches_outside
    holds_data: false
    left_to_hook: true
  - kinds: [istios.operator.tigera.io]
    effect: reaches_outside
    holds_data: false
  - kinds: [logstorages.operator.tigera.io]
    effect: destroys_data
  - kinds: [tenants.operator.tigera.io]
    effect: reaches_outside

ties:
  # Each keeps a finalizer on the Installation for as long as it exists. All are called "default".
  # https://github.com/tigera/operator/blob/master/pkg/controller/utils/utils.go
  - kinds: [apiservers.operator.tigera.io, whiskers.operator.tigera.io, goldmanes.operator.tigera.io, gatewayapis.operator.tigera.io, managementclusterconnections.operator.tigera.io]
    tie: blocks
    targets: [installations.operator.tigera.io]
    at: [metadata.name]

in_use_finalizers: [projectcalico.org/ippool-finalizer, projectcalico.org/tier-controller]
network_images: [calico, kube-controllers, typha]
