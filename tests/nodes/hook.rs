//! A pre-delete hook that reads a custom resource, and deletes the data only if that allows it.

use crate::scene::{Scene, WIDGETS, anchor, guard};
use crate::support::*;

fn installed(deletion_confirmed: bool, with_provider: bool) -> Result<Scene> {
    let scene = Scene::start(Cli::Terraform)?;
    let values = json!({ "hook": { "enabled": true, "deletionConfirmed": deletion_confirmed } });
    scene.apply(&if with_provider {
        anchor("") + &scene.operator("teardown_anchor.nodes", values)? + &guard("")
    } else {
        scene.operator("module.pool", values)?
    })?;
    scene.cloud.wait_for(2)?;
    Ok(scene)
}

fn the_flag_keeps_the_data(with_provider: bool) -> Result<()> {
    let scene = installed(false, with_provider)?;

    scene
        .stack
        .destroy()
        .fails()?
        .error_mentions(&["uninstall", "BackoffLimitExceeded"]);

    assert_eq!(scene.cloud.resources()?, ["shop/first", "shop/second"]);
    let (_, live) = scene.widgets()?;
    assert_eq!(live, ["shop/first", "shop/second"]);
    let logs = ["logs", "--namespace=shop", "job/uninstall"];
    let hook = scene.cluster.tool("kubectl")?.args(logs).succeeds()?;
    hook.mentions(&["deletion is not confirmed"]);
    Ok(())
}

#[test]
fn the_flag_keeps_the_data_from_helm_alone() -> Result<()> {
    the_flag_keeps_the_data(false)
}

#[test]
fn the_flag_keeps_the_data_from_the_guard_too() -> Result<()> {
    the_flag_keeps_the_data(true)
}

#[test]
fn once_confirmed_the_hook_finds_its_setting_and_does_the_deleting() -> Result<()> {
    let scene = installed(true, true)?;

    scene.stack.destroy().succeeds()?;

    scene.assert_nothing_left()?;
    let by_hook = scene
        .cluster
        .requests_by("system:serviceaccount:shop:uninstall")?;
    assert!(by_hook.iter().any(|it| it.kind == WIDGETS && it.is_write()));
    let by_provider = scene.cluster.writes()?;
    assert!(by_provider.is_empty(), "{by_provider:#?}");
    Ok(())
}
