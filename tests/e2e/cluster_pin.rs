//! Only the cluster it was made for, and only the one that the configuration names.

use std::fs;

use crate::scene::*;
use crate::support::*;

on_both_clis!(
    ambient_credentials_are_never_used,
    planning_needs_no_cluster
);

/// One test for both CLIs, since the second cluster is the costly part.
#[test]
fn another_cluster_behind_the_same_kubeconfig_gets_no_write() -> Result<()> {
    let other = Cluster::builder().without_controller_manager().start()?;
    for cli in [Cli::Tofu, Cli::Terraform] {
        switch_clusters(cli, &other.with_new_provider()?).with_context(|| cli.name())?;
    }
    Ok(())
}

fn switch_clusters(cli: Cli, other: &Cluster) -> Result<()> {
    let scene = Scene::new(cli)?;
    let stack = &scene.stack;
    let identity = |cluster: &Cluster| {
        anyhow::Ok(
            cluster
                .get("namespaces", "kube-system")?
                .context("no kube-system")?
                .uid()
                .to_owned(),
        )
    };
    let (ours, theirs) = (identity(&scene.cluster)?, identity(other)?);
    let pinned = || anyhow::Ok(stack.attributes("teardown_anchor.it")?["cluster_uid"].clone());
    other.create(&json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": scene.namespace } }))?;
    other.create(&config_map(&scene.namespace, "victim-one", &[]))?;
    let steps = step("delete", "victim", &[]);
    scene.apply(&anchor("it", &[&steps]))?;
    assert_eq!(pinned()?, ours);

    fs::write(
        stack.kubeconfig(),
        other.kubeconfig_json(other.provider()).to_string(),
    )?;
    scene
        .apply(&anchor("it", &[r#"on_failure = "continue""#, &steps]))?
        .warning_mentions(&[&ours, &theirs]);
    assert_eq!(pinned()?, ours);
    stack
        .destroy()
        .env("TEARDOWN_ON_UNREACHABLE", "skip")
        .fails()?
        .error_mentions(&[&ours, &theirs]);
    assert_eq!(stack.resources()?, ["teardown_anchor.it"]);

    stack
        .apply()
        .arg("-replace=teardown_anchor.it")
        .succeeds()?;
    assert_eq!(pinned()?, theirs);
    assert!(other.writes()?.is_empty());
    stack.destroy().succeeds()?;
    assert!(!other.exists("configmaps", &scene.key("victim-one"))?);
    assert_eq!(scene.writes()?, NOTHING);
    Ok(())
}

fn ambient_credentials_are_never_used(cli: Cli) -> Result<()> {
    let scene = Scene::new(cli)?;
    let home = Scratch::new("home")?;
    let kubeconfig = home.write(".kube/config", fs::read(scene.stack.kubeconfig())?)?;
    let stack = scene.write(
        &(block(r#"provider "teardown""#, &[]) + &anchor("it", &[&step("delete", "victim", &[])])),
    )?;
    let apply = || {
        stack
            .apply()
            .env("HOME", &*home)
            .env("KUBECONFIG", &kubeconfig)
    };

    apply().fails()?.error_mentions(&["config_path"]);
    assert!(scene.cluster.requests()?.is_empty());

    apply()
        .env("KUBE_CONFIG_PATH", "~/.kube/config")
        .succeeds()?;
    assert!(!scene.cluster.requests()?.is_empty());
    Ok(())
}

fn planning_needs_no_cluster(cli: Cli) -> Result<()> {
    let scene = Scene::new(cli)?;
    scene.put("victim-one", &[])?;
    let cluster = block(
        r#"resource "terraform_data" "cluster""#,
        &[&format!("input = {:?}", scene.stack.kubeconfig())],
    );
    let provider = block(
        r#"provider "teardown""#,
        &["config_path = terraform_data.cluster.output"],
    );
    let unknown = "release = terraform_data.cluster.id\nnamespace = \"$NS\"";
    let stack = scene.write(
        &[
            cluster,
            provider,
            anchor("it", &[&step("delete", "victim", &[])]),
            guard("it", &[unknown]),
        ]
        .concat(),
    )?;

    // An unknown setting is not an unset one, so the variable must not stand in for it.
    stack
        .command(["validate"])
        .env("KUBE_CONFIG_PATH", stack.kubeconfig())
        .succeeds()?;
    stack
        .plan()
        .env("KUBE_CONFIG_PATH", stack.kubeconfig())
        .succeeds()?;
    assert!(scene.cluster.requests()?.is_empty());
    stack.apply().succeeds()?;
    stack.destroy().succeeds()?;
    assert_eq!(scene.left()?, NOTHING);

    // With no step, an anchor is only an edge in the graph.
    let edge = Stack::new(cli, BINARY)?;
    edge.write(&anchor("edge", &["holds = [1]"]))?
        .apply()
        .succeeds()?;
    edge.destroy().succeeds()?;
    Ok(())
}
