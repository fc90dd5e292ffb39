# The same stack with an anchor and a guard. Terraform destroys it from the bottom up.

terraform {
  required_providers {
    helm     = { source = "hashicorp/helm" }
    teardown = { source = "terraform.local/local/teardown" }
  }
}

variable "kubeconfig" { type = string }
variable "namespace" { type = string }
variable "pool_folder" { type = string }

provider "helm" {
  kubernetes = {
    config_path = var.kubeconfig
  }
}

provider "teardown" {
  config_path = var.kubeconfig
}

module "pool" {
  source = "../../simulated-node-pool"
  folder = var.pool_folder
}

# Keeps the nodes until all of the release is gone, terminating pods included.
resource "teardown_anchor" "nodes" {
  holds = [module.pool.id]

  step {
    helm_releases = ["${var.namespace}/widget-operator"]
  }
}

resource "helm_release" "operator" {
  depends_on = [teardown_anchor.nodes]

  name      = "widget-operator"
  namespace = var.namespace
  chart     = "${path.module}/../chart"
  timeout   = 20
}

# Deletes the Widgets while their operator still runs.
resource "teardown_helm_wait_guard" "operator" {
  release   = helm_release.operator.name
  namespace = helm_release.operator.namespace
}
