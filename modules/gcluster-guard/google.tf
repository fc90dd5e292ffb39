data "google_client_config" "this" {}

data "google_container_cluster" "this" {
  project  = split("/", var.cluster_id)[1]
  location = split("/", var.cluster_id)[3]
  name     = split("/", var.cluster_id)[5]
}

locals {
  google = {
    access_token   = data.google_client_config.this.access_token
    endpoint       = data.google_container_cluster.this.endpoint
    ca_certificate = data.google_container_cluster.this.master_auth[0].cluster_ca_certificate
  }
}
