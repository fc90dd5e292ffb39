//! What `--abandon` leaves as it is, on a cluster that others share.

use super::guards::APP;
use super::wait_until_dead;
use crate::repairs::fixtures::{backend, configuration, webhook};
use crate::site::Site;
use crate::support::*;

const ANOTHERS: &str = "service.kubernetes.io/load-balancer-cleanup";

#[test]
fn other_namespaces_kept_data_and_other_controllers_still_hold() -> Result<()> {
    let site = Site::on(Cluster::start()?, "ours")?;
    let (cluster, ours) = (&site.cluster, &site.namespace);
    let theirs = &cluster.namespace("theirs")?;
    let pool = NodePool::serving(cluster, &[ours]).start()?;
    let operator = Operator::start(cluster, &site.key("operator"))?;
    let charts = [
        ("operator", operator.chart(CrdPlacement::Templated, &[])?),
        ("app", Chart::new()?.file("templates/app.yaml", APP)?),
    ];
    let _driver = sim::aws::start_ebs(cluster, &site.key("operator"), &Cloud::new()?);
    for (name, chart) in &charts {
        let helm = cluster
            .tool("helm")?
            .args(["install", name, "-n", ours, "--wait"]);
        helm.arg(chart.path()).succeeds()?;
    }
    for namespace in [ours, theirs] {
        cluster.create(&operator.widgets.object(&format!("{namespace}/bucket"), &[]))?;
    }
    operator.cloud.wait_for(2)?;
    backend(cluster, theirs, "hook", false)?;
    let dead = webhook(cluster, "dead.example.test", theirs, "secrets", &["DELETE"]);
    cluster.apply_json(&configuration("dead", &[dead]))?;
    pool.fail()?;
    wait_until_dead(cluster, ours)?;

    let widgets = format!("--also-delete={}", operator.widgets.name());
    let clean = [
        "clean",
        "--yes",
        "--abandon",
        "--data=keep",
        &widgets,
        "-n",
        ours,
    ];
    let output = site.command(&clean)?.succeeds()?;

    output.mentions(&["these must stay", &format!("{theirs}/bucket")]);
    assert_eq!(cluster.names(&operator.widgets.name(), ours)?, NOTHING);
    let writes = cluster.writes()?;
    let is_in_bounds = |it: &&Request| {
        it.key.starts_with(ours) && !["pods", "persistentvolumeclaims"].contains(&&*it.kind)
    };
    let strays: Vec<_> = writes.iter().filter(|it| !is_in_bounds(it)).collect();
    assert!(strays.is_empty(), "{strays:#?}");

    // A step's own controller is dead, and Kubernetes is not.
    site.widget("shared", json!({"finalizers": [HOLD, ANOTHERS]}))?;
    let steps =
        format!("steps: [{{action: delete, kinds: [WIDGETS], controller: {ours}/operator}}]");
    let mut run = site.run(&steps)?.arg("--abandon").spawn()?;
    eventually("only the other's finalizer is left", || {
        let widget = cluster.get(&site.crd.name(), &site.key("shared"))?;
        Ok(widget.context("it was forced")?.finalizers() == [ANOTHERS])
    })?;
    assert!(run.is_running()?);
    Ok(())
}
