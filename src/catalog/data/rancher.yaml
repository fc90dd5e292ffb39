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
  # Other clusters.
  - kinds: [clusters.management.cattle.io, clusters.provisioning.cattle.io]
    effect: out_of_bounds
