terraform {
  required_providers {
    helm = { source = "hashicorp/helm" }
  }
}

variable "name" {
  description = "The name of the release and of its namespace."
  type        = string
}

resource "helm_release" "this" {
  name                       = var.name
  namespace                  = var.name
  create_namespace           = true
  chart                      = "${path.module}/../../charts/app"
  disable_openapi_validation = true

  # Its pods start only once Karpenter has NodePools.
  wait = false
}
