controllers:
  - name: the OpenTelemetry operator
    charts: [opentelemetry-operator]
    images: [opentelemetry-operator]
    defines: ["*.opentelemetry.io"]
    finalizers: [opentelemetrycollector.opentelemetry.io/finalizer, clusterobservability.opentelemetry.io/finalizer]
    source: https://github.com/open-telemetry/opentelemetry-helm-charts/tree/main/charts/opentelemetry-operator

finalizers:
  - name: opentelemetrycollector.opentelemetry.io/finalizer
    class: harmless
    owner: the OpenTelemetry operator
    leaks: the collector's ClusterRoles and their bindings
    source: https://github.com/open-telemetry/opentelemetry-operator/blob/main/internal/controllers/opentelemetrycollector_controller.go
  - name: clusterobservability.opentelemetry.io/finalizer
    class: harmless
    owner: the OpenTelemetry operator
    leaks: on OpenShift, the agent's SecurityContextConstraints
    source: https://github.com/open-telemetry/opentelemetry-operator/blob/main/internal/controllers/clusterobservability_controller.go

kinds:
  - kinds: [opentelemetrycollectors.opentelemetry.io, clusterobservabilities.opentelemetry.io]
    effect: frees_infrastructure
  - kinds: [opentelemetrycollectors.opentelemetry.io]
    fields: spec.mode=statefulset,spec.volumeClaimTemplates.*!=
    effect: destroys_data
    source: https://github.com/open-telemetry/opentelemetry-operator/blob/main/internal/manifests/collector/volumeclaim.go
