#!/usr/bin/env bash
# Runs the main cases on old and new tools. docs/guides/limits.md lists what this runs.
set -euo pipefail

cases=(
  cluster::lifecycle_retries::an_earlier_decision_never_counts
  force::an_unserved_finalizer_fails_by_name_until_permitted
  guard::each_mode_drains_its_share
  lifecycle::edits_and_replacements_tear_nothing_down
)
# The simulated node pool is a terraform_data, which came with Terraform 1.4.
pool_cases=(
  modules::helm_release_drains_uninstalls_and_waits_before_the_pool_goes
  uninstall::nodes_outlast_terminating_pods
)
module_case=modules::helm_release_upgrades_in_place_and_passes_on_values_and_credentials::tofu

log=$(mktemp)
trap 'rm -f "$log"' EXIT
failed=0

# row VERSIONS TEST...
row() {
  local versions=$1
  shift
  echo "== ${versions:-the pinned versions}"
  env -u TEARDOWN_TEST_TOOLS TEARDOWN_TEST_VERSIONS="$versions" \
    cargo test --locked --test e2e -- --exact --test-threads=4 "$@" | tee "$log" || true
  # The count also catches a case that was renamed.
  grep -q "^test result: ok. $# passed" "$log" || failed=1
}

on_tofu=("${cases[@]/%/::tofu}" "${pool_cases[@]/%/::tofu}" "$module_case")
# The helm-release module needs a newer Helm provider than this.
row "terraform=1.3.9 opentofu=1.9.1 kubernetes-server=1.20.1 terraform-provider-helm=2.3.0" \
  "${cases[@]/%/::tofu}" "${cases[@]/%/::terraform}" uninstall::nodes_outlast_terminating_pods::tofu
row "terraform=1.3.9 opentofu=1.9.1 kubernetes-server=1.21.2 terraform-provider-helm=2.17.0" \
  "${on_tofu[@]}" "${cases[@]/%/::terraform}"
# With Helm provider 2 the module relies on how the CLIs merge an override file.
row "terraform-provider-helm=2.17.0" "${pool_cases[0]}::terraform" "$module_case"
row "" "${on_tofu[@]}" "${cases[@]/%/::terraform}" "${pool_cases[@]/%/::terraform}"
exit "$failed"
