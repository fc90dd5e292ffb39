//! An ApplicationSet that rolls out in steps.

use crate::scene::*;

const STEPS: [&str; 3] = ["database", "api", "front"];

fn rolled_out() -> Result<Scene> {
    let scene = Scene::start(&STEPS.map(|it| (it, vec![balancer(it)])))?;
    let steps = STEPS
        .map(|it| json!({"matchExpressions": [{"key": "step", "operator": "In", "values": [it]}]}));
    let template = json!({"metadata": {"name": "{{step}}", "labels": {"step": "{{step}}"}}, "spec": application("{{step}}")["spec"]});
    let spec = json!({
        "generators": [{"list": {"elements": STEPS.map(|it| json!({"step": it}))}}],
        "strategy": {"type": "RollingSync", "deletionOrder": "Reverse", "rollingSync": {"steps": steps}},
        "template": template,
    });
    scene.put(&[object(
        "argoproj.io/v1alpha1",
        "ApplicationSet",
        "argocd/rollout",
        json!({"spec": spec}),
    )])?;
    scene.synced(3)?;
    scene.cloud.wait_for(3)?;
    Ok(scene)
}

fn assert_gone_and_never_rebuilt(scene: &Scene) -> Result<()> {
    assert_eq!(
        (scene.applications()?, scene.cloud.resources()?),
        (vec![], vec![])
    );
    assert_eq!(scene.cluster.names(SETS, "")?, NOTHING);
    for step in STEPS {
        assert_eq!(scene.times_made(&format!("shop/{step}"))?, 1, "{step}");
    }
    Ok(())
}

#[test]
fn clean_stops_it_and_follows_its_steps_in_reverse() -> Result<()> {
    let scene = rolled_out()?;
    // A claim that takes its time gives the set the chance to rebuild.
    scene.put(&[with(
        claim("slow"),
        "metadata finalizers",
        json!(["example.test/hold"]),
    )])?;
    let mut clean = scene
        .command("clean --data delete --also-delete * --yes")?
        .spawn()?;
    clean.until("the load balancers have gone", || {
        Ok(scene.cloud.resources()?.is_empty())
    })?;
    std::thread::sleep(seconds(12));
    scene.cluster.patch(
        CLAIMS,
        "shop/slow",
        &json!({"metadata": {"finalizers": null}}),
    )?;
    clean.succeeds()?;
    assert_eq!(
        scene.deleted(APPLICATIONS)?,
        ["argocd/front", "argocd/api", "argocd/database"]
    );
    assert_gone_and_never_rebuilt(&scene)
}

#[test]
fn the_recipe_lets_it_delete_in_reverse_since_3() -> Result<()> {
    let scene = rolled_out()?;
    scene.recipe()?.succeeds()?;
    assert_eq!(scene.deleted(APPLICATIONS)?, NOTHING);
    assert_gone_and_never_rebuilt(&scene)
}
