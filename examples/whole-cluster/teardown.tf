# Destroyed first, while every controller still runs.
resource "teardown_cluster" "this" {
  data        = "delete"
  also_delete = ["*"]
  depends_on  = [module.addons, module.app]
}
