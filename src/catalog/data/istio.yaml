finalizers:
  - name: istio-finalizer.install.istio.io
    class: guarding
    owner: the in-cluster Istio operator
    leaks: the control plane, and the gateways with their load balancers
    source: https://github.com/istio/istio/issues/25947
