controllers:
  - name: Operator Lifecycle Manager
    charts: [olm]
    images: [olm]
    defines: [clusterserviceversions.operators.coreos.com]
    finalizers: [operators.coreos.com/csv-cleanup]
    # A distribution may run it under another image, or in a hosted control plane.
    may_run_outside: true
    source: https://github.com/operator-framework/operator-lifecycle-manager/tree/master/deploy/chart
  - name: OLM v1
    charts: [olmv1]
    images: [operator-controller, catalogd]
    defines: ["*.olm.operatorframework.io"]
    finalizers: [olm.operatorframework.io/*]
    may_run_outside: true
    source: https://github.com/operator-framework/operator-controller/tree/main/helm/olmv1

finalizers:
  - name: operators.coreos.com/csv-cleanup
    class: guarding
    owner: Operator Lifecycle Manager
    leaks: the operator's ClusterRoles, their bindings, and webhook configurations with no backend
    source: https://github.com/operator-framework/operator-lifecycle-manager/blob/master/pkg/controller/operators/olm/operator.go
  - name: olm.operatorframework.io/teardown
    class: guarding
    owner: OLM v1
    leaks: the operator that it installed
    source: https://github.com/operator-framework/operator-controller/blob/main/internal/operator-controller/controllers/clusterobjectset_controller.go
  - name: olm.operatorframework.io/*-cache
    class: harmless
    owner: OLM v1
    source: https://github.com/operator-framework/operator-controller/blob/main/internal/operator-controller/controllers/clusterextension_controller.go

kinds:
  # Its delete uninstalls an operator, and leaves the CRDs.
  - kinds: [clusterserviceversions.operators.coreos.com]
    effect: reaches_outside
    holds_data: false
  # Here the CRDs are among what was installed, and all their objects go with them.
  - kinds: [clusterextensions.olm.operatorframework.io, clusterobjectsets.olm.operatorframework.io]
    effect: reaches_outside
  - kinds: [clustercatalogs.olm.operatorframework.io]
    effect: reaches_outside
    holds_data: false

ties:
  # A Subscription would install the operator again.
  - { kinds: [subscriptions.operators.coreos.com], tie: blocks, targets: [clusterserviceversions.operators.coreos.com], at: [status.installedCSV] }
