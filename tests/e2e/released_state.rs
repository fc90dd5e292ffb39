//! State that release 0.1.0 wrote, in the hands of today's binary.
//!
//! Each folder of `fixtures/released-state` but `a3d3135` was recorded with the binary of commit 5928dac, OpenTofu
//! and a real API server, in the namespace `recorded-ns`. `main.tf` was applied, and each test below
//! says what happened next. `state.json` is the `terraform.tfstate` that came of it, unedited.
//! `left.json` is the object that was still there, less its status and the server's bookkeeping.
//! Never record them again with a later binary: add folders for a later release.

mod digest_keys;
mod fixture;
mod unreadable;

use crate::support::*;
use fixture::Fixture;

on_both_clis!(an_inventory_is_used);
on_alternate_clis!(
    the_descendants_of_owned_by_are_used,
    the_descendants_of_a_recipe_are_used,
    what_a_recipe_referred_to_is_used,
    a_failed_step_is_resumed,
    a_failed_recipe_is_resumed,
    a_failed_drain_is_resumed,
    a_misspelled_keep_deletes_nothing_until_it_is_corrected
);

/// Only the memory, of which `field` is the part at stake, ties the object `held` to the resource.
fn waits_only_with_its_memory(fixture: &Fixture, field: &str) -> Result<()> {
    let (kind, key) = fixture.restore_with_what_was_left()?;
    let (stack, recorded) = (&fixture.stack, fixture.stack.state()?);
    stack.plan().arg("-detailed-exitcode").succeeds()?;
    // The first attempt stores the memory in today's form, and the second reads that.
    for _ in 0..2 {
        stack.destroy().fails()?.error_mentions(&[&key]);
    }

    fixture.store(recorded)?;
    fixture.edit_private(|it| it["data"]["memory"][field] = json!({}))?;
    stack.destroy().succeeds()?;
    assert!(fixture.cluster.exists(&kind, &key)?);
    Ok(())
}

/// The release was uninstalled, and a dependent of its ConfigMap hung.
fn an_inventory_is_used(cli: Cli) -> Result<()> {
    let fixture = Fixture::new(cli, Cluster::shared()?, "inventory")?;
    waits_only_with_its_memory(&fixture, "inventories")
}

/// The owner was deleted with orphaning, and a destroy failed.
fn the_descendants_of_owned_by_are_used(cli: Cli) -> Result<()> {
    let fixture = Fixture::new(cli, Cluster::shared()?, "owned-by")?;
    waits_only_with_its_memory(&fixture, "families")
}

/// The labelled ApplicationSet was deleted with orphaning, and a destroy failed on its Application.
fn the_descendants_of_a_recipe_are_used(cli: Cli) -> Result<()> {
    let kinds = ["Application", "ApplicationSet"];
    let crds = kinds.map(|it| Crd::new("argoproj.io", it).version("v1alpha1").definition());
    let cluster = Cluster::builder().crds(crds).start()?;
    waits_only_with_its_memory(&Fixture::new(cli, cluster, "children-of")?, "families")
}

/// A destroy deleted the labelled claim, and failed on its volume.
fn what_a_recipe_referred_to_is_used(cli: Cli) -> Result<()> {
    let fixture = Fixture::new(cli, Cluster::shared()?, "refers-to")?;
    waits_only_with_its_memory(&fixture, "referents")
}

/// A destroy deleted a ConfigMap, and failed on its dependent.
fn a_failed_step_is_resumed(cli: Cli) -> Result<()> {
    waits_only_with_its_memory(&Fixture::new(cli, Cluster::shared()?, "step")?, "trails")
}

/// A destroy deleted a LoadBalancer Service, and failed on its dependent.
fn a_failed_recipe_is_resumed(cli: Cli) -> Result<()> {
    let fixture = Fixture::new(cli, Cluster::shared()?, "recipe-step")?;
    waits_only_with_its_memory(&fixture, "trails")
}

/// A destroy drained the release's LoadBalancer Service, and failed on its dependent.
fn a_failed_drain_is_resumed(cli: Cli) -> Result<()> {
    let fixture = Fixture::new(cli, Cluster::shared()?, "drain")?;
    let service = "{apiVersion: v1, kind: Service, metadata: {name: parent},
                    spec: {type: LoadBalancer, ports: [{port: 80}]}}";
    let chart = Chart::new()?.file("templates/service.yaml", service)?;
    let (cluster, namespace) = (&fixture.cluster, &fixture.namespace);
    let install = ["install", "web", &chart.to_string(), "-n", namespace];
    cluster.tool("helm")?.args(install).succeeds()?;
    cluster.delete("services", &format!("{namespace}/parent"))?;
    waits_only_with_its_memory(&fixture, "trails")
}

/// Nothing happened after the apply, which accepted `keep = "name=db"`.
fn a_misspelled_keep_deletes_nothing_until_it_is_corrected(cli: Cli) -> Result<()> {
    let fixture = Fixture::new(cli, Cluster::shared()?, "misspelled-keep")?;
    let (stack, cluster, namespace) = (&fixture.stack, &fixture.cluster, &fixture.namespace);
    for name in ["cache", "db"] {
        let metadata = json!({"namespace": namespace, "name": name, "labels": {"app": "shop"}});
        cluster.create(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}))?;
    }
    fixture.restore()?;
    let spelling = "metadata.name=db";
    stack.destroy().fails()?.error_mentions(&[spelling]);

    // A destroy goes by the state, whatever the configuration says by now.
    stack.write(&fixture.file("main.tf")?.replace("name=db", spelling))?;
    let refusal = stack.destroy().fails()?;
    refusal.error_mentions(&["edit that is not applied", "apply"]);

    let id = || Ok::<_, anyhow::Error>(stack.attributes("teardown_anchor.a")?["id"].clone());
    let before = id()?;
    stack.apply().succeeds()?;
    assert_eq!(id()?, before);
    assert_eq!(cluster.writes()?.len(), 0);

    stack.destroy().succeeds()?;
    let exists = |name| cluster.exists("configmaps", &format!("{namespace}/{name}"));
    assert_eq!((exists("db")?, exists("cache")?), (true, false));
    Ok(())
}
