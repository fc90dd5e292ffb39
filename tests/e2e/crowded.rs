//! How many requests it takes on a cluster with many kinds and namespaces.

use crate::support::*;

/// The benchmark has 60 CRDs and 500 namespaces. Each CRD more costs a plan one request.
#[test]
fn requests_grow_with_the_kinds_and_not_with_resources_or_namespaces() -> Result<()> {
    let crowd = Crowd::start(Cluster::builder(), 20, 60)?;
    let (cluster, kind) = (&crowd.cluster, &crowd.crds[0]);
    crowd.fill(0..60, &[], 1)?;
    let anchors = crowd.stack(BINARY.as_ref(), &crowd.owned_by_anchors())?;
    let requests = crowd.requests_in(|| anchors.plan().succeeds().map(drop))?;
    assert!(requests <= 150 - 40, "{requests}");

    let guards = crowd.stack(BINARY.as_ref(), &crowd.guards()?)?;
    let requests = crowd.requests_in(|| {
        let flags = ["-destroy", "-out=plan", "-consolidate-warnings=false"];
        guards
            .plan()
            .args(flags)
            .succeeds()?
            .mentions(&["n0/o0", "n39/o39"]);
        Ok(())
    })?;
    assert!(requests <= 300 - 40, "{requests}");

    cluster.create(&kind.object("default/outside", &[]))?;
    let run = Invocation::of(BINARY)
        .args(["run", "-", "--yes"])
        .stdin(crowd.emptying_step());
    let run = run.env("KUBECONFIG", cluster.kubeconfig(cluster.provider())?);
    let requests = crowd.requests_in(|| run.succeeds().map(drop))?;
    let reads = requests - cluster.writes()?.len();
    assert!(reads <= 300, "{reads}");
    assert_eq!(cluster.names(&kind.name(), "")?, ["outside"]);
    Ok(())
}
