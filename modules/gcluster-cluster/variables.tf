# `use:` fills a variable from the output of the same name, so these names are Cluster Toolkit's.

variable "cluster_endpoint" {
  description = "The API server's address, without a scheme. From gke-cluster. Do not set it by hand."
  type        = string
  default     = null

  # pre-existing-gke-cluster has no such output.
  validation {
    condition     = var.cluster_endpoint != null
    error_message = "This module empties the whole cluster, so it must use the gke-cluster module that creates it. On a pre-existing cluster, use gcluster-guard."
  }
}

variable "cluster_ca_certificate" {
  description = "The cluster's CA certificate, in base64. From gke-cluster."
  type        = string
  default     = ""
}

variable "cluster_id" {
  description = "With it, a plan that replaces the cluster stops. From gke-cluster."
  type        = string
  default     = null
}

variable "gke_cluster_exists" {
  description = "Orders this module after the cluster. From the cluster module."
  type        = bool
  default     = false
}

variable "system_node_pool_id" {
  description = "The system node pool, which is kept alive. From gke-cluster."
  type        = string
  default     = null
}

variable "node_pool_names" {
  description = "More node pools to keep alive. From every gke-node-pool in `use`."
  type        = list(string)
  default     = []
}

variable "k8s_prerequisites_ready" {
  description = "Orders this module after the releases, so that it is destroyed before them. From kubectl-apply."
  type        = bool
  default     = false
}

# Settings.

variable "data" {
  description = "What happens to claims and the databases on them: delete or keep."
  type        = string
  nullable    = false
}

variable "also_delete" {
  description = "More kinds to delete, of those that are unknown or reach outside the cluster. A destroy plan names them."
  type        = list(string)
  default     = null
}

variable "except_namespaces" {
  description = "Names or globs of namespaces to leave alone. With any, cluster-scoped objects are left too."
  type        = list(string)
  default     = null
}

variable "access_token" {
  description = "A token for the API server. Null takes the Google provider's."
  type        = string
  default     = null
  sensitive   = true
}

variable "enabled" {
  description = "False disarms the teardown."
  type        = bool
  default     = true
}

variable "timeout" {
  description = "How long a wait may go without progress, such as 90s or 10m."
  type        = string
  default     = "5m"
}

variable "force_finalizers" {
  description = "Globs of the finalizers that may be cleared at the timeout, on top of the harmless ones."
  type        = list(string)
  default     = []
}

variable "repair" {
  description = "The repairs that are permitted, such as webhooks or dead_node_pods."
  type        = list(string)
  default     = []
}
