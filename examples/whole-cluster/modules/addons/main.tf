terraform {
  required_providers {
    helm = { source = "hashicorp/helm" }
  }
}

variable "timeout" {
  description = "How many seconds Helm waits for an add-on to come or go."
  type        = number
}

locals {
  namespaces = {
    aws-ebs-csi-driver           = "kube-system"
    aws-load-balancer-controller = "kube-system"
    cert-manager                 = "cert-manager"
    cloudnative-pg               = "cnpg-system"
    karpenter                    = "kube-system"
    keda                         = "keda"
    kueue                        = "kueue-system"
    postmaster                   = "mail"
  }
}

resource "helm_release" "this" {
  for_each = local.namespaces

  name                       = each.key
  namespace                  = each.value
  create_namespace           = true
  chart                      = "${path.module}/../../charts/${each.key}"
  timeout                    = var.timeout
  disable_openapi_validation = true
}
