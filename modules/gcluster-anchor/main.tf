locals {
  kubectl_apply_releases = [
    "cert-manager/cert-manager",
    "default/slice-controller",
    "gpu-operator/gpu-operator",
    "jobset-system/jobset",
    "kube-system/asapd-lite",
    "kube-system/nccl-gib",
    "kueue-system/kueue",
    "kueue-system/kueue-config",
    "nvidia-dra-driver-gpu/nvidia-dra-driver-gpu",
  ]
  releases = distinct(concat(coalesce(var.helm_releases, local.kubectl_apply_releases), var.extra_helm_releases))
}

resource "teardown_anchor" "this" {
  holds            = [var.gke_cluster_exists, var.system_node_pool_id, var.node_pool_names]
  enabled          = var.enabled
  timeout          = var.timeout
  force_finalizers = var.force_finalizers
  repair           = var.repair

  step {
    helm_releases = local.releases
  }

  lifecycle {
    precondition {
      condition     = var.helm_releases != null || var.cluster_endpoint != null
      error_message = "Set helm_releases: on a cluster that the blueprint did not create, a release may be someone else's."
    }
  }
}
