controllers:
  - name: Rancher
    charts: [rancher]
    images: [rancher, rancher-agent]
    finalizers: [controller.cattle.io/*, clusterscoped.controller.cattle.io/*]
    # It serves a downstream cluster from its own.
    may_run_outside: true
    source: https://github.com/rancher/rancher/tree/main/chart

finalizers:
  - name: wrangler.cattle.io/*
    class: guarding
    owner: a controller of Rancher, Fleet, K3s or a related project
    leaks: whatever the controller that it names cleans up, which may be machines or another cluster
    source: https://github.com/rancher/wrangler/blob/1e956f16a515cfcb8369c26ace44c154687ceb82/pkg/generic/remove.go
  - name: controller.cattle.io/*
    class: guarding
    owner: Rancher
    leaks: whatever the controller that it names cleans up, which may be machines or another cluster
    source: https://github.com/rancher/norman/blob/main/lifecycle/object.go
  - name: clusterscoped.controller.cattle.io/*
    class: guarding
    owner: Rancher
    leaks: whatever the controller that it names cleans up in a downstream cluster
    source: https://github.com/rancher/norman/blob/main/lifecycle/object.go

kinds:
  # Other clusters, their machines and projects, and who may use them.
  - kinds: ["*.management.cattle.io", "*.provisioning.cattle.io", "*.rke.cattle.io", "*.rke-machine.cattle.io", "*.aks.cattle.io", "*.eks.cattle.io", "*.gke.cattle.io"]
    effect: out_of_bounds
    source: https://github.com/rancher/rancher/tree/main/pkg/controllers
  # Its delete uninstalls a release, with any claims and CRDs in it.
  - kinds: [helmcharts.helm.cattle.io]
    effect: reaches_outside
    source: https://github.com/k3s-io/helm-controller/blob/master/pkg/controllers/chart/chart.go
  # The network plugin and the cloud controller of K3s and RKE2.
  - kinds: [helmcharts.helm.cattle.io]
    fields: spec.bootstrap=true
    effect: out_of_bounds
    source: https://github.com/k3s-io/helm-controller/blob/master/pkg/apis/helm.cattle.io/v1/types.go
