output "ready" {
  description = "The release's name and namespace, once it is ready, or installed if `wait` is false. Refer to it from whatever needs the release."
  value = {
    name      = teardown_helm_ready.this.release
    namespace = teardown_helm_ready.this.namespace
  }
}
