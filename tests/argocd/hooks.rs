//! Delete hooks, and sync options that hold a delete back.

use crate::scene::*;

#[test]
fn a_pre_delete_hook_gets_its_claim_since_3() -> Result<()> {
    let pod = json!({
        "restartPolicy": "Never",
        "containers": [{"name": "main", "image": "none"}],
        "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}],
    });
    let job = object(
        "batch/v1",
        "Job",
        "shop/backup",
        json!({"spec": {"template": {"spec": pod}}}),
    );
    let scene = Scene::start(&[(
        "shop",
        vec![
            claim("data"),
            balancer("web"),
            annotated(job, "hook", "PreDelete"),
        ],
    )])?;
    scene.put(&[application("shop")])?;
    scene.synced(1)?;
    eventually("it has the hook's finalizers", || {
        Ok(scene.application("shop")?.finalizers().len() > 1)
    })?;

    scene
        .command("clean --data delete --dry-run")?
        .succeeds()?
        .mentions(&["takes along", "shop/data"]);
    scene.clean()?.succeeds()?;
    assert_eq!(scene.cloud.resources()?, ["ran/backup"]);
    assert_eq!(scene.cluster.names(CLAIMS, "")?, NOTHING);
    assert_eq!(scene.applications()?, NOTHING);
    Ok(())
}

#[test]
fn what_needs_a_confirmation_goes_only_if_its_kind_is_named() -> Result<()> {
    let guarded = |it| annotated(it, "sync-options", "Delete=confirm");
    let scene = Scene::start(&[(
        "shop",
        vec![
            guarded(claim("data")),
            guarded(settings("shop")),
            balancer("web"),
        ],
    )])?;
    scene.put(&[application("shop")])?;
    scene.synced(1)?;

    let stack = stack(Cli::Terraform, &scene.cluster)?;
    stack.write("resource \"teardown_cluster\" \"this\" {\n data = \"delete\"\n also_delete = [\"*\"]\n}")?.apply().succeeds()?;
    stack
        .destroy()
        .fails()?
        .error_mentions(&["shop/data", "TEARDOWN_ALSO_DELETE", CLAIMS]);
    assert!(scene.cluster.writes()?.is_empty());

    scene
        .clean()?
        .succeeds()?
        .mentions(&["shop/data", "confirmation"]);
    assert_eq!(scene.cluster.names(CLAIMS, "")?, ["data"]);
    assert_eq!(
        (scene.applications()?, scene.cloud.resources()?),
        (vec![], vec![])
    );

    stack
        .destroy()
        .env("TEARDOWN_ALSO_DELETE", CLAIMS)
        .succeeds()?;
    assert_eq!(scene.cluster.names(CLAIMS, "")?, NOTHING);
    Ok(())
}

#[test]
fn a_load_balancer_that_the_cascade_spares_is_reported() -> Result<()> {
    let spared = |name| annotated(balancer(name), "sync-options", "Delete=false");
    let scene = Scene::start(&[
        ("shop", vec![spared("web"), balancer("admin")]),
        ("blog", vec![balancer("blog")]),
        ("wiki", vec![spared("wiki")]),
    ])?;
    scene.put(&[
        application("shop"),
        with(application("blog"), "metadata finalizers", json!([])),
    ])?;
    scene.synced(2)?;
    scene.cloud.wait_for(3)?;

    let run = scene
        .command("run --recipe argocd --yes --fail-on-leak")?
        .run()?;
    assert_eq!(run.code, Some(3), "{run}");
    run.mentions(&["shop/web", "web.elb.example.test", "shop/blog"])
        .omits(&["shop/admin"]);
    assert_eq!(scene.cloud.resources()?, ["shop/blog", "shop/web"]);

    let (stack, _chart) = scene.guarded_release(&[application("wiki")])?;
    scene.synced(1)?;
    scene.cloud.wait_for(3)?;
    stack
        .destroy()
        .succeeds()?
        .warning_mentions(&["shop/wiki", "was deleted, and left them"]);
    Ok(())
}
