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
