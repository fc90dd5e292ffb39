terraform {
  required_providers {
    google   = { source = "hashicorp/google", version = "~> 7.0" }
    helm     = { source = "hashicorp/helm", version = "~> 3.0" }
    teardown = { source = "terraform.local/local/teardown" }
  }
}

locals {
  host           = "https://${google_container_cluster.this.endpoint}"
  ca_certificate = base64decode(google_container_cluster.this.master_auth[0].cluster_ca_certificate)

  # A plugin renews its token. One from google_client_config can expire during a long destroy.
  exec = {
    api_version = "client.authentication.k8s.io/v1beta1"
    command     = "gke-gcloud-auth-plugin"
    args        = ["--use_application_default_credentials"]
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

module "kueue" {
  source = "../../../modules/helm-release"

  name          = "kueue"
  namespace     = "kueue-system"
  chart         = "oci://registry.k8s.io/kueue/charts/kueue"
  delete_owners = true # users' Jobs, or their Workloads come back

  # Nothing refers to the NAT or the role, so without these edges they would be destroyed first.
  holds = [
    google_container_node_pool.system.id,
    google_compute_router_nat.this.id,
    google_project_iam_member.nodes.id,
  ]
}

# Destroyed first. Load balancers that outlive the cluster keep the network from being deleted, and disks stay billed.
resource "teardown_cluster" "this" {
  data    = "delete"
  holds   = [google_container_cluster.this.id]
  timeout = "10m"

  depends_on = [module.kueue]
}
