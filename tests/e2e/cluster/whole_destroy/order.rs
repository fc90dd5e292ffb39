//! Orders that no owner reference shows.

use std::time::Instant;

use super::manifests::*;
use super::scenario::{App, Scenario};
use super::world::World;
use crate::support::*;

#[test]
fn a_budget_goes_before_the_node_whose_drain_it_would_block() -> Result<()> {
    let app = App {
        budget: true,
        ..App::default()
    };
    let world = World::with_the_block(
        Cli::Tofu,
        &Scenario {
            app,
            ..Scenario::default()
        },
    )?;
    world
        .stack
        .destroy()
        .env("TEARDOWN_TIMEOUT", "20s")
        .succeeds()?;
    assert_eq!(world.cloud.resources()?, NOTHING);
    Ok(())
}

/// A Channel whose controller lets go of it, a second after its delete, if the broker runs or if it does not.
fn clean_a_channel(needs_the_broker: bool) -> Result<()> {
    let home = Home::on(Cluster::shared()?, "broker")?;
    let (cluster, namespace) = (&home.cluster, home.namespace.clone());
    let (channels, _pool) = (
        cluster.crd("Channel")?,
        NodePool::serving(cluster, &[&namespace]).start()?,
    );
    let rule = json!({"apiGroups": ["*"], "resources": ["channels"], "verbs": ["update"]});
    let [role, binding] = role_of("operator", rule);
    let account =
        json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "operator"}});
    for it in [
        role,
        binding,
        account,
        workload(
            "Deployment",
            &home.key("operator"),
            "operator",
            json!({"serviceAccountName": "operator"}),
        ),
        claim(&home.key("log")),
        workload(
            "StatefulSet",
            &home.key("broker"),
            "broker",
            mounting("log"),
        ),
        channels.object(&home.key("orders"), &[HOLD]),
    ] {
        cluster.apply_in(&namespace, &it.to_string())?;
    }
    eventually("both run", || {
        let operator = cluster
            .get("deployments.apps", &home.key("operator"))?
            .unwrap_or_default();
        Ok(
            operator["status"]["readyReplicas"] == 1
                && cluster.list("pods", &namespace)?.len() == 2,
        )
    })?;
    let (kind, broker, mut deleted_at) = (channels.name(), home.key("broker"), None);
    let _controller = Controller::start(cluster, move |view| {
        for it in view
            .watched(&kind, &namespace)?
            .iter()
            .filter(|it| it.is_terminating())
        {
            let is_due = deleted_at.get_or_insert_with(Instant::now).elapsed() > seconds(1);
            if is_due && view.is_running(&broker)? == needs_the_broker {
                view.remove_finalizer(it, HOLD)?;
            }
        }
        Ok(())
    });
    clean(&home)?
        .args(["--also-delete", &channels.name()])
        .env("TEARDOWN_TIMEOUT", "8s")
        .succeeds()?;
    assert_eq!(
        cluster.names("persistentvolumeclaims", &home.namespace)?,
        NOTHING
    );
    Ok(())
}

#[test]
fn an_object_that_runs_nothing_goes_before_the_servers_beside_it() -> Result<()> {
    clean_a_channel(true)
}

#[test]
fn that_guess_gives_way_if_the_object_waits_for_the_server() -> Result<()> {
    clean_a_channel(false)
}
