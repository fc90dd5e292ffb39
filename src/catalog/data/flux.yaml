controllers:
  # https://github.com/controlplaneio-fluxcd/charts/tree/main/charts/flux-operator
  - name: Flux
    charts: [flux2, flux-operator]
    images: [kustomize-controller, helm-controller, source-controller, flux-operator]
    defines: ["*.toolkit.fluxcd.io", "*.fluxcd.controlplane.io"]
    finalizers: [finalizers.fluxcd.io, fluxcd.controlplane.io/finalizer]
    recipe: flux
    source: https://github.com/fluxcd-community/helm-charts/tree/main/charts/flux2

finalizers:
  - name: finalizers.fluxcd.io
    class: guarding
    owner: Flux
    leaks: everything that it installed, which may be in another cluster
    cloud_id: ['status.history.*.name']
    # https://github.com/fluxcd/kustomize-controller/blob/main/internal/controller/kustomization_controller.go
    leaks_if_deleted:
      - fields: spec.suspend=true
        leaks: everything that it installed, since Flux does not clean up after a suspended object
        spares_what_it_applied: true
      - fields: spec.deletionPolicy=Orphan
        leaks: everything that it applied, since its deletion policy is Orphan
      - fields: spec.prune=false
        unless: [spec.deletionPolicy=Delete, spec.deletionPolicy=WaitForTermination]
        leaks: everything that it applied, since it does not prune
    source: https://github.com/fluxcd/helm-controller/blob/main/internal/controller/helmrelease_controller.go
  - name: fluxcd.controlplane.io/finalizer
    class: guarding
    owner: Flux Operator
    leaks: everything that it installed
    leaks_if_deleted:
      - fields: metadata.annotations.fluxcd\.controlplane\.io/reconcile=disabled
        leaks: everything that it installed, since its reconciliation is disabled
    source: https://github.com/controlplaneio-fluxcd/flux-operator/blob/main/api/v1/common_types.go

kinds:
  - kinds: ["*.source.toolkit.fluxcd.io"]
    effect: frees_infrastructure

ties:
  # https://github.com/controlplaneio-fluxcd/flux-operator/blob/main/internal/controller/fluxinstance_controller.go
  - { kinds: [deployments.apps], tie: made_by, targets: [fluxinstances.fluxcd.controlplane.io], label: fluxcd.controlplane.io/name, namespace: fluxcd.controlplane.io/namespace }
  - { kinds: ["*"], tie: made_by, targets: [resourcesets.fluxcd.controlplane.io], label: resourceset.fluxcd.controlplane.io/name, namespace: resourceset.fluxcd.controlplane.io/namespace }
  - kinds: [kustomizations.kustomize.toolkit.fluxcd.io, helmreleases.helm.toolkit.fluxcd.io, helmcharts.source.toolkit.fluxcd.io]
    tie: needs
    targets: ["*.source.toolkit.fluxcd.io"]
    at: [spec.sourceRef, spec.chartRef, spec.chart.spec.sourceRef, status.helmChart]

sources: ["*.source.toolkit.fluxcd.io", "*.fluxcd.controlplane.io"]

managers:
  # An object with the marks of both kinds belongs to the first.
  - kind: helmreleases.helm.toolkit.fluxcd.io
    syncs: spec.driftDetection.mode
    unless: [spec.suspend=true, spec.driftDetection.mode!=enabled]
    pause: {spec: {driftDetection: {mode: disabled}}}
    target: [spec.kubeConfig.*.name]
    marks: {kind: HelmRelease, name: helm.toolkit.fluxcd.io/name, namespace: helm.toolkit.fluxcd.io/namespace}
    detach: {patch: {spec: {suspend: true}}, finalizers: [finalizers.fluxcd.io]}
    # Flux sees a delete only once it has ended the reconciliation that it is in, and nothing ends that early.
    in_flight:
      - fields: status.conditions.*.status=Unknown
        timeout: [spec.timeout]
        remedy: wait until Flux has ended that reconciliation, which its `spec.timeout` limits
    source: https://github.com/fluxcd/helm-controller/blob/main/internal/controller/helmrelease_controller.go
  # A suspended Kustomization does not prune, and one without its source does. No namespace can have this name.
  - kind: kustomizations.kustomize.toolkit.fluxcd.io
    syncs: spec
    unless: [spec.suspend=true, spec.sourceRef.namespace=stopped.by.teardown]
    pause: {spec: {sourceRef: {namespace: stopped.by.teardown}}}
    target: [spec.kubeConfig.*.name]
    marks: {kind: Kustomization, name: kustomize.toolkit.fluxcd.io/name, namespace: kustomize.toolkit.fluxcd.io/namespace}
    detach: {patch: {spec: {suspend: true}}, finalizers: [finalizers.fluxcd.io]}
    in_flight:
      - fields: status.conditions.*.status=Unknown
        timeout: [spec.timeout, spec.interval]
        remedy: wait until Flux has ended that reconciliation, which its `spec.timeout` limits
    source: https://github.com/fluxcd/kustomize-controller/blob/main/internal/controller/kustomization_controller.go

ordered:
  - kind: kustomizations.kustomize.toolkit.fluxcd.io
    depends_on: spec.dependsOn.*
    needs: {ServiceAccount: spec.serviceAccountName, Secret: spec.kubeConfig.secretRef.name, Namespace: metadata.namespace}
    inventory: status.inventory.entries.*.id
    early: spec.suspend!=true
    leaks: everything that it installed, since Flux skips the clean-up if its ServiceAccount or kubeconfig Secret goes first
    source: https://github.com/fluxcd/kustomize-controller/blob/main/internal/controller/kustomization_controller.go
  - kind: helmreleases.helm.toolkit.fluxcd.io
    depends_on: spec.dependsOn.*
    needs: {ServiceAccount: spec.serviceAccountName, Secret: spec.kubeConfig.secretRef.name, Namespace: metadata.namespace}
    leaks: everything that it installed, since Flux skips the clean-up if its ServiceAccount or kubeconfig Secret goes first
    source: https://github.com/fluxcd/helm-controller/blob/main/internal/controller/helmrelease_controller.go

recipes:
  - name: flux
    deletes: all that they applied, in other clusters too
    file: |
      description: Suspends the Kustomizations that apply other Kustomizations, then deletes Kustomizations and HelmReleases in the reverse order of their dependencies
      steps:
        # Flux does not clean up after a suspended object, so only parents are suspended. They would recreate
        # their children, and pruning them would remove Flux itself or the accounts that the children act as.
        # An inventory id is namespace_name_group_kind.
        - name: suspend parents
          action: patch
          kinds: [kustomizations.kustomize.toolkit.fluxcd.io]
          namespaces: ["*"]
          fields: status.inventory.entries.*.id~=*_kustomize.toolkit.fluxcd.io_Kustomization
          patch: '{"spec":{"suspend":true}}'
        # It must not apply a release again, and must still prune. Without its source it does just that.
        # No namespace can have this name.
        - name: stop applying releases
          action: patch
          kinds: [kustomizations.kustomize.toolkit.fluxcd.io]
          namespaces: ["*"]
          fields: spec.suspend!=true,status.inventory.entries.*.id~=*_helm.toolkit.fluxcd.io_HelmRelease
          patch: '{"spec":{"sourceRef":{"namespace":"stopped.by.teardown"}}}'
        # Flux ignores dependsOn when it deletes, and does not uninstall a release that is pruned with its account.
        - name: kustomizations and releases
          action: delete
          kinds: [kustomizations.kustomize.toolkit.fluxcd.io, helmreleases.helm.toolkit.fluxcd.io]
          namespaces: ["*"]
          order_by: "@dependencies"
