terraform {
  required_version = ">= 1.3"

  required_providers {
    helm     = { source = "hashicorp/helm", version = ">= 2.17" }
    teardown = { source = "terraform.local/local/teardown" }
  }
}
