locals {
  set_count = length(coalesce(var.set, [])) + length(coalesce(var.set_sensitive, []))
}

# Destroyed last: keeps `holds` alive until all of the release is gone.
resource "teardown_anchor" "this" {
  holds            = var.holds
  enabled          = var.enabled
  timeout          = var.timeout
  force_finalizers = var.force_finalizers
  repair           = var.repair

  step {
    helm_releases = ["${var.namespace}/${var.name}"]
  }
}

resource "helm_release" "this" {
  name             = var.name
  namespace        = var.namespace
  create_namespace = var.create_namespace
  repository       = var.repository
  chart            = var.chart
  version          = var.chart_version
  values           = var.values
  wait             = var.wait
  timeout          = var.helm_timeout

  repository_username  = var.repository_username
  repository_password  = var.repository_password
  repository_ca_file   = var.repository_ca_file
  repository_cert_file = var.repository_cert_file
  repository_key_file  = var.repository_key_file

  # Helm provider 2 has no such arguments: see helm2_override.tf.
  set           = var.set
  set_sensitive = var.set_sensitive

  # Always true, its default, but unknown to a plan. An upgrade ignores it and a replacement does not,
  # so it tells the guard which this is.
  render_subchart_notes = var.drain_on_replace ? timestamp() != "" : true
  lifecycle {
    ignore_changes = [render_subchart_notes]

    postcondition {
      condition     = length(coalesce(self.set, [])) + length(coalesce(self.set_sensitive, [])) == local.set_count
      error_message = "set and set_sensitive need Helm provider 3. With Helm provider 2, use values."
    }
  }

  depends_on = [teardown_anchor.this]
}

resource "teardown_helm_ready" "this" {
  release   = helm_release.this.name
  namespace = helm_release.this.namespace
  timeout   = var.timeout
  # Null rather than true, so that a state from before this argument plans no change.
  enabled = var.wait ? null : false

  # An upgrade changes these, and so waits again. The revision stands for `set` and `set_sensitive`,
  # because a short secret can be guessed from its hash.
  holds = concat(
    [helm_release.this.version, sha256(jsonencode(var.values))],
    local.set_count == 0 ? [] : helm_release.this.metadata[*].revision,
  )
}

# Destroyed first: drains the release's objects while its controller still runs.
resource "teardown_helm_wait_guard" "this" {
  release          = teardown_helm_ready.this.release
  namespace        = teardown_helm_ready.this.namespace
  holds            = var.consumers
  enabled          = var.enabled
  drain            = var.drain
  delete_owners    = var.delete_owners
  timeout          = var.timeout
  force_finalizers = var.force_finalizers
  repair           = var.repair

  # Whatever removes this guard uninstalls the release too.
  teardown_on_removal = true
  teardown_on_replace = var.drain_on_replace
  lifecycle {
    replace_triggered_by = [helm_release.this.render_subchart_notes]
  }
}
