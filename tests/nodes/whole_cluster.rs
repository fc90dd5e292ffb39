//! `teardown_cluster` in place of the guard, with an operator that the catalog does not know.

use crate::scene::{Scene, WIDGETS, anchor};
use crate::support::*;

fn hcl(scene: &Scene, values: Value, also_delete: &str) -> Result<String> {
    let release = scene.operator("teardown_anchor.nodes", values)?;
    Ok(anchor("")
        + &release
        + &format!(
            r#"resource "teardown_cluster" "this" {{
                 data       = "delete"
                 depends_on = [helm_release.widgets]
                 {also_delete}
               }}
            "#
        ))
}

#[test]
fn with_the_line_that_the_plan_prints_the_operator_cleans_up_everything() -> Result<()> {
    let scene = Scene::start(Cli::Tofu)?;
    scene.apply(&hcl(&scene, json!({}), "")?)?;
    let widget = "{apiVersion: nodes.teardown.test/v1, kind: Widget, metadata: {name: mine}}";
    scene.cluster.apply_in("default", widget)?;
    scene.cloud.wait_for(3)?;
    let line = format!("also_delete = [\"{WIDGETS}\"]");
    let plan = scene.stack.plan().arg("-destroy").fails()?;
    plan.error_mentions(&[&line]);
    scene.apply(&hcl(&scene, json!({}), &line)?)?;

    scene.stack.destroy().succeeds()?;

    scene.assert_nothing_left()
}

#[test]
fn a_pre_delete_hook_is_left_its_objects() -> Result<()> {
    let scene = Scene::start(Cli::Terraform)?;
    let values = json!({ "hook": { "enabled": true, "deletionConfirmed": true } });
    scene.apply(&hcl(&scene, values, r#"also_delete = ["*"]"#)?)?;
    scene.cloud.wait_for(2)?;

    scene.stack.destroy().succeeds()?;

    scene.assert_nothing_left()?;
    let by_provider = scene.cluster.writes()?;
    assert!(by_provider.is_empty(), "{by_provider:#?}");
    Ok(())
}
