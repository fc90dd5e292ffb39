terraform {
  required_providers {
    helm     = { source = "hashicorp/helm" }
    teardown = { source = "terraform.local/local/teardown" }
  }
}

variable "kubeconfig" {
  description = "The path of the cluster's kubeconfig file."
  type        = string
}

# From the cluster's outputs, as in a real stack.
provider "teardown" {
  config_path = module.pool.kubeconfig
}

provider "helm" {
  kubernetes = {
    config_path = var.kubeconfig
  }
}
