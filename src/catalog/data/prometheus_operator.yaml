controllers:
  - name: the Prometheus operator
    charts: [kube-prometheus-stack]
    images: [prometheus-operator]
    defines: [prometheuses.monitoring.coreos.com, prometheusagents.monitoring.coreos.com, thanosrulers.monitoring.coreos.com]
    finalizers: [monitoring.coreos.com/status-cleanup]
    source: https://github.com/prometheus-community/helm-charts/tree/main/charts/kube-prometheus-stack

finalizers:
  - name: monitoring.coreos.com/status-cleanup
    class: guarding
    owner: the Prometheus operator
    leaks: its entries in the status of the monitors and rules that it selected
    source: https://github.com/prometheus-operator/prometheus-operator/blob/main/pkg/k8s/finalizer.go

kinds:
  - kinds: [prometheuses.monitoring.coreos.com, prometheusagents.monitoring.coreos.com, alertmanagers.monitoring.coreos.com, thanosrulers.monitoring.coreos.com]
    effect: destroys_data
    source: https://github.com/prometheus-operator/prometheus-operator/tree/main/pkg/apis/monitoring

inert: [podmonitors.monitoring.coreos.com, servicemonitors.monitoring.coreos.com, prometheusrules.monitoring.coreos.com]
