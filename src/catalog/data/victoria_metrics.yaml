controllers:
  - name: the VictoriaMetrics operator
    charts: [victoria-metrics-operator]
    defines: ["*.operator.victoriametrics.com"]
    # Older versions put the finalizer on all that they made.
    kinds: [deployments.apps, statefulsets.apps, services, configmaps, secrets, serviceaccounts, persistentvolumeclaims]
    finalizers: [apps.victoriametrics.com/finalizer]
    pre_delete_hook: deletes the VictoriaMetrics objects in the release's namespace
    source: https://github.com/VictoriaMetrics/helm-charts/tree/master/charts/victoria-metrics-operator

finalizers:
  # Not harmless: it is what detaches a claim that should outlive its owner.
  - name: apps.victoriametrics.com/finalizer
    class: guarding
    owner: the VictoriaMetrics operator
    leaks: its ClusterRoles, and children that have the same finalizer
    source: https://github.com/VictoriaMetrics/operator/blob/master/internal/controller/operator/factory/finalize/vmsingle.go

kinds:
  # Agents, proxies, and the rules and targets that configure them.
  - kinds: ["*.operator.victoriametrics.com"]
    effect: frees_infrastructure
    source: https://github.com/VictoriaMetrics/operator/blob/master/internal/controller/operator/factory/finalize/common.go
  - kinds:
      - "*singles.operator.victoriametrics.com"
      - "*clusters.operator.victoriametrics.com"
      - "*distributed.operator.victoriametrics.com"
      - vlogs.operator.victoriametrics.com
      - vmalertmanagers.operator.victoriametrics.com
    effect: destroys_data
    source: https://github.com/VictoriaMetrics/operator/blob/master/internal/controller/operator/factory/finalize/vmsingle.go
