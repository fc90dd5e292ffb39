finalizers:
  - name: monitoring.coreos.com/status-cleanup
    class: guarding
    owner: the Prometheus operator
    leaks: its entries in the status of the monitors and rules that it selected
    source: https://github.com/prometheus-operator/prometheus-operator/blob/main/pkg/k8s/finalizer.go

kinds:
  - kinds: [prometheuses.monitoring.coreos.com, alertmanagers.monitoring.coreos.com]
    effect: destroys_data

inert: [podmonitors.monitoring.coreos.com, servicemonitors.monitoring.coreos.com, prometheusrules.monitoring.coreos.com]
