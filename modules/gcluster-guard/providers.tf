# gcluster passes no providers to a module, so this one connects by itself, as kubectl-apply does.
provider "teardown" {
  host                   = "https://${coalesce(var.cluster_endpoint, local.google.endpoint)}"
  cluster_ca_certificate = base64decode(coalesce(var.cluster_ca_certificate, local.google.ca_certificate))
  token                  = coalesce(var.access_token, local.google.access_token)
}
