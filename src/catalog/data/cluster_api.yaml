finalizers:
  - name: cluster.cluster.x-k8s.io
    class: guarding
    owner: Cluster API
    leaks: the cluster's machines, network and load balancers
    cloud_id: ['spec.controlPlaneEndpoint.host']
    source: https://github.com/kubernetes-sigs/cluster-api/blob/main/api/core/v1beta2/cluster_types.go
  - name: machine.cluster.x-k8s.io
    class: guarding
    owner: Cluster API
    leaks: the instance and its Node
    cloud_id: ['spec.providerID']
    source: https://github.com/kubernetes-sigs/cluster-api/blob/main/api/core/v1beta2/machine_types.go
  - name: machinepool.cluster.x-k8s.io
    class: guarding
    owner: Cluster API
    leaks: the pool's instances and their Nodes
    cloud_id: ['spec.providerIDList.*']
    source: https://github.com/kubernetes-sigs/cluster-api/blob/main/api/core/v1beta2/machinepool_types.go
  - name: cluster.x-k8s.io/machineset
    class: guarding
    owner: Cluster API
    leaks: the instances of its Machines
    source: https://github.com/kubernetes-sigs/cluster-api/blob/main/api/core/v1beta2/machineset_types.go
  - name: cluster.x-k8s.io/machinedeployment
    class: guarding
    owner: Cluster API
    leaks: the instances of its Machines
    source: https://github.com/kubernetes-sigs/cluster-api/blob/main/api/core/v1beta2/machinedeployment_types.go
  - name: kubeadm.controlplane.cluster.x-k8s.io
    class: guarding
    owner: the kubeadm control plane controller
    leaks: the control plane's instances
    source: https://github.com/kubernetes-sigs/cluster-api/blob/main/api/controlplane/kubeadm/v1beta2/kubeadm_control_plane_types.go
  - name: addons.cluster.x-k8s.io
    class: guarding
    owner: Cluster API
    leaks: the set's entries in ClusterResourceSetBindings
    source: https://github.com/kubernetes-sigs/cluster-api/blob/main/api/addons/v1beta2/clusterresourceset_types.go

kinds:
  - kinds: ["*.cluster.x-k8s.io"]
    effect: out_of_bounds
    source: https://github.com/kubernetes-sigs/cluster-api/tree/main/core/config/crd/bases
