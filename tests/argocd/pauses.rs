//! When managers are paused, and how that is undone.

use crate::scene::*;

const STEP: &str = r#"step {
  action = "delete"
  kinds = ["configmaps"]
  namespaces = ["shop"]
  settle = "10s"
}"#;

#[test]
fn a_step_does_not_fight_a_manager() -> Result<()> {
    let scene = Scene::start(&[
        (
            "root",
            vec![
                application("shop"),
                annotated(application("spared"), "sync-options", "Delete=false"),
            ],
        ),
        ("shop", vec![settings("shop")]),
        (
            "spared",
            vec![object("v1", "Secret", "shop/spared", json!({}))],
        ),
    ])?;
    scene.put(&[application("shop")])?;
    scene.synced(1)?;
    let stack = stack(Cli::Tofu, &scene.cluster)?;
    let block = format!("resource \"teardown_cluster\" \"this\" {{\ndata = \"delete\"\n{STEP}\n}}");
    stack.write(&block)?.apply().succeeds()?;
    stack.destroy().succeeds()?.omits(&["came back"]);
    assert_eq!(scene.deleted("configmaps")?, ["shop/shop"]);
    assert_eq!(scene.applications()?, NOTHING);

    let (stack, _chart) = scene.guarded_release_with(&[application("root")], STEP)?;
    scene.synced(3)?;
    stack.destroy().succeeds()?.omits(&["came back"]);
    assert_eq!(scene.deleted("configmaps")?, ["shop/shop"; 2]);
    assert_eq!(scene.applications()?, ["spared"]);
    assert_eq!(
        scene.application("spared")?["spec"]["syncPolicy"],
        application("spared")["spec"]["syncPolicy"]
    );
    Ok(())
}

#[test]
fn after_a_failure_resume_lets_argo_cd_rebuild() -> Result<()> {
    let template = json!({"metadata": {"name": "{{app}}"}, "spec": application("{{app}}")["spec"]});
    let spec =
        json!({"generators": [{"list": {"elements": [{"app": "blog"}]}}], "template": template});
    let set = object(
        "argoproj.io/v1alpha1",
        "ApplicationSet",
        "argocd/teams",
        json!({"spec": spec}),
    );
    let scene = Scene::start(&[
        ("root", vec![set, application("shop")]),
        ("shop", vec![balancer("web")]),
        ("blog", vec![balancer("blog")]),
        (
            "waiting",
            vec![
                balancer("slow"),
                annotated(settings("later"), "sync-wave", "1"),
            ],
        ),
    ])?;
    scene.put(&[
        application("root"),
        with(
            claim("stuck"),
            "metadata finalizers",
            json!(["example.test/hold"]),
        ),
    ])?;
    scene.synced(3)?;
    scene.put(&[application("waiting")])?;
    scene.cloud.wait_for(3)?;
    let specs = || {
        let all = [
            scene.cluster.list(APPLICATIONS, "")?,
            scene.cluster.list(SETS, "")?,
        ]
        .concat();
        anyhow::Ok(Vec::from_iter(all.iter().map(|it| it["spec"].clone())))
    };
    let before = specs()?;

    let named = [
        "still paused",
        "argocd/blog",
        "argocd/root",
        "argocd/shop",
        "argocd/teams",
        "argocd/waiting",
        "resume",
    ];
    let clean = scene.command("clean --data delete --also-delete * --yes")?;
    clean
        .env("TEARDOWN_TIMEOUT", "5s")
        .fails()?
        .mentions(&named);
    assert_eq!(scene.cloud.resources()?, NOTHING);
    scene.command("why")?.fails()?.mentions(&named);
    Invocation::of(BINARY)
        .arg("report")
        .arg(&*scene.reports)
        .fails()?
        .mentions(&named);

    let writes = scene.cluster.writes()?.len();
    scene
        .command("resume --dry-run")?
        .succeeds()?
        .mentions(&["To restore: Application argocd/root"]);
    assert_eq!(scene.cluster.writes()?.len(), writes);
    scene.command("resume --yes")?.succeeds()?;
    scene.cloud.wait_for(3)?;
    assert_eq!(specs()?, before);
    scene.command("why")?.fails()?.omits(&["paused"]);
    Ok(())
}
