//! What `--abandon` leaves as it is, on a cluster that others share.

use super::guards::APP;
use super::{clean, wait_until_dead};
use crate::repairs::fixtures::{backend, configuration, node, pod, webhook};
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

#[test]
fn a_hook_stays_if_its_uninstall_would_take_kept_data() -> Result<()> {
    let (cluster, volumes) = (Cluster::start()?, Crd::new("longhorn.io", "Volume"));
    let namespace = cluster.namespace("storage")?;
    let pod = json!({"restartPolicy": "Never", "containers": [{"name": "main", "image": "longhornio/longhorn-manager"}]});
    let hook = json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "uninstall", "annotations": {"helm.sh/hook": "pre-delete"}}, "spec": {"template": {"spec": pod}}});
    let chart = Chart::new()?
        .file("templates/crd.yaml", volumes.definition().to_string())?
        .file("templates/hook.yaml", hook.to_string())?;
    let helm = || anyhow::Ok(cluster.tool("helm")?.args(["-n", &namespace]));
    helm()?
        .args(["install", "longhorn"])
        .arg(chart.path())
        .succeeds()?;
    eventually("the volume is made", || {
        cluster
            .create(&volumes.object(&format!("{namespace}/ledger"), &["longhorn.io"]))
            .map(|_| true)
    })?;
    node(&cluster, "lost", "Unknown")?;

    clean(&cluster, "--abandon --data=keep")?
        .succeeds()?
        .mentions(&["take data that is kept"]);
    helm()?
        .args(["get", "hooks", "longhorn"])
        .succeeds()?
        .mentions(&["pre-delete"]);
    Ok(())
}

#[test]
fn only_terraforms_namespaces_are_freed_of_dead_nodes() -> Result<()> {
    let cluster = Cluster::start()?;
    node(&cluster, "lost", "Unknown")?;
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop", "labels": {"a": "b"}}});
    cluster
        .request(
            "POST",
            "/api/v1/namespaces?fieldManager=HashiCorp",
            Some(&namespace),
        )?
        .ok()?;
    let other = cluster.namespace("other")?;
    for namespace in ["shop", &other] {
        let (bare, labels) = (pod(namespace, "bare", "lost", 30), json!({"app": "pinned"}));
        let spec = json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": bare["spec"]}});
        cluster.create(&json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"namespace": namespace, "name": "pinned"}, "spec": spec}))?;
        cluster.create(&bare)?;
    }
    eventually("the pods are there", || {
        Ok(cluster.list("pods", "")?.len() == 4)
    })?;

    clean(&cluster, "--abandon --data=delete")?.succeeds()?;
    assert_eq!(cluster.names("pods", "shop")?, NOTHING);
    assert!(
        cluster
            .writes()?
            .iter()
            .all(|it| it.key.starts_with("shop/"))
    );
    Ok(())
}
