# Keeps the module working with Helm provider 2, where `set` and `set_sensitive` are blocks.
# Once a resource has an override, Terraform and OpenTofu skip those of its arguments that the
# provider does not know. The postcondition in main.tf fails the plan if that drops a value.
resource "helm_release" "this" {}
