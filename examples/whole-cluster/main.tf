# Stands in for the cluster and its node pool.
module "pool" {
  source     = "../simulated-node-pool"
  folder     = var.pool_folder
  kubeconfig = var.kubeconfig
}

module "addons" {
  source  = "./modules/addons"
  timeout = var.helm_timeout

  # The one edge from the releases to the pools.
  depends_on = [module.pool]
}

module "app" {
  source   = "./modules/app"
  for_each = toset(["blog", "shop"])
  name     = each.key

  # Their objects need the add-ons' CRDs.
  depends_on = [module.addons]
}
