//! `fixtures/released-state/a3d3135`, recorded like the others with the binary of that commit.
//! `reports` has what its destroys wrote, and `receipt.json` what that binary made of those.

use super::fixture::Fixture;
use super::waits_only_with_its_memory;
use crate::support::*;

on_alternate_clis!(
    a_failed_step_is_resumed,
    a_failed_recipe_is_resumed,
    the_descendants_of_owned_by_are_used,
    what_a_recipe_referred_to_is_used,
    a_teardown_cluster_plans_no_change_and_cleans,
);

fn uses(cli: Cli, name: &'static str, field: &str) -> Result<()> {
    waits_only_with_its_memory(&Fixture::in_its_own_namespace(cli, name)?, field)
}

fn a_failed_step_is_resumed(cli: Cli) -> Result<()> {
    uses(cli, "a3d3135/step", "unfinished")
}

fn a_failed_recipe_is_resumed(cli: Cli) -> Result<()> {
    uses(cli, "a3d3135/recipe-step", "unfinished")
}

fn the_descendants_of_owned_by_are_used(cli: Cli) -> Result<()> {
    uses(cli, "a3d3135/owned-by", "descendants")
}

fn what_a_recipe_referred_to_is_used(cli: Cli) -> Result<()> {
    uses(cli, "a3d3135/refers-to", "selected")
}

/// Nothing happened after the apply.
fn a_teardown_cluster_plans_no_change_and_cleans(cli: Cli) -> Result<()> {
    let fixture = Fixture::in_its_own_namespace(cli, "a3d3135/cluster")?;
    let service = "{apiVersion: v1, kind: Service, metadata: {name: web},
                    spec: {type: LoadBalancer, ports: [{port: 80}]}}";
    fixture.cluster.apply_in(&fixture.namespace, service)?;
    fixture.restore()?;
    fixture.stack.plan().arg("-detailed-exitcode").succeeds()?;
    fixture.stack.destroy().succeeds()?;
    assert_eq!(
        fixture.cluster.names("services", &fixture.namespace)?,
        NOTHING
    );
    Ok(())
}

#[test]
fn its_reports_give_the_same_receipt() -> Result<()> {
    let folder = repository().join("tests/e2e/fixtures/released-state/a3d3135");
    let report = Invocation::of(BINARY).args(["report", "reports", "-o", "json"]);
    let receipt: Value = report.current_dir(&folder).fails()?.stdout.parse()?;
    let recorded: Value = std::fs::read_to_string(folder.join("receipt.json"))?.parse()?;
    assert_eq!(receipt, recorded);
    Ok(())
}
