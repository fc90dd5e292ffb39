resource "teardown_cluster" "this" {
  data              = var.data
  also_delete       = var.also_delete
  except_namespaces = var.except_namespaces
  holds             = [var.cluster_id, var.k8s_prerequisites_ready, var.gke_cluster_exists, var.system_node_pool_id, var.node_pool_names]
  enabled           = var.enabled
  timeout           = var.timeout
  force_finalizers  = var.force_finalizers
  repair            = var.repair
}
