//! `teardown_cluster`, as the real provider plans it. Nothing is applied.

use super::{check, edits, findings, plan_json};
use crate::support::*;

on_both_clis!(its_missing_edges_are_cured_and_its_reach_is_questioned);

const TEAM: &str = r#"
terraform {
  required_providers { teardown = { source = "terraform.local/local/teardown" } }
}
resource "terraform_data" "name" {}
resource "teardown_cluster" "everything" { data = "keep" }
resource "teardown_cluster" "unknown_yet" {
  data       = "delete"
  namespaces = terraform_data.name.id == "" ? ["a"] : ["a", "b"]
}
"#;

fn its_missing_edges_are_cured_and_its_reach_is_questioned(cli: Cli) -> Result<()> {
    let chart = Chart::new()?;
    let mut hcl = r#"
resource "terraform_data" "cluster" {}
resource "teardown_cluster" "this" {
  data       = "delete"
  depends_on = [helm_release.kueue]
}
"#
    .to_owned();
    for name in ["kueue", "keda", "app"] {
        let after = "depends_on = [terraform_data.cluster]";
        hcl += &Stack::helm_release(name, &format!("ns/{name}"), &chart, after);
    }
    let stack = stack(cli, &Cluster::shared()?)?;
    let owning = |plan: &str| check(plan).args(["--cluster", "terraform_data.cluster"]);

    let plan = plan_json(stack.write(&hcl)?)?;
    let late = [
        "maybe misplaced teardown_cluster.this helm_release.app",
        "misplaced teardown_cluster.this helm_release.keda",
    ];
    assert_eq!(findings(owning(&plan))?, late);
    let unowned = "maybe too_wide teardown_cluster.this";
    assert_eq!(findings(check(&plan))?, [late[0], unowned, late[1]]);

    edits::apply(stack.folder(), &owning(&plan).fails()?.stdout)?;
    stack.file("team/main.tf", TEAM)?;
    let call =
        "module \"team\" {\n source = \"./team\"\n depends_on = [terraform_data.cluster]\n}\n";
    stack.file("team.tf", call)?;
    stack.init().succeeds()?;
    assert_eq!(
        findings(owning(&plan_json(&stack)?))?,
        ["too_wide module.team.teardown_cluster.everything"]
    );
    Ok(())
}
