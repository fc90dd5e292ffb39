# On a real stack, `holds` names Argo CD's release and the nodes.
resource "teardown_anchor" "shop" {
  # Without this finalizer, Argo CD leaves the Application's resources in place.
  step {
    name           = "ask for a cascade"
    action         = "patch"
    kinds          = ["applications.argoproj.io"]
    namespaces     = ["gitops"]
    names          = ["shop"]
    add_finalizers = ["resources-finalizer.argocd.argoproj.io"]
  }

  step {
    name       = "shop"
    action     = "delete"
    kinds      = ["applications.argoproj.io"]
    namespaces = ["gitops"]
    names      = ["shop"]
  }
}
