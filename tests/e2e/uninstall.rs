//! The anchor, after Helm has uninstalled a release and purged its record.

use crate::advice::obey;
use crate::scene::*;
use crate::support::*;

on_both_clis!(
    nodes_outlast_terminating_pods,
    and_without_a_refresh,
    and_with_a_saved_plan,
    a_retry_still_sees_what_helm_left
);
on_alternate_clis!(a_release_that_left_the_state_is_named_with_its_uninstall);

const ANCHOR: &str = r#"resource "teardown_anchor" "nodes" {
  holds = [module.pool.id]
  step { helm_releases = ["$NS/app"] }
}
"#;
const AFTER_ANCHOR: &str = "depends_on = [teardown_anchor.nodes]";

/// The release's pod has no Helm annotation, and by the time the anchor runs, no owner either.
fn pods_end_before_the_pool(
    cli: Cli,
    driver: &str,
    destroy: impl Fn(&Stack) -> Result<Invocation>,
) -> Result<()> {
    let scene = Scene::new(cli)?;
    let Scene {
        home: Home { cluster, namespace },
        stack,
        ..
    } = &scene;
    let pool = NodePool::serving(cluster, &[namespace])
        .termination(seconds(4))
        .managed_by_terraform()
        .start()?;
    let deployment = include_str!("../../examples/demo/chart/templates/operator.yaml");
    let chart = Chart::new()?.file("templates/app.yaml", deployment)?;
    scene.write(
        &(pool.hcl() + ANCHOR + &Stack::helm_release("app", "$NS/app", &chart, AFTER_ANCHOR)),
    )?;
    stack.apply().env("HELM_DRIVER", driver).succeeds()?;
    eventually("the pod runs", || {
        Ok(cluster
            .list("pods", namespace)?
            .iter()
            .any(|pod| pod.has_condition("Ready")))
    })?;
    assert_eq!(
        cluster.list(&format!("{driver}s"), namespace)?.len(),
        1,
        "Helm's record"
    );

    destroy(stack)?.env("HELM_DRIVER", driver).succeeds()?;
    assert_eq!(pool.lost_pods(), NOTHING);
    assert_eq!(cluster.names("pods", namespace)?, NOTHING);
    assert_eq!(stack.resources()?, NOTHING);
    assert_eq!(scene.writes()?, NOTHING);
    Ok(())
}

fn nodes_outlast_terminating_pods(cli: Cli) -> Result<()> {
    pods_end_before_the_pool(cli, "configmap", |stack| Ok(stack.destroy()))
}

fn and_without_a_refresh(cli: Cli) -> Result<()> {
    pods_end_before_the_pool(cli, "secret", |stack| {
        Ok(stack.destroy().arg("-refresh=false"))
    })
}

fn and_with_a_saved_plan(cli: Cli) -> Result<()> {
    pods_end_before_the_pool(cli, "secret", |stack| {
        stack.plan().args(["-destroy", "-out=saved"]).succeeds()?;
        Ok(stack.command(["apply", "saved"]))
    })
}

/// On its own, Helm's second try finds no release and reports success.
fn a_retry_still_sees_what_helm_left(cli: Cli) -> Result<()> {
    let scene = Scene::new(cli)?;
    let Scene {
        home: Home { cluster, namespace },
        stack,
        ..
    } = &scene;
    let pool = NodePool::serving(cluster, &[namespace])
        .managed_by_terraform()
        .start()?;
    let chart = Chart::new()?.file(
        "templates/stuck.yaml",
        config_map(namespace, "stuck-one", &[HOLD]),
    )?;
    let release = Stack::helm_release(
        "app",
        "$NS/app",
        &chart,
        &format!("{AFTER_ANCHOR}\nwait = true\ntimeout = 5"),
    );
    scene.apply(&(pool.hcl() + ANCHOR + &release))?;

    stack.destroy().fails()?;
    assert_eq!(
        cluster.names("secrets", namespace)?,
        NOTHING,
        "Helm's record"
    );

    let retry = || stack.destroy().env("TEARDOWN_TIMEOUT", "1s");
    retry().fails()?.error_mentions(&["stuck-one", HOLD]);
    assert_eq!(
        stack.resources()?,
        ["module.pool.terraform_data.nodes", "teardown_anchor.nodes"]
    );
    assert_eq!(scene.writes()?, NOTHING);

    retry()
        .env("TEARDOWN_FORCE_FINALIZERS", HOLD)
        .succeeds()?
        .warning_mentions(&["stuck-one", HOLD]);
    assert_eq!(scene.left()?, NOTHING);
    assert_eq!(stack.resources()?, NOTHING);
    Ok(())
}

/// The Helm provider drops a release like this when a pending replacement hides its cluster.
fn a_release_that_left_the_state_is_named_with_its_uninstall(cli: Cli) -> Result<()> {
    let scene = Scene::new(cli)?;
    let own = config_map(&scene.namespace, "own", &[]);
    let chart = Chart::new()?.file("templates/own.yaml", own)?;
    let waits = anchor("nodes", &[r#"step { helm_releases = ["$NS/app"] }"#]);
    scene.apply(&(waits + &Stack::helm_release("app", "$NS/app", &chart, AFTER_ANCHOR)))?;
    (scene.stack.command(["state", "rm", "helm_release.app"])).succeeds()?;

    let destroy = || scene.destroy().env("TEARDOWN_TIMEOUT", "1s");
    let failure = destroy().fails()?;
    failure.error_mentions(&[&format!("{} is still installed", scene.key("app"))]);
    assert_eq!(scene.writes()?, NOTHING);

    obey(&scene.cluster, &failure, "helm uninstall")?;
    destroy().succeeds()?;
    assert_eq!(scene.stack.resources()?, NOTHING);
    Ok(())
}
