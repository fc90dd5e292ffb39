# `use:` fills a variable from the output of the same name, so these names are Cluster Toolkit's.

variable "cluster_id" {
  description = "The cluster, as projects/PROJECT/locations/LOCATION/clusters/NAME. From the cluster module."
  type        = string
  nullable    = false
}

variable "cluster_endpoint" {
  description = "The API server's address, without a scheme. From gke-cluster, else looked up."
  type        = string
  default     = null
}

variable "cluster_ca_certificate" {
  description = "The cluster's CA certificate, in base64. From gke-cluster, else looked up."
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

# Settings.

variable "access_token" {
  description = "A token for the API server. Null takes the Google provider's."
  type        = string
  default     = null
  sensitive   = true
}

variable "helm_releases" {
  description = "The releases, as namespace/name. Null means those that kubectl-apply installs under a fixed name."
  type        = list(string)
  default     = null
}

variable "extra_helm_releases" {
  description = "More releases, as namespace/name, such as default/manifest-NAME for an entry of apply_manifests."
  type        = list(string)
  default     = []
}

variable "enabled" {
  description = "False disarms the teardown. Apply it before you remove the module from a cluster that stays."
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
