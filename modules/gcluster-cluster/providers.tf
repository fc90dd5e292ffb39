# gcluster passes no providers to a module, so this one connects by itself, as kubectl-apply does.
# It never looks a cluster up, so it can reach only the one that gke-cluster hands it.
provider "teardown" {
  host                   = "https://${var.cluster_endpoint}"
  cluster_ca_certificate = base64decode(var.cluster_ca_certificate)
  token                  = coalesce(var.access_token, local.google.access_token)
}
