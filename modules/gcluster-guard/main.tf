locals {
  # Not slice-controller: k8s_prerequisites_ready does not wait for it, so its guard would race its uninstall.
  kubectl_apply_releases = [
    "cert-manager/cert-manager",
    "gpu-operator/gpu-operator",
    "jobset-system/jobset",
    "kube-system/asapd-lite",
    "kube-system/nccl-gib",
    "kueue-system/kueue",
    "kueue-system/kueue-config",
    "nvidia-dra-driver-gpu/nvidia-dra-driver-gpu",
  ]
  releases = toset(concat(coalesce(var.helm_releases, local.kubectl_apply_releases), var.extra_helm_releases))
}

resource "teardown_helm_wait_guard" "this" {
  for_each = local.releases

  namespace        = split("/", each.key)[0]
  release          = split("/", each.key)[1]
  holds            = [var.k8s_prerequisites_ready, var.gke_cluster_exists, var.system_node_pool_id, var.node_pool_names]
  delete_owners    = var.delete_queued_jobs && each.key == "kueue-system/kueue"
  enabled          = var.enabled
  timeout          = var.timeout
  force_finalizers = var.force_finalizers
  repair           = var.repair

  lifecycle {
    precondition {
      condition     = var.helm_releases != null || var.cluster_endpoint != null
      error_message = "Set helm_releases: on a cluster that the blueprint did not create, a release may be someone else's."
    }
  }
}
