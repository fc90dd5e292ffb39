terraform {
  required_providers {
    azurerm  = { source = "hashicorp/azurerm", version = "~> 4.0" }
    helm     = { source = "hashicorp/helm", version = "~> 3.0" }
    teardown = { source = "terraform.local/local/teardown" }
  }
}

locals {
  host           = azurerm_kubernetes_cluster.this.kube_config[0].host
  ca_certificate = base64decode(azurerm_kubernetes_cluster.this.kube_config[0].cluster_ca_certificate)

  # The server id is that of AKS's Entra application, the same in every tenant.
  exec = {
    api_version = "client.authentication.k8s.io/v1beta1"
    command     = "kubelogin"
    args        = ["get-token", "--login", "azurecli", "--server-id", "6dae42f8-4368-4678-94ff-3960e28e3630"]
  }
}

provider "helm" {
  kubernetes = {
    host                   = local.host
    cluster_ca_certificate = local.ca_certificate
    exec                   = local.exec
  }
}

provider "teardown" {
  host                   = local.host
  cluster_ca_certificate = local.ca_certificate

  exec {
    api_version = local.exec.api_version
    command     = local.exec.command
    args        = local.exec.args
  }
}

module "keda" {
  source = "../../../modules/helm-release"

  name       = "keda"
  namespace  = "keda"
  repository = "https://kedacore.github.io/charts"
  chart      = "keda"

  # Nothing else refers to these, so without the edges they would be destroyed first.
  holds = {
    nodes = azurerm_kubernetes_cluster_node_pool.user.id

    # The cluster's right to take its load balancers out of the subnet.
    network = azurerm_role_assignment.network.id

    # This run's own right to use the cluster.
    access = azurerm_role_assignment.admin.id
  }
}

# Destroyed first. Whatever the cluster made outside its node resource group would outlive it.
resource "teardown_cluster" "this" {
  data    = "delete"
  holds   = [azurerm_kubernetes_cluster.this.id]
  timeout = "10m"

  depends_on = [module.keda]
}
