//! A user's instance of a CRD in `crds/`, which Helm never uninstalls.

use crate::scene::{Scene, anchor, guard};
use crate::support::*;

fn destroyed_with(guard: &str) -> Result<Scene> {
    let scene = Scene::start(Cli::Tofu)?;
    let release = scene.operator("teardown_anchor.nodes", json!({}))?;
    scene.apply(&(anchor("") + &release + guard))?;
    let widget = "{apiVersion: nodes.teardown.test/v1, kind: Widget, metadata: {name: mine}}";
    scene.cluster.apply_in("default", widget)?;
    scene.cloud.wait_for(3)?;
    scene.stack.destroy().succeeds()?;
    Ok(scene)
}

#[test]
fn by_default_it_stays_as_helm_would_leave_it() -> Result<()> {
    let scene = destroyed_with(&guard(""))?;

    let (terminating, live) = scene.widgets()?;
    assert_eq!(terminating, [""; 0]);
    assert_eq!(live, ["default/mine"]);
    assert_eq!(scene.cloud.resources()?, ["default/mine"]);
    Ok(())
}

#[test]
fn drain_all_has_the_operator_clean_it_up() -> Result<()> {
    destroyed_with(&guard(r#"drain = "all""#))?.assert_nothing_left()
}
