//! Races that cross module boundaries, and the lines that cure them.

use super::stand_in::StandIns;
use super::{check, findings};
use crate::support::*;

on_both_clis!(
    lines_across_modules_are_valid_and_cure,
    a_shared_source_gets_its_lines_once
);

/// Every way that a release and its pool can lie to each other in the module tree.
const TANGLE: &[(&str, &str)] = &[
    (
        "",
        r#"
resource "terraform_data" "other" {}
resource "helm_release" "top" {
  depends_on = [terraform_data.other]
}
resource "kubernetes_manifest" "follows" { input = helm_release.top.id }
resource "helm_release" "by_output" {
  input = module.gke["a"].pool
}
resource "helm_release" "by_wrong_output" {
  input = module.gke["a"].cluster
}
module "gke" {
  source   = "./gke"
  for_each = toset(["a"])
  dns      = helm_release.top.id
}
module "counted" {
  source = "./counted"
  count  = 2
}
module "legacy" {
  source = "./legacy"
}
module "by_variable" {
  source = "./by_variable"
  pool   = module.gke["a"].pool
}
module "by_depends_on" {
  source     = "./counted"
  depends_on = [module.gke]
}
module "mutual" {
  source = "./mutual"
}
resource "google_container_node_pool" "extra" {
  input = [module.gke["a"].cluster, module.mutual.account]
}
"#,
    ),
    (
        "gke",
        r#"
variable "dns" {}
resource "google_container_cluster" "this" {}
resource "terraform_data" "record" { input = var.dns }
module "pools" {
  source  = "./pools"
  cluster = google_container_cluster.this.id
}
output "cluster" { value = google_container_cluster.this.id }
output "pool" { value = module.pools.id }
"#,
    ),
    (
        "gke/pools",
        r#"
variable "cluster" {}
resource "google_container_node_pool" "system" { input = var.cluster }
output "id" { value = google_container_node_pool.system.id }
"#,
    ),
    (
        "counted",
        "resource \"helm_release\" \"app\" {\n  for_each = toset([\"x\", \"y\"])\n}\n",
    ),
    (
        "legacy",
        "provider \"helm\" { debug = true }\nmodule \"inner\" {\n  source = \"./inner\"\n}\n",
    ),
    ("legacy/inner", "resource \"helm_release\" \"app\" {\n}\n"),
    (
        "by_variable",
        "variable \"pool\" {}\nresource \"helm_release\" \"app\" {\n  input = var.pool\n}\n",
    ),
    (
        "mutual",
        r#"
resource "terraform_data" "account" {}
resource "helm_release" "app" {
}
output "account" { value = terraform_data.account.id }
"#,
    ),
];

fn lines_across_modules_are_valid_and_cure(cli: Cli) -> Result<()> {
    let extra = "google_container_node_pool.extra";
    let both = &format!("{extra} module.gke.module.pools.google_container_node_pool.system");
    let expected = [
        format!("race helm_release.by_output {extra}"),
        format!("race helm_release.by_wrong_output {both}"),
        format!("race helm_release.top {both}"),
        format!("race kubernetes_manifest.follows {both}"),
        format!("race module.by_depends_on.helm_release.app {extra}"),
        format!("race module.by_variable.helm_release.app {extra}"),
        format!("race module.counted.helm_release.app {both}"),
        format!("race module.legacy.module.inner.helm_release.app {both}"),
        format!("race module.mutual.helm_release.app {both}"),
    ];
    let from_plan = StandIns::new(cli, TANGLE)?;
    let plan = from_plan.plan()?;
    let from_state = StandIns::new(cli, TANGLE)?;
    let state = from_state.apply()?;

    // The edges that we work out from references are those that the CLI records.
    let drawn = check(&plan).args(["-o", "mermaid"]).fails()?.stdout;
    assert_eq!(drawn, check(&state).args(["-o", "mermaid"]).fails()?.stdout);
    assert_eq!(drawn.matches("-. race .-").count(), 15, "{drawn}");

    check(&plan)
        .fails()?
        .mentions(&[r#"Replace the depends_on of resource "helm_release" "top""#]);
    for (stack, json) in [(from_plan, plan), (from_state, state)] {
        assert_eq!(findings(check(&json))?, expected);
        stack.edit(&check(&json).fails()?.stdout)?;
        check(&stack.apply()?).arg("--strict").succeeds()?;
    }
    Ok(())
}

fn a_shared_source_gets_its_lines_once(cli: Cli) -> Result<()> {
    let root = r#"
resource "google_container_node_pool" "p" {}
module "addon" {
  source = "./addon"
}
module "twin" {
  source = "./other/../addon"
}
"#;
    let addon = "provider \"helm\" { debug = true }\nresource \"helm_release\" \"app\" {\n}\n";
    let stack = StandIns::new(cli, &[("", root), ("addon", addon)])?;
    let printed = check(&stack.plan()?).fails()?;
    stack.edit(&printed.mentions(&["2 findings"]).stdout)?;
    check(&stack.plan()?).arg("--strict").succeeds().map(drop)
}
