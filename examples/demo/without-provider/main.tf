# A node pool and a release, as most stacks have them. Nothing orders one before the other, so
# the nodes go while the operator still has cloud resources to remove.

terraform {
  required_providers {
    helm = { source = "hashicorp/helm" }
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

module "pool" {
  source = "../../simulated-node-pool"
  folder = var.pool_folder
}

resource "helm_release" "operator" {
  name      = "widget-operator"
  namespace = var.namespace
  chart     = "${path.module}/../chart"
  timeout   = 20
}
