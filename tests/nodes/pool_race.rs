//! A node pool and a release that Terraform destroys together.

use crate::scene::{Scene, anchor, guard};
use crate::support::*;

#[test]
fn without_the_provider_the_node_dies_under_the_operator() -> Result<()> {
    let scene = Scene::start(Cli::Tofu)?;
    scene.apply(&scene.operator("", json!({}))?)?;
    scene.cloud.wait_for(2)?;
    let operator = scene.ready_pod()?.key();

    scene.stack.destroy().succeeds()?;

    assert_eq!(scene.pool.lost_pods(), [operator.as_str()]);
    // Only the pod collector removes a pod whose Node is gone. After it nothing can clean up.
    eventually_within(seconds(180), "the operator's pod is collected", || {
        Ok(!scene.cluster.exists("pods", &operator)?)
    })?;
    let (terminating, _) = scene.widgets()?;
    assert_eq!(terminating, ["shop/first", "shop/second"]);
    assert_eq!(scene.cloud.resources()?, ["shop/first", "shop/second"]);
    Ok(())
}

on_both_clis!(with_the_provider_the_node_goes_last);

fn with_the_provider_the_node_goes_last(cli: Cli) -> Result<()> {
    let scene = Scene::start(cli)?;
    let release = scene.operator("teardown_anchor.nodes", json!({}))?;
    scene.apply(&(anchor("") + &release + &guard("")))?;
    scene.cloud.wait_for(2)?;

    scene.stack.destroy().succeeds()?;

    scene.assert_nothing_left()
}
