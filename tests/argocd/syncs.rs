//! Syncs that are under way when the teardown begins.

use crate::scene::*;

/// The first wave of `waiting` never turns healthy, and the API server refuses a manifest of `retrying`.
fn start() -> Result<Scene> {
    Scene::start(&[
        (
            "waiting",
            vec![
                balancer("slow"),
                annotated(settings("later"), "sync-wave", "1"),
            ],
        ),
        (
            "retrying",
            vec![
                balancer("web"),
                with(claim("refused"), "spec accessModes", json!(["Never"])),
            ],
        ),
        ("root", children()),
    ])
}

fn children() -> Vec<Value> {
    let retry = json!({"limit": -1, "backoff": {"duration": "1s", "factor": 1}});
    vec![
        application("waiting"),
        with(application("retrying"), "spec syncPolicy retry", retry),
    ]
}

fn wait_until_stuck(scene: &Scene) -> Result<()> {
    scene.cloud.wait_for(2)?;
    eventually("one sync waits, and one retries", || {
        Ok(scene
            .application("waiting")?
            .text("/status/operationState/phase")
            == "Running"
            && scene.application("retrying")?["status"]["operationState"]["retryCount"].as_u64()
                > Some(0))
    })
}

fn assert_gone(scene: &Scene) -> Result<()> {
    assert_eq!(
        (scene.applications()?, scene.cloud.resources()?),
        (vec![], vec![])
    );
    assert!(
        !scene
            .cluster
            .writes()?
            .iter()
            .any(Request::patches_finalizers)
    );
    Ok(())
}

#[test]
fn clean_ends_them_before_it_deletes() -> Result<()> {
    let scene = start()?;
    scene.put(&children())?;
    wait_until_stuck(&scene)?;
    scene.clean()?.succeeds()?.omits(&["came back"]);
    assert_eq!(scene.times_made("shop/web")?, 1);
    assert_gone(&scene)
}

#[test]
fn the_recipe_and_a_guard_end_them() -> Result<()> {
    let scene = start()?;
    scene.put(&children())?;
    wait_until_stuck(&scene)?;
    scene.recipe()?.succeeds()?;
    assert_gone(&scene)?;

    // Here a cascade deletes them, and not the step.
    let (stack, _chart) = scene.guarded_release(&[application("root")])?;
    wait_until_stuck(&scene)?;
    stack.destroy().succeeds()?;
    assert_gone(&scene)
}

#[test]
fn why_names_the_sync_and_advises_no_force() -> Result<()> {
    let scene = start()?;
    scene.put(&children())?;
    wait_until_stuck(&scene)?;
    scene.cluster.delete(APPLICATIONS, "argocd/waiting")?;
    scene
        .command("why")?
        .fails()?
        .mentions(&["waits for a sync", "terminate-op"])
        .omits(&["FORCE"]);
    Ok(())
}
