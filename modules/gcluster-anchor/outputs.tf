# These shadow gke-cluster's outputs of the same names, since the first module in `use` wins.

output "gke_cluster_exists" {
  description = "True. Every release of kubectl-apply depends on it, and so on the anchor."
  value       = true
  depends_on  = [teardown_anchor.this]
}

output "system_node_pool_id" {
  description = "Null, so that kubectl-apply gives Kueue no tf_dependency_anchor value. The anchor holds the pool."
  value       = null
}
