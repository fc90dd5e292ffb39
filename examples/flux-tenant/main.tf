variable "tenant" {
  description = "The value of the tenant's toolkit.fluxcd.io/tenant label."
  type        = string
}

variable "timeout" {
  description = "How long the uninstalls may make no progress before Flux's finalizer is cleared."
  type        = string
  default     = "10m"
}

variable "dead_controller_timeout" {
  description = "The same, once the Helm controller has had no ready pod for this long."
  type        = string
  default     = "1m"
}

# On a real stack, `holds` names what the tenant's releases need to uninstall: Flux, nodes, IAM roles.
resource "teardown_anchor" "tenant" {
  step {
    name       = "releases"
    action     = "delete"
    kinds      = ["helmreleases.helm.toolkit.fluxcd.io"]
    namespaces = ["*"]
    labels     = "toolkit.fluxcd.io/tenant=${var.tenant}"

    controller              = "flux-system/helm-controller"
    timeout                 = var.timeout
    dead_controller_timeout = var.dead_controller_timeout
    force_finalizers        = ["finalizers.fluxcd.io"]
  }

  # Flux acts as these accounts. Without them it would skip the uninstalls.
  step {
    name       = "accounts"
    action     = "delete"
    kinds      = ["serviceaccounts"]
    namespaces = ["*"]
    labels     = "toolkit.fluxcd.io/tenant=${var.tenant}"
  }
}
