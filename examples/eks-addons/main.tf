variable "dns_settle" {
  description = "A little more than external-dns's --interval, which is one minute by default."
  type        = string
  default     = "70s"
}

variable "pool_folder" {
  description = "The folder that the simulated node pool watches."
  type        = string
}

module "pool" {
  source = "../simulated-node-pool"
  folder = var.pool_folder
}

locals {
  addons = ["aws-load-balancer-controller", "ebs-csi-controller", "external-dns", "karpenter"]
}

# Destroyed after the add-ons: keeps the system nodes until their pods have ended.
resource "teardown_anchor" "nodes" {
  holds = [module.pool.id]

  step {
    helm_releases = [for addon in local.addons : "kube-system/${addon}"]
  }
}

resource "helm_release" "addon" {
  for_each   = toset(local.addons)
  depends_on = [teardown_anchor.nodes]

  name      = each.key
  namespace = "kube-system"
  chart     = "${path.module}/../simulated-controller"
  wait      = false
}

# Destroyed first, while the add-ons can still remove what they made in the cloud.
resource "teardown_anchor" "cloud" {
  holds = [for release in helm_release.addon : release.id]

  step {
    recipe = "load_balancers"
  }

  step {
    recipe = "volumes"
  }

  # external-dns has no finalizer. It removes a record on its first pass after the source has gone.
  step {
    name       = "dns records"
    kinds      = ["ingresses.networking.k8s.io"]
    namespaces = ["*"]
    settle     = var.dns_settle
  }

  # Last, because anything above may have pods on Karpenter's nodes.
  step {
    recipe = "karpenter"
  }
}
