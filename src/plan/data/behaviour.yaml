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
