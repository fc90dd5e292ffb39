controllers:
  - name: Calico
    charts: [tigera-operator]
    defines: ["*.operator.tigera.io"]
    finalizers: [tigera.io/*, operator.tigera.io/*]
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

network_images: [kube-controllers, typha]
