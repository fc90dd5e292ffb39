//! `examples/application-cascade`.

use sim::argocd::APPLICATIONS;

use super::*;

const HOST_NAME: &str = "checkout.elb.example.test";

#[test]
fn the_stuck_grandchild_is_named_and_then_forced() -> Result<()> {
    let cluster = own_cluster()?;
    populate(&cluster, "application-cascade")?;
    let _pool = NodePool::serving(&cluster, &["gitops"]).start()?;
    let _argo = sim::argocd::start(
        &cluster,
        "gitops/argocd",
        &example_path("application-cascade", "git"),
    )?;
    wait_for_names(&cluster, "services", "shop", &["checkout"])?;
    cluster.patch_status(
        "services",
        "shop/checkout",
        &json!({ "loadBalancer": { "ingress": [{ "hostname": HOST_NAME }] } }),
    )?;
    let stack = example(Cli::Terraform, "application-cascade", &cluster, json!({}))?;
    stack.apply().succeeds()?;

    let blocked = Reports::new()?;
    let output = blocked
        .destroy(&stack)
        .env("TEARDOWN_TIMEOUT", "3s")
        .fails()?;
    output.error_mentions(&["checkout", "service.k8s.aws/resources", "force_finalizers"]);
    golden::check("application-cascade-blocked", blocked.folder(), &cluster)?;
    assert_eq!(blocked.objects("blocking")?, ["Service/checkout"]);
    assert_eq!(
        cluster.names(APPLICATIONS, "gitops")?,
        ["blog", "shop", "storefront"]
    );

    // Even when every finalizer is permitted, the Applications' own are left to Argo CD.
    let forced = Reports::new()?;
    let output = forced
        .destroy(&stack)
        .env("TEARDOWN_TIMEOUT", "3s")
        .env("TEARDOWN_FORCE_FINALIZERS", "*")
        .succeeds()?;
    output.warning_mentions(&["checkout", HOST_NAME]);
    golden::check("application-cascade-forced", forced.folder(), &cluster)?;
    assert_eq!(forced.objects("forced")?, ["Service/checkout"]);
    assert_eq!(forced.leaked_ids()?, [HOST_NAME]);
    assert_eq!(
        History::of(&cluster)?.finalizer_patches(),
        ["gitops/shop", "shop/checkout"]
    );
    assert_eq!(cluster.names(APPLICATIONS, "gitops")?, ["blog"]);
    assert_eq!(cluster.names("configmaps", "shop")?, ["blog"]);
    assert_eq!(cluster.names("services", "shop")?, [""; 0]);
    Ok(())
}
