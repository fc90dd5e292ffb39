data "google_client_config" "this" {}

locals {
  google = {
    access_token = data.google_client_config.this.access_token
  }
}
