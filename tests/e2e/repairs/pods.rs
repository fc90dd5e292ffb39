//! Pods on dead nodes.

use super::fixtures::*;
use super::run::Run;
use crate::support::*;

#[test]
fn only_overdue_pods_on_dead_nodes_are_removed_and_only_on_request() -> Result<()> {
    let cluster = Cluster::shared()?;
    let namespace = cluster.namespace("pods")?;
    let [live, failed, gone] = ["live", "failed", "gone"].map(unique);
    node(&cluster, &live, "True")?;
    node(&cluster, &failed, "Unknown")?;
    for (name, node, grace) in [
        ("on-live", &live, 1),
        ("on-failed", &failed, 1),
        ("on-gone", &gone, 1),
        ("within-grace", &failed, 3600),
    ] {
        cluster.create(&pod(&namespace, name, node, grace))?;
    }
    let step = format!("action: delete, kinds: [pods], namespaces: [{namespace}]");

    let unasked = Run::start(&cluster, "timeout: 2s, force_finalizers: ['*']", &step)?.fails()?;
    assert_eq!(unasked.wrote_only_to(&["pods"]).writes.len(), 4);
    unasked.output.mentions(&[
        &format!("seen: its node {failed} is not Ready"),
        "its grace period ends in",
        r#"repair = ["dead_node_pods"]"#,
        &format!("{live} is Ready"),
        "kubelet",
    ]);
    // The repair is suggested for just the pods that it would remove.
    let suggested = unasked.blockages().iter();
    let suggested = suggested.filter(|it| !it.items("/remedy/repair").is_empty());
    let suggested = suggested.flat_map(|it| it.items("/objects"));
    let mut names: Vec<_> = suggested.map(|it| it.text("/object/name")).collect();
    names.sort();
    assert_eq!(names, ["on-failed", "on-gone", "within-grace"]);

    let opted_in = "timeout: 1s, repair: [dead_node_pods]";
    let overdue = format!("{step}, names: ['on-*']");
    let partly = Run::start(&cluster, opted_in, &overdue)?.fails()?;
    let mut repaired = partly.repaired();
    repaired.sort();
    assert_eq!(
        repaired,
        ["dead_node_pods on-failed", "dead_node_pods on-gone"]
    );
    assert_eq!(partly.writes.len(), 2);
    for write in &partly.writes {
        assert_eq!(write.body["gracePeriodSeconds"], 0);
        assert_ne!(write.body.text("/preconditions/uid"), "");
    }
    partly.output.mentions(&["may still be running", "on-live"]);
    assert_eq!(
        cluster.names("pods", &namespace)?,
        ["on-live", "within-grace"]
    );

    cluster.delete("nodes", &live)?;
    cluster.delete("nodes", &failed)?;
    Run::start(&cluster, opted_in, &format!("{step}, names: [on-live]"))?.succeeds()?;
    assert_eq!(cluster.names("pods", &namespace)?, ["within-grace"]);
    Ok(())
}

#[test]
fn the_repair_waits_for_a_grace_period_that_is_longer_than_the_timeout() -> Result<()> {
    let cluster = Cluster::shared()?;
    let namespace = cluster.namespace("pods")?;
    cluster.create(&pod(&namespace, "slow", &unique("gone"), 6))?;
    cluster.delete("pods", &format!("{namespace}/slow"))?;
    let pod = cluster.get("pods", &format!("{namespace}/slow"))?;
    let end: Timestamp = pod
        .context("it is gone")?
        .text("/metadata/deletionTimestamp")
        .parse()?;

    let step = format!("kinds: [pods], namespaces: [{namespace}]");
    let run = Run::start(&cluster, "timeout: 1s, repair: [dead_node_pods]", &step)?.succeeds()?;
    assert_eq!(run.repaired(), ["dead_node_pods slow"]);
    assert!(run.writes.iter().all(|it| it.time >= end));
    Ok(())
}
