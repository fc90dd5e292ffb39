# Istio's gateways have no finalizers. These are its operators.

controllers:
  - name: the Sail operator
    charts: [sail-operator]
    images: [sail-operator]
    defines: ["*.sailoperator.io"]
    finalizers: [sailoperator.io/sail-operator]
    source: https://github.com/istio-ecosystem/sail-operator/tree/main/chart
  - name: the in-cluster Istio operator
    charts: [istio-operator]
    defines: [istiooperators.install.istio.io]
    finalizers: [istio-finalizer.install.istio.io]
    # `istioctl operator init` installs it without a release, and its image is only called "operator".
    may_run_outside: true
    source: https://github.com/istio/istio/tree/1.23.0/manifests/charts/istio-operator

finalizers:
  - name: sailoperator.io/sail-operator
    class: guarding
    owner: the Sail operator
    leaks: the Helm release of this part of Istio, with its webhooks
    source: https://github.com/istio-ecosystem/sail-operator/blob/main/controllers/istiorevision/istiorevision_controller.go
  - name: istio-finalizer.install.istio.io
    class: guarding
    owner: the in-cluster Istio operator
    leaks: the control plane, and the gateways with their load balancers
    source: https://github.com/istio/istio/blob/1.23.0/operator/pkg/controller/istiocontrolplane/istiocontrolplane_controller.go

kinds:
  - kinds: ["*.sailoperator.io", istiooperators.install.istio.io]
    effect: frees_infrastructure

# Pods in the mesh cannot start or connect without these.
network_images: [install-cni, ztunnel]
