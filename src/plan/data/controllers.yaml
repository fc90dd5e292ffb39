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
