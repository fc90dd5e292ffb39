//! Nothing is waited for twice, or in vain.

use std::time::Duration;

use testbed::sim::service_controller;

use super::{clean, wait_until_dead};
use crate::support::*;

#[test]
fn a_node_that_restarts_is_not_taken_for_dead() -> Result<()> {
    let cluster = Cluster::start()?;
    let namespace = cluster.namespace("operator")?;
    let pool = NodePool::serving(&cluster, &[&namespace]).start()?;
    let operator = Operator::start(&cluster, &format!("{namespace}/operator"))?;
    let chart = operator.chart(CrdPlacement::Templated, &[])?;
    cluster
        .tool("helm")?
        .args(["install", "operator", "-n", &namespace, "--wait"])
        .arg(chart.path())
        .succeeds()?;
    cluster.create(&operator.widgets.object(&format!("{namespace}/bucket"), &[]))?;
    operator.cloud.wait_for(1)?;
    pool.fail()?;
    wait_until_dead(&cluster, &namespace)?;

    let run = || clean(&cluster, "--data=delete --also-delete=*");
    run()?.env("TEARDOWN_TIMEOUT", "2s").fails()?.mentions(&[
        &pool.nodes()[0],
        "has not begun",
        "TEARDOWN_ABANDON=true",
    ]);
    assert!(cluster.writes()?.is_empty());

    let mut running = run()?.env("TEARDOWN_PROGRESS", "stderr").spawn()?;
    eventually("it watches the controller", || {
        Ok(running.output()?.text().contains("a ready pod of"))
    })?;
    pool.revive()?;
    running.succeeds()?;
    assert_eq!(operator.cloud.resources()?, NOTHING);
    Ok(())
}

/// Each timeout is five minutes, which is longer than a command may take here.
#[test]
fn abandoning_waits_for_no_vendor_on_a_cluster_that_has_none() -> Result<()> {
    let claims = Crd::new("karpenter.sh", "NodeClaim").cluster_scoped();
    let cluster = Cluster::builder().crds([claims.definition()]).start()?;
    let claim = claims.object("a", &["karpenter.sh/termination"]);
    cluster.create(&claim)?;
    clean(&cluster, "--abandon --data=delete")?
        .succeeds()?
        .mentions(&["1 forced"]);

    cluster.create(&claim)?;
    cluster.apply("{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: 'eks:node-manager'}}")?;
    clean(&cluster, "--abandon --data=delete --deadline=15s")?.fails()?;
    assert!(cluster.exists(&claims.name(), "a")?);
    Ok(())
}

#[test]
fn going_on_ends_on_an_endless_stream() -> Result<()> {
    let cluster = Cluster::start()?;
    let (busy, shop) = (cluster.namespace("ci")?, cluster.namespace("shop")?);
    let _balancers = service_controller::start(&cluster, Duration::ZERO);
    let spec =
        json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    let claim = json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"namespace": busy, "generateName": "workspace-"}, "spec": spec});
    cluster.create(&claim)?;
    let _builds = Controller::start(&cluster, move |view| view.create(&claim).map(drop));
    for (name, value) in [
        ("TEARDOWN_ON_FAILURE", "continue"),
        ("TEARDOWN_ABANDON", "true"),
    ] {
        service_controller::create(&cluster, &format!("{shop}/web"))?;
        clean(&cluster, "--data=delete")?
            .env("TEARDOWN_TIMEOUT", "2s")
            .env(name, value)
            .succeeds()?;
        assert_eq!(cluster.names("services", &shop)?, NOTHING);
    }
    Ok(())
}

#[test]
fn load_balancers_that_go_one_by_one_cost_few_sweeps() -> Result<()> {
    let cluster = Cluster::start()?;
    service_controller::populate(&cluster, 32)?;
    let _balancers = service_controller::start(&cluster, Duration::from_millis(200));
    clean(&cluster, "--data=delete")?.succeeds()?;
    assert_eq!(cluster.names("persistentvolumeclaims", "")?, NOTHING);
    let requests = cluster.requests()?;
    let sweeps = requests
        .iter()
        .filter(|it| it.verb == "list" && it.kind == "limitranges")
        .count();
    assert!((2..=13).contains(&sweeps), "{sweeps} sweeps");
    Ok(())
}
