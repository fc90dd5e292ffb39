controllers:
  - name: Fleet
    charts: [fleet]
    images: [fleet]
    finalizers: [fleet.cattle.io/*]
    source: https://github.com/rancher/fleet/tree/main/charts/fleet

finalizers:
  - name: fleet.cattle.io/cluster-finalizer
    class: guarding
    owner: Fleet
    leaks: the cluster's namespace and BundleDeployments here
    source: https://github.com/rancher/fleet/blob/main/internal/cmd/controller/reconciler/cluster_controller.go
  - name: fleet.cattle.io/*
    class: guarding
    owner: Fleet
    leaks: the releases that it deployed, here or in other clusters
    source: https://github.com/rancher/fleet/blob/main/internal/cmd/controller/finalize/finalize.go

kinds:
  # The delete uninstalls releases, with any claims and CRDs in them.
  - kinds: [gitrepos.fleet.cattle.io, helmops.fleet.cattle.io, bundles.fleet.cattle.io, bundledeployments.fleet.cattle.io]
    effect: reaches_outside
  - kinds: [schedules.fleet.cattle.io]
    effect: reaches_outside
    holds_data: false
  # Only the workspace fleet-local stands for this cluster.
  - kinds: [gitrepos.fleet.cattle.io, helmops.fleet.cattle.io, bundles.fleet.cattle.io, bundledeployments.fleet.cattle.io, schedules.fleet.cattle.io]
    unless: [metadata.namespace=fleet-local, metadata.namespace~=cluster-fleet-local-*]
    effect: out_of_bounds
    source: https://github.com/rancher/fleet/blob/main/charts/fleet/values.yaml
  - kinds: [clusters.fleet.cattle.io]
    effect: out_of_bounds

ties:
  # These have labels in place of an owner. https://github.com/rancher/fleet/blob/main/pkg/apis/fleet.cattle.io/v1alpha1/gitrepo_types.go
  - { kinds: [bundles.fleet.cattle.io], tie: made_by, targets: [gitrepos.fleet.cattle.io], label: fleet.cattle.io/repo-name }
  - { kinds: [bundles.fleet.cattle.io], tie: made_by, targets: [helmops.fleet.cattle.io], label: fleet.cattle.io/fleet-helm-name }
  - kinds: [bundledeployments.fleet.cattle.io]
    tie: made_by
    targets: [bundles.fleet.cattle.io]
    label: fleet.cattle.io/bundle-name
    namespace: fleet.cattle.io/bundle-namespace
