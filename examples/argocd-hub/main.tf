resource "helm_release" "argocd" {
  name             = "argocd"
  namespace        = "argocd"
  create_namespace = true
  chart            = "${path.module}/../simulated-controller"
  wait             = false
}

# The add-ons go before Argo CD, and before the network under them.
resource "teardown_anchor" "addons" {
  holds = [helm_release.argocd.id, teardown_anchor.network.id]

  # Its Application deploys every other set. A cascade would delete them all in one go.
  step {
    name        = "stop the bootstrap set"
    action      = "delete"
    kinds       = ["applicationsets.argoproj.io"]
    namespaces  = ["argocd"]
    names       = ["bootstrap"]
    propagation = "orphan"
  }

  step {
    name       = "stop its applications"
    action     = "patch"
    kinds      = ["applications.argoproj.io"]
    namespaces = ["argocd"]
    owned_by   = "applicationsets.argoproj.io/bootstrap"
    patch      = jsonencode({ spec = { syncPolicy = { automated = null } } })
  }

  # Each wave waits for its sets' Applications, which are found by ownerReferences.
  step {
    name       = "add-ons"
    action     = "delete"
    kinds      = ["applicationsets.argoproj.io"]
    namespaces = ["argocd"]
    order_by   = "argocd.argoproj.io/sync-wave"
  }

  step {
    name       = "orphaned applications"
    action     = "delete"
    kinds      = ["applications.argoproj.io"]
    namespaces = ["argocd"]
    owned_by   = "applicationsets.argoproj.io/bootstrap"
  }
}
