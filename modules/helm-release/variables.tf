variable "name" {
  description = "The name of the release."
  type        = string
}

variable "namespace" {
  description = "The namespace of the release."
  type        = string
}

variable "chart" {
  description = "The chart's name, path or URL."
  type        = string
}

variable "holds" {
  description = "Whatever must outlive the release, such as the ids of node pools, NAT routes and role bindings."
  type        = any
}

variable "repository" {
  description = "The URL of the chart's repository."
  type        = string
  default     = null
}

variable "repository_username" {
  description = "The user name for the repository or OCI registry."
  type        = string
  default     = null
}

# The Helm provider hides this and set_sensitive. `sensitive = true` would mark even a null, and so
# plan an update of every release that is installed.
variable "repository_password" {
  description = "The password for the repository or OCI registry. Plans do not show it."
  type        = string
  default     = null
}

variable "repository_ca_file" {
  description = "The path of the CA bundle that signed the repository's certificate."
  type        = string
  default     = null
}

variable "repository_cert_file" {
  description = "The path of a client certificate for the repository."
  type        = string
  default     = null
}

variable "repository_key_file" {
  description = "The path of that certificate's key."
  type        = string
  default     = null
}

variable "chart_version" {
  description = "The chart's version. Null takes the newest."
  type        = string
  default     = null
}

variable "values" {
  description = "The chart's values, as YAML documents."
  type        = list(string)
  default     = []
}

variable "set" {
  description = "Single values, as in helm_release. They win over `values`. Needs Helm provider 3."
  type        = list(object({ name = string, value = optional(string), type = optional(string) }))
  default     = null
}

variable "set_sensitive" {
  description = "Like `set`, for values that plans must not show. Needs Helm provider 3."
  type        = list(object({ name = string, value = string, type = optional(string) }))
  default     = null
}

variable "wait" {
  description = "Whether the apply waits for the release, in Helm and in the readiness check. The teardown waits either way."
  type        = bool
  default     = true
}

variable "create_namespace" {
  description = "Whether Helm creates the namespace. It stays after the uninstall."
  type        = bool
  default     = true
}

variable "helm_timeout" {
  description = "The seconds that Helm's own install and uninstall may take."
  type        = number
  default     = 300
}

variable "consumers" {
  description = "Resources that are made from the `ready` output. The drain runs before they are destroyed."
  type        = any
  default     = null
}

variable "drain" {
  description = "What the guard deletes before the uninstall: release, all or none. Null is the guard's own default, which does no worse than Helm alone."
  type        = string
  default     = null
}

variable "delete_owners" {
  description = "Whether the drain first deletes the top owner of each object, such as the Job behind a Workload."
  type        = bool
  default     = false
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

variable "drain_on_replace" {
  description = "Also drain when the release is replaced, as by -replace or a new name. An upgrade never drains."
  type        = bool
  default     = false
}
