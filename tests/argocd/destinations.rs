//! This cluster under other names, and Applications that are in another cluster.

use crate::scene::*;

/// The Secret by which Argo CD knows `cluster` under this name and address.
fn registration(name: &str, server: &str, cluster: &Cluster) -> Value {
    let config = json!({"bearerToken": cluster.admin().token, "tlsClientConfig": {"caData": cluster.authority().bundle()}});
    let mut data = json!({"name": name, "server": server});
    if !server.contains("kubernetes.default") {
        data["config"] = json!(config.to_string());
    }
    let rest = json!({"metadata": {"labels": {"argocd.argoproj.io/secret-type": "cluster"}}, "stringData": data});
    object("v1", "Secret", &format!("argocd/{name}"), rest)
}

fn to(cluster: &str, name: &str) -> Value {
    with(
        application(name),
        "spec destination",
        json!({"name": cluster, "namespace": "shop"}),
    )
}

fn contents(name: &str) -> (&str, Vec<Value>) {
    (name, vec![balancer(name), settings(name)])
}

#[test]
fn another_name_for_this_cluster_is_this_cluster() -> Result<()> {
    let scene = Scene::start(&[contents("named"), contents("addressed")])?;
    let cluster = &scene.cluster;
    scene.put(&[
        registration("dev", "https://kubernetes.default.svc", cluster),
        registration("public", &cluster.url(), cluster),
    ])?;
    scene.put(&[to("dev", "named"), to("public", "addressed")])?;
    scene.synced(2)?;
    scene.cloud.wait_for(2)?;

    let part = scene
        .command("clean --data delete -n shop --yes")?
        .fails()?;
    part.mentions(&[
        "argocd/named would restore",
        "argocd/addressed would restore",
    ])
    .omits(&[&cluster.admin().token]);
    assert!(cluster.writes()?.is_empty());

    cluster.patch(
        "configmaps",
        "shop/addressed",
        &json!({"metadata": {"labels": {"teardown/protect": "true"}}}),
    )?;
    scene
        .clean()?
        .succeeds()?
        .omits(&["applies to the cluster"]);
    assert_eq!(
        (scene.applications()?, scene.cloud.resources()?),
        (vec![], vec![])
    );
    assert_eq!(cluster.names("configmaps", "shop")?, ["addressed"]);

    let (stack, _chart) = scene.guarded_release(&[to("dev", "named")])?;
    scene.cloud.wait_for(1)?;
    stack.destroy().succeeds()?.omits(&["other clusters"]);
    assert_eq!(scene.cloud.resources()?, NOTHING);
    Ok(())
}

#[test]
fn an_address_that_nothing_ties_to_this_cluster_is_paused_and_never_cascades() -> Result<()> {
    let scene = Scene::start(&[contents("shop")])?;
    scene
        .argo
        .reach("127.0.0.1:6443".parse()?, &scene.cluster)?;
    scene.put(&[
        registration("private", "https://localhost:6443", &scene.cluster),
        to("private", "shop"),
    ])?;
    scene.synced(1)?;
    scene.cloud.wait_for(1)?;
    scene
        .clean()?
        .succeeds()?
        .mentions(&["pause applications", "nothing proves"]);
    assert_eq!(
        (scene.applications()?, scene.cloud.resources()?),
        (vec![], vec![])
    );
    assert_eq!(scene.cluster.names("configmaps", "shop")?, ["shop"]);
    Ok(())
}

#[test]
fn the_recipe_lets_go_of_argo_cd_under_any_name() -> Result<()> {
    let scene = Scene::start(&[("itself", vec![controller()]), contents("shop")])?;
    scene.put(&[registration(
        "dev",
        "https://kubernetes.default.svc",
        &scene.cluster,
    )])?;
    scene.put(&[
        annotated(to("dev", "itself"), "sync-wave", "9"),
        to("dev", "shop"),
    ])?;
    scene.synced(2)?;
    scene
        .recipe()?
        .succeeds()?
        .mentions(&["argocd/itself", "its own controller"]);
    assert_eq!(
        (scene.applications()?, scene.cloud.resources()?),
        (vec![], vec![])
    );
    Ok(())
}

fn controller() -> Value {
    let labels = json!({"app": "argocd-application-controller"});
    let template = json!({"metadata": {"labels": labels}, "spec": {"containers": [{"name": "main", "image": "argocd"}]}});
    let spec = json!({"spec": {"selector": {"matchLabels": labels}, "template": template}});
    object(
        "apps/v1",
        "StatefulSet",
        "argocd/argocd-application-controller",
        spec,
    )
}

#[test]
fn what_a_hub_applies_is_never_called_clean() -> Result<()> {
    clean_a_spoke(Cluster::start()?)
}

#[test]
fn nor_is_it_in_a_spoke_that_has_argo_cds_kinds() -> Result<()> {
    clean_a_spoke(Cluster::builder().crds(ArgoCd::definitions()?).start()?)
}

fn clean_a_spoke(spoke: Cluster) -> Result<()> {
    let (hub, cloud) = (Scene::start(&[contents("shop")])?, Cloud::new()?);
    let _balancers = serve_load_balancers(&spoke, &cloud);
    spoke.apply_json(&object("v1", "Namespace", "shop", json!({})))?;
    hub.argo.reach(spoke.address(), &spoke)?;
    hub.put(&[
        registration("spoke", &spoke.url(), &spoke),
        to("spoke", "shop"),
    ])?;
    hub.synced(1)?;
    cloud.wait_for(1)?;

    let clean = || {
        anyhow::Ok(
            command(&spoke, "clean --data delete --yes")?.env("TEARDOWN_REPORT_DIR", &*hub.reports),
        )
    };
    command(&spoke, "clean --data delete --dry-run")?
        .succeeds()?
        .mentions(&["in another cluster applied them", "shop/shop"]);
    clean()?.fails()?.mentions(&[
        "Service shop/shop keeps coming back",
        "Application shop",
        "not in this cluster",
    ]);

    // The hub's own clean-up detaches the Application, and leaves the spoke as it is.
    command(&hub.cluster, "clean --data delete --yes")?.succeeds()?;
    assert_eq!(
        (hub.applications()?, cloud.resources()?),
        (vec![], vec!["shop/shop".into()])
    );
    clean()?.succeeds()?;
    assert_eq!(cloud.resources()?, NOTHING);
    let receipt = Invocation::of(BINARY)
        .arg("report")
        .arg(&*hub.reports)
        .succeeds()?;
    receipt.mentions(&["Not clean", "in another cluster"]);
    Ok(())
}

#[test]
fn what_a_step_has_just_orphaned_is_not_blamed_on_a_hub() -> Result<()> {
    let scene = Scene::start(&[contents("shop")])?;
    scene.put(&[with(application("shop"), "metadata finalizers", json!([]))])?;
    scene.synced(1)?;
    scene.cloud.wait_for(1)?;
    let block = r#"resource "teardown_cluster" "this" {
      data = "delete"
      step { recipe = "argocd" }
    }"#;
    let stack = stack(Cli::Tofu, &scene.cluster)?;
    stack.write(block)?.apply().succeeds()?;
    let destroy = stack.destroy().env("TEARDOWN_REPORT_DIR", &*scene.reports);
    destroy.succeeds()?;
    assert_eq!(scene.cloud.resources()?, NOTHING);
    let receipt = Invocation::of(BINARY).arg("report").arg(&*scene.reports);
    receipt.succeeds()?.omits(&["another cluster"]);
    Ok(())
}
