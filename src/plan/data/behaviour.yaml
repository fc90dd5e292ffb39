# How known controllers behave, where a rule in `src/decide` needs to know. A kind is `plural.group`.

# Objects that never turn terminating: a collector deletes them some time after their user stops listing them.
#
#   labels      the objects that the collector looks after
#   user        the kind that uses them, in their namespace
#   user_label  their label that names it
#   annotation  the user's annotation that lists them, as JSON
#   names       the path to their names in that JSON
collected:
  - kind: servicenetworkendpointgroups.networking.gke.io
    labels: networking.gke.io/managed-by=neg-controller
    user: services
    user_label: networking.gke.io/service-name
    annotation: cloud.google.com/neg-status
    names: network_endpoint_groups.*
    source: https://github.com/kubernetes/ingress-gce/blob/master/pkg/neg/manager.go

# What `order_by: "@dependencies"` goes by.
#
#   depends_on  references by `name` and `namespace` to objects of the same kind, which must outlive it
#   needs       by core kind, the name of an object without which its controller skips the clean-up
#   inventory   what it applied, each as namespace_name_group_kind
#   early       these go as soon as they may, since what they applied may need any release's controller
ordered:
  - kind: kustomizations.kustomize.toolkit.fluxcd.io
    depends_on: spec.dependsOn.*
    needs: {ServiceAccount: spec.serviceAccountName, Secret: spec.kubeConfig.secretRef.name, Namespace: metadata.namespace}
    inventory: status.inventory.entries.*.id
    early: spec.suspend!=true
    source: https://github.com/fluxcd/kustomize-controller/blob/main/internal/controller/kustomization_controller.go
  - kind: helmreleases.helm.toolkit.fluxcd.io
    depends_on: spec.dependsOn.*
    needs: {ServiceAccount: spec.serviceAccountName, Secret: spec.kubeConfig.secretRef.name, Namespace: metadata.namespace}
    source: https://github.com/fluxcd/helm-controller/blob/main/internal/controller/helmrelease_controller.go

# Terminating objects whose controller waits for a person.
#
#   fields      those that need approval
#   annotation  gives it, as a time no earlier than the delete
approved:
  - kind: applications.argoproj.io
    fields: status.resources.*.requiresDeletionConfirmation=true
    annotation: argocd.argoproj.io/deletion-approved
    source: https://github.com/argoproj/argo-cd/blob/master/controller/appcontroller.go

# GitOps managers: objects that apply others, and put them back.
#
#   syncs     it is at work if it has this field,
#   unless    and none of these holds
#   restores  if given, only then does it undo a delete before the next commit
#   pause     the patch that stops it, and still lets it prune
#   target    fields that name the cluster to which it applies, if that may be another
#   wave      an annotation with an integer. The highest go first
#   detach    how to delete it without what it applied: a patch, the finalizers to remove, and whether it owns what it made
managers:
  - kind: applications.argoproj.io
    syncs: spec.syncPolicy.automated
    unless: [spec.syncPolicy.automated.enabled=false]
    restores: spec.syncPolicy.automated.selfHeal=true
    pause: {spec: {syncPolicy: {automated: null}}}
    target: [spec.destination.server, spec.destination.name]
    wave: argocd.argoproj.io/sync-wave
    detach: {finalizers: ["*-finalizer.argocd.argoproj.io*"]}
    source: https://github.com/argoproj/argo-cd/blob/master/controller/appcontroller.go
  # A set that deletes in reverse puts its finalizer back.
  - kind: applicationsets.argoproj.io
    syncs: spec.template
    unless: [spec.ignoreApplicationDifferences.*.jsonPointers.*=/spec]
    pause: {spec: {ignoreApplicationDifferences: [{jsonPointers: [/spec]}]}}
    detach: {patch: {spec: {strategy: null}}, finalizers: [resources-finalizer.argocd.argoproj.io], orphans: true}
    source: https://github.com/argoproj/argo-cd/blob/master/applicationset/controllers/applicationset_controller.go
  # A suspended Kustomization does not prune, and one without its source does. No namespace can have this name.
  - kind: kustomizations.kustomize.toolkit.fluxcd.io
    syncs: spec
    unless: [spec.suspend=true, spec.sourceRef.namespace=stopped.by.teardown]
    pause: {spec: {sourceRef: {namespace: stopped.by.teardown}}}
    target: [spec.kubeConfig.*.name]
    detach: {patch: {spec: {suspend: true}}, finalizers: [finalizers.fluxcd.io]}
    source: https://github.com/fluxcd/kustomize-controller/blob/main/internal/controller/kustomization_controller.go
  - kind: helmreleases.helm.toolkit.fluxcd.io
    syncs: spec.driftDetection.mode
    unless: [spec.suspend=true, spec.driftDetection.mode!=enabled]
    pause: {spec: {driftDetection: {mode: disabled}}}
    target: [spec.kubeConfig.*.name]
    detach: {patch: {spec: {suspend: true}}, finalizers: [finalizers.fluxcd.io]}
    source: https://github.com/fluxcd/helm-controller/blob/main/internal/controller/helmrelease_controller.go
