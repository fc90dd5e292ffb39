//! How many requests it takes on a cluster with many kinds and namespaces.

use crate::support::*;

#[test]
fn the_resources_of_a_plan_share_their_reads_and_a_teardown_shares_none() -> Result<()> {
    let crowd = Crowd::start(Cluster::builder(), 60, 20)?;
    crowd.fill(0..60, &[], 1)?;
    let anchors = crowd.stack(BINARY.as_ref(), &crowd.owned_by_anchors())?;
    let requests = crowd.requests_in(|| anchors.plan().succeeds().map(drop))?;
    assert!(requests <= 150, "{requests}");

    let guards = crowd.stack(BINARY.as_ref(), &crowd.guards()?)?;
    let requests = crowd.requests_in(|| {
        let plan = guards
            .plan()
            .args(["-destroy", "-out=plan", "-consolidate-warnings=false"]);
        plan.succeeds()?.mentions(&["n0/o0", "n19/o59"]);
        Ok(())
    })?;
    assert!(requests <= 300, "{requests}");

    let (kind, late) = (&crowd.crds[0], "n0/late");
    crowd.cluster.create(&kind.object(late, &[]))?;
    let one = "-target=teardown_helm_wait_guard.it[0]";
    guards.destroy().arg(one).succeeds()?;
    assert_eq!(crowd.cluster.names(&kind.name(), "")?, NOTHING);
    Ok(())
}

#[test]
fn many_named_namespaces_take_one_list_for_each_kind() -> Result<()> {
    let crowd = Crowd::start(Cluster::builder(), 3, 500)?;
    let (cluster, kind) = (&crowd.cluster, &crowd.crds[0]);
    crowd.fill(0..500, &[], 0)?;
    cluster.create(&kind.object("default/outside", &[]))?;
    let run = Invocation::of(BINARY)
        .args(["run", "-", "--yes"])
        .stdin(crowd.emptying_step());
    let run = run.env("KUBECONFIG", cluster.kubeconfig(cluster.provider())?);

    let requests = crowd.requests_in(|| run.succeeds().map(drop))?;
    assert!(requests <= 500 + 200, "{requests}");
    assert_eq!(cluster.names(&kind.name(), "")?, ["outside"]);
    assert_eq!(cluster.writes()?.len(), 500);
    Ok(())
}
