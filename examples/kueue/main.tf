variable "pool_folder" {
  description = "The folder that the simulated node pool watches."
  type        = string
}

module "pool" {
  source = "../simulated-node-pool"
  folder = var.pool_folder
}

# Destroyed after the release: keeps the nodes until Kueue's pods have ended.
resource "teardown_anchor" "nodes" {
  holds = [module.pool.id]

  step {
    helm_releases = ["kueue-system/kueue"]
  }
}

resource "helm_release" "kueue" {
  depends_on = [teardown_anchor.nodes]

  name             = "kueue"
  namespace        = "kueue-system"
  create_namespace = true
  chart            = "${path.module}/chart"
  wait             = false
}

# Returns once the webhook answers. Helm's own wait ends when the pod is ready, which is too early.
resource "teardown_helm_ready" "kueue" {
  release   = helm_release.kueue.name
  namespace = helm_release.kueue.namespace
}

resource "helm_release" "queues" {
  depends_on = [teardown_helm_ready.kueue]

  name      = "queues"
  namespace = "kueue-system"
  chart     = "${path.module}/queues"
  wait      = false
}

# Destroyed first, while Kueue can still clear its finalizers.
resource "teardown_helm_wait_guard" "kueue" {
  release   = helm_release.kueue.name
  namespace = helm_release.kueue.namespace
  holds     = [helm_release.queues.id]

  step {
    recipe = "kueue"
  }
}
