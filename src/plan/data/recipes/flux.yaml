description: Suspends the Kustomizations that apply other Kustomizations, then deletes Kustomizations and HelmReleases from the top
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
  # Deleted here, each is reported as a possible leak. Pruned by Flux, it would go unnoticed.
  - name: suspended releases
    action: delete
    kinds: [helmreleases.helm.toolkit.fluxcd.io]
    namespaces: ["*"]
    fields: spec.suspend=true
  # Flux ignores dependsOn when it deletes. What has dependencies goes first, while its controllers still run.
  - name: dependent kustomizations
    action: delete
    kinds: [kustomizations.kustomize.toolkit.fluxcd.io]
    namespaces: ["*"]
    fields: spec.suspend!=true,spec.dependsOn.*.name!=
  - name: kustomizations
    action: delete
    kinds: [kustomizations.kustomize.toolkit.fluxcd.io]
    namespaces: ["*"]
    fields: spec.suspend!=true
  - name: dependent releases
    action: delete
    kinds: [helmreleases.helm.toolkit.fluxcd.io]
    namespaces: ["*"]
    fields: spec.dependsOn.*.name!=
  - name: releases
    action: delete
    kinds: [helmreleases.helm.toolkit.fluxcd.io]
    namespaces: ["*"]
  - name: suspended kustomizations
    action: delete
    kinds: [kustomizations.kustomize.toolkit.fluxcd.io]
    namespaces: ["*"]
