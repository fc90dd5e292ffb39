description: Stops ApplicationSets and parent Applications from regenerating, then deletes Applications by descending sync wave
steps:
  # A set undoes edits to its Applications, and a self-healing Application restores the sets that it
  # deploys, so neither can simply go first. Self-healing leaves an added field alone, which breaks the cycle.
  - name: release applications from their sets
    action: patch
    kinds: [applicationsets.argoproj.io]
    namespaces: ["*"]
    patch: '{"spec":{"ignoreApplicationDifferences":[{"jsonPointers":["/spec"]}]}}'
  - name: stop parent applications
    action: patch
    kinds: [applications.argoproj.io]
    namespaces: ["*"]
    children_of: application sets
    fields: status.resources.*.group=argoproj.io
    patch: '{"spec":{"syncPolicy":{"automated":null}}}'
  # A nested parent may have been restored just before its own parent stopped.
  - name: stop restored parent applications
    action: patch
    kinds: [applications.argoproj.io]
    namespaces: ["*"]
    children_of: application sets
    fields: status.resources.*.group=argoproj.io,spec.syncPolicy.automated.selfHeal=true
    patch: '{"spec":{"syncPolicy":{"automated":null}}}'
  # A cascade would delete all of a set's Applications at once, whatever their waves.
  - name: application sets
    action: delete
    kinds: [applicationsets.argoproj.io]
    namespaces: ["*"]
    propagation: orphan
  # No finalizer is added: an Application without one is meant to leave its resources, perhaps in another cluster.
  - name: applications
    action: delete
    kinds: [applications.argoproj.io]
    namespaces: ["*"]
    children_of: application sets
    order_by: argocd.argoproj.io/sync-wave
