# A subchart of NVIDIA's network operator, whose own kinds have no finalizers.

controllers:
  - name: the SR-IOV network operator
    charts: [sriov-network-operator]
    images: [sriov-network-operator]
    defines: ["*.sriovnetwork.openshift.io"]
    finalizers: ["*.finalizers.sriovnetwork.openshift.io"]
    pre_delete_hook: deletes the default SriovOperatorConfig
    source: https://github.com/Mellanox/network-operator/tree/master/deployment/network-operator/charts/sriov-network-operator

finalizers:
  - name: netattdef.finalizers.sriovnetwork.openshift.io
    class: harmless
    owner: the SR-IOV network operator
    source: https://github.com/k8snetworkplumbingwg/sriov-network-operator/blob/master/controllers/generic_network_controller.go
  - name: operatorconfig.finalizers.sriovnetwork.openshift.io
    class: guarding
    owner: the SR-IOV network operator
    leaks: webhook configurations with no backend
    source: https://github.com/k8snetworkplumbingwg/sriov-network-operator/blob/master/controllers/sriovoperatorconfig_controller.go
  - name: poolconfig.finalizers.sriovnetwork.openshift.io
    class: guarding
    owner: the SR-IOV network operator
    leaks: the MachineConfig that sets up hardware offload on the pool's nodes
    source: https://github.com/k8snetworkplumbingwg/sriov-network-operator/blob/master/controllers/sriovnetworkpoolconfig_controller.go

kinds:
  - kinds: [sriovnetworks.sriovnetwork.openshift.io, sriovibnetworks.sriovnetwork.openshift.io, ovsnetworks.sriovnetwork.openshift.io]
    effect: frees_infrastructure
  # These configure the machines, and the daemons that run on them.
  - kinds: [sriovoperatorconfigs.sriovnetwork.openshift.io]
    effect: reaches_outside
    holds_data: false
    left_to_hook: true
  - kinds: [sriovnetworkpoolconfigs.sriovnetwork.openshift.io]
    effect: reaches_outside
    holds_data: false
