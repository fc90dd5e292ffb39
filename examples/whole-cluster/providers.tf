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

provider "teardown" {
  config_path = var.kubeconfig
}

provider "helm" {
  kubernetes = {
    config_path = var.kubeconfig
  }
}
