//! The examples, which `make test` runs on the simulator. Both must end the same way.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use crate::scene::*;

fn path(example: &str, file: &str) -> PathBuf {
    repository().join("examples").join(example).join(file)
}

fn start(example: &str, workload: &str) -> Result<(Cluster, NodePool, ArgoCd, Stack)> {
    let cluster = Cluster::builder()
        .crds(sim::definitions())
        .crds(ArgoCd::definitions()?)
        .start()?;
    let pool = NodePool::serving(&cluster, &[""]).start()?;
    let argo = ArgoCd::start_in(&cluster, workload, &path(example, "git"))?;
    let variables = json!({"kubeconfig": cluster.kubeconfig(cluster.provider())?});
    let stack = Stack::new(Cli::Terraform, BINARY)?.example(example, &variables)?;
    stack.apply().succeeds()?;
    cluster.apply(&argo.localized(&fs::read_to_string(path(example, "cluster.yaml"))?))?;
    Ok((cluster, pool, argo, stack))
}

#[test]
fn application_cascade() -> Result<()> {
    let (cluster, _pool, _argo, stack) = start("application-cascade", "gitops/argocd")?;
    wait_until_synced(&cluster, 3)?;
    let destroy = || stack.destroy().env("TEARDOWN_TIMEOUT", "20s");
    destroy().fails()?.error_mentions(&[
        "checkout",
        "service.k8s.aws/resources",
        "force_finalizers",
    ]);
    assert_eq!(
        cluster.names(APPLICATIONS, "gitops")?,
        ["blog", "shop", "storefront"]
    );

    destroy().env("TEARDOWN_FORCE_FINALIZERS", "*").succeeds()?;
    let patches = cluster
        .writes()?
        .into_iter()
        .filter(Request::patches_finalizers);
    assert_eq!(
        Vec::from_iter(patches.filter(|it| it.status < 300).map(|it| it.key)),
        ["gitops/shop", "shop/checkout"]
    );
    assert_eq!(cluster.names(APPLICATIONS, "gitops")?, ["blog"]);
    assert_eq!(cluster.names("configmaps", "shop")?, ["blog"]);
    assert_eq!(cluster.names("services", "shop")?, NOTHING);
    Ok(())
}

#[test]
fn argocd_hub() -> Result<()> {
    let (cluster, _pool, _argo, stack) = start("argocd-hub", "argocd/argocd")?;
    let cloud = Cloud::new()?;
    let _crossplane = sim::crossplane::start_network(&cluster, &cloud);
    wait_until_synced(&cluster, 5)?;
    cloud.wait_for(11)?;
    stack.destroy().succeeds()?.omits(&["came back", "forced"]);
    assert_eq!(cluster.names(SETS, "")?, NOTHING);
    assert_eq!(cluster.names(APPLICATIONS, "")?, NOTHING);
    assert_eq!(cluster.names("configmaps", "argocd")?, ["argocd-cm"]);
    assert_eq!(cloud.resources()?, NOTHING);
    let sets = cluster
        .writes()?
        .into_iter()
        .filter(|it| it.verb == "delete" && it.kind == SETS && it.status < 300);
    let order =
        ["bootstrap", "monitoring", "gpu", "ingress", "storage"].map(|it| format!("argocd/{it}"));
    assert_eq!(Vec::from_iter(sets.map(|it| it.key)), order);
    Ok(())
}

#[test]
fn whole_cluster() -> Result<()> {
    let variables = json!({"helm_timeout": 120});
    let example = WholeCluster::start(
        Cli::Tofu,
        BINARY.as_ref(),
        variables,
        Duration::from_millis(200),
    )?;
    let example = example.with_real_argo_cd()?;
    example.apply()?;
    let destroy = example.stack.destroy().succeeds()?;
    destroy
        .warning_mentions(&["detached 2 GitOps objects", "argocd/argocd", "argocd/edge"])
        .omits(&["came back", "forced"]);
    assert_eq!(example.cloud.resources()?, ["snapshot/orders-nightly"]);
    assert_eq!(example.cluster.names(APPLICATIONS, "")?, NOTHING);
    Ok(())
}
