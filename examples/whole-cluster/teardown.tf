# Destroyed first, while every controller still runs.
resource "teardown_cluster" "this" {
  data        = "delete"
  also_delete = ["*"]
  holds       = [module.pool.id] # the cluster's id: a plan that replaces it stops
  depends_on  = [module.addons, module.app]
}
