resource "helm_release" "controller" {
  name             = "config-policy-controller"
  namespace        = "policies"
  create_namespace = true
  chart            = "${path.module}/../simulated-controller"
  wait             = false
}

resource "teardown_helm_wait_guard" "controller" {
  release   = helm_release.controller.name
  namespace = helm_release.controller.namespace

  # Deleting a policy would prune what it created. The policies are meant to stay.
  drain = "none"

  step {
    name   = "announce the uninstall"
    action = "job"
    manifest = yamlencode({
      apiVersion = "v1"
      kind       = "Pod"
      metadata   = { name = "trigger-uninstall", namespace = helm_release.controller.namespace }
      spec = {
        restartPolicy = "Never"
        containers = [{
          name  = "main"
          image = "simulated-controller"
          args = [
            "trigger-uninstall",
            "--deployment-name=${helm_release.controller.name}",
            "--deployment-namespace=${helm_release.controller.namespace}",
          ]
        }]
      }
    })
  }

  step {
    name       = "policies let go"
    kinds      = ["configurationpolicies.policy.open-cluster-management.io"]
    namespaces = [helm_release.controller.namespace]
    finalizers = ["policy.open-cluster-management.io/delete-related-objects"]
    until      = "no_finalizers"
  }
}
